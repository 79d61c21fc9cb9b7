package io.batonkv.transport.loop;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;

/**
 * Little-endian heap buffers that links borrow while they have bytes in hand, so that an idle link
 * holds none and a busy one allocates none. Sizes are powers of two; the largest are left to the
 * garbage collector.
 */
public final class BufferPool {
  private static final int MIN_SHIFT = 9;
  private static final int MAX_SHIFT = 21;
  private static final int KEPT_BYTES_PER_SIZE = 4 << 20;
  private static final int HEADROOM_BYTES = 4 << 20;

  private final List<ArrayDeque<ByteBuffer>> spare = new ArrayList<>();

  BufferPool() {
    for (int shift = MIN_SHIFT; shift <= MAX_SHIFT; shift++) {
      spare.add(new ArrayDeque<>());
    }
  }

  /** Returns a cleared buffer of at least this capacity. */
  public ByteBuffer take(int bytes) {
    int shift = shiftFor(bytes);
    if (shift > MAX_SHIFT) {
      return allocateLarge(bytes).order(LITTLE_ENDIAN);
    }
    ByteBuffer buffer = spare.get(shift - MIN_SHIFT).pollLast();
    return buffer != null ? buffer.clear() : ByteBuffer.allocate(1 << shift).order(LITTLE_ENDIAN);
  }

  /** Takes back a buffer that came from {@link #take}, of this pool or another. */
  public void release(ByteBuffer buffer) {
    int shift = shiftFor(buffer.capacity());
    if (shift <= MAX_SHIFT) {
      ArrayDeque<ByteBuffer> kept = spare.get(shift - MIN_SHIFT);
      if (kept.size() < KEPT_BYTES_PER_SIZE >> shift) {
        kept.addLast(buffer);
      }
    }
  }

  /**
   * Runs out of memory early, here, where that costs one link. A buffer that only just fitted would
   * leave the error to some small allocation, which would end its thread.
   */
  @SuppressWarnings("ReachabilityFenceUsage") // It only keeps the JIT from dropping the trial.
  private static ByteBuffer allocateLarge(int bytes) {
    Runtime heap = Runtime.getRuntime();
    if (heap.totalMemory() - heap.freeMemory() + bytes < heap.maxMemory() / 2) {
      return ByteBuffer.allocate(bytes);
    }
    // Only an allocation can tell how much of a full heap is garbage. One thread at a time, or two
    // would count on the same room.
    synchronized (BufferPool.class) {
      Reference.reachabilityFence(new byte[bytes + HEADROOM_BYTES]);
      return ByteBuffer.allocate(bytes);
    }
  }

  private static int shiftFor(int bytes) {
    return Integer.SIZE - Integer.numberOfLeadingZeros(Math.max(bytes, 1 << MIN_SHIFT) - 1);
  }
}
