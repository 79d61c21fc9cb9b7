package io.batonkv.server.engine;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.server.log.Frame;
import io.batonkv.transport.link.BufferPool;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * The memory in which a worker's records lie until they are applied. They lie end to end and off
 * the heap, each in its {@link Frame}, so that one system call writes many and nothing copies them.
 *
 * <p>The ring has two halves, which are filled in turn. It is never full: a record that is still
 * there when its half comes round again, as one that waits for a slow backup may be, moves to a
 * buffer on the heap. A large record has such a buffer from the start.
 */
final class WriteRing {
  static final ByteBuffer NOWHERE = ByteBuffer.allocate(0);

  private static final int MIN_HALF_BYTES = 2 << 10;
  private static final int MAX_HALF_BYTES = 512 << 10;

  /** The writes are all that were placed in it since it was last empty. Some have been reused. */
  private record Half(ByteBuffer buffer, List<PendingWrite> writes) {
    Half(int bytes) {
      this(ByteBuffer.allocateDirect(bytes).order(LITTLE_ENDIAN), new ArrayList<>());
    }
  }

  private final BufferPool pool;
  private final int halfBytes;
  private Half current;
  private Half other;
  private int tail;

  /** A small store, of {@code maxData} bytes, gets a small ring. */
  WriteRing(BufferPool pool, long maxData) {
    this.pool = pool;
    halfBytes = (int) Math.max(MIN_HALF_BYTES, Math.min(MAX_HALF_BYTES, maxData / 128));
    current = new Half(halfBytes);
    other = new Half(halfBytes);
  }

  /** If frames are written whenever they add up to this, none moves before it is written. */
  int batchBytes() {
    return halfBytes / 2;
  }

  /** Gives the write a frame for a record of this size, and returns the offset of its body. */
  int place(PendingWrite write, int recordBytes) {
    int bytes = Frame.HEADER_BYTES + recordBytes;
    if (bytes > batchBytes()) {
      write.buffer = pool.take(bytes);
      write.frameOffset = 0;
    } else {
      if (tail + bytes > halfBytes) {
        turn();
      }
      current.writes.add(write);
      write.buffer = current.buffer;
      write.frameOffset = tail;
      tail += bytes;
    }
    write.frameBytes = bytes;
    write.buffer.putInt(write.frameOffset, recordBytes);
    return write.frameOffset + Frame.HEADER_BYTES;
  }

  /** The write has no more use for its frame. */
  void release(PendingWrite write) {
    if (!write.buffer.isDirect()) {
      // A record that a start has found lies in a buffer that is not the pool's.
      if (write.buffer.capacity() > 0) {
        pool.release(write.buffer);
      }
      write.buffer = NOWHERE;
      write.change.release();
      write.transaction.release();
      write.history.release();
    }
  }

  /** No write has a frame, so the next may use the memory that is still in the cache. */
  void rewind() {
    current.writes.clear();
    other.writes.clear();
    tail = 0;
  }

  @SuppressWarnings("ReferenceEquality") // Buffers are equal by their contents.
  private void turn() {
    Half next = other;
    for (int i = 0; i < next.writes.size(); i++) {
      PendingWrite write = next.writes.get(i);
      if (write.record != null && write.buffer == next.buffer) {
        write.buffer =
            pool.take(write.frameBytes).put(0, next.buffer, write.frameOffset, write.frameBytes);
        write.frameOffset = 0;
        write.record.wrap(write.buffer, Frame.HEADER_BYTES, write.record.bytes());
      }
    }
    next.writes.clear();
    other = current;
    current = next;
    tail = 0;
  }
}
