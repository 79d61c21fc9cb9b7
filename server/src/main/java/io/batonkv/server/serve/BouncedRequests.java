package io.batonkv.server.serve;

import io.batonkv.transport.link.BufferPool;
import io.batonkv.transport.link.ByteQueue;
import java.nio.ByteBuffer;

/**
 * A link's requests that came back from other workers for lack of room for their replies. They wait
 * here and not in their errands, which other links need. A link has no more of them than errands.
 *
 * <pre>
 *  0         8              12       16
 *  | call id | wanted bytes | length | request ...
 * </pre>
 */
final class BouncedRequests {
  private static final int HEADER_BYTES = 16;

  private final ByteQueue queue;

  BouncedRequests(BufferPool pool) {
    queue = new ByteQueue(pool);
  }

  boolean isEmpty() {
    return queue.size() == 0;
  }

  void add(ForwardedRequest errand) {
    int at = queue.extend(HEADER_BYTES + errand.length());
    queue
        .buffer()
        .putLong(at, errand.id)
        .putInt(at + 8, errand.wantedBytes)
        .putInt(at + 12, errand.length())
        .put(at + HEADER_BYTES, errand.buffer(), 0, errand.length());
  }

  // The rest is of the first.

  long id() {
    return buffer().getLong(queue.head());
  }

  int wantedBytes() {
    return buffer().getInt(queue.head() + 8);
  }

  int length() {
    return buffer().getInt(queue.head() + 12);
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
