package io.batonkv.server.serve;

import io.batonkv.transport.link.BufferPool;
import io.batonkv.transport.link.ByteQueue;
import java.nio.ByteBuffer;

/**
 * A link's requests that came back from other workers because their replies need more buffer space
 * than the link had reserved. They wait here, which frees their {@link ForwardedRequest}s for other
 * links. A link has no more of them than it may forward at once.
 *
 * <pre>
 *  0         8              12       16         24
 *  | call id | wanted bytes | length | key hash | request ...
 * </pre>
 */
final class BouncedRequests {
  private static final int HEADER_BYTES = 24;

  private final ByteQueue queue;

  BouncedRequests(BufferPool pool) {
    queue = new ByteQueue(pool);
  }

  boolean isEmpty() {
    return queue.size() == 0;
  }

  void add(ForwardedRequest forwarded) {
    int at = queue.extend(HEADER_BYTES + forwarded.length());
    queue
        .buffer()
        .putLong(at, forwarded.id)
        .putInt(at + 8, forwarded.wantedBytes)
        .putInt(at + 12, forwarded.length())
        .putLong(at + 16, forwarded.keyHash)
        .put(at + HEADER_BYTES, forwarded.buffer(), 0, forwarded.length());
  }

  // The methods below describe, or remove, the oldest request in the queue.

  long id() {
    return buffer().getLong(queue.head());
  }

  int wantedBytes() {
    return buffer().getInt(queue.head() + 8);
  }

  int length() {
    return buffer().getInt(queue.head() + 12);
  }

  long keyHash() {
    return buffer().getLong(queue.head() + 16);
  }

  ByteBuffer buffer() {
    return queue.buffer();
  }

  int offset() {
    return queue.head() + HEADER_BYTES;
  }

  void remove() {
    queue.skip(HEADER_BYTES + length());
  }
}
