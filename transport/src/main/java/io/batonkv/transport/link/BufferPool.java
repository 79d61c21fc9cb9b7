package io.batonkv.transport.link;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;

/**
 * Little-endian heap buffers that links borrow while they have bytes in hand, so that an idle link
 * holds none and a busy one allocates none. Small sizes are powers of two. Large ones go in eighths
 * of those, and are kept in {@link SpareBuffers}.
 */
public final class BufferPool {
  private static final int MIN_SHIFT = 9;
  private static final int MAX_SHIFT = 16;
  private static final int KEPT_BYTES_PER_SIZE = 2 << 20;
  private static final int OWN_SPARE_BYTES = 16 << 20;

  private static final int MAX_STEP_BYTES = 512 << 10;

  /** So that a value of a round size still fits with its key and headers. */
  private static final int EXTRA_BYTES = 8 << 10;

  private final List<ArrayDeque<ByteBuffer>> spare = new ArrayList<>();
  private SpareBuffers spareBuffers = new SpareBuffers(OWN_SPARE_BYTES, () -> 0);

  BufferPool() {
    for (int shift = MIN_SHIFT; shift <= MAX_SHIFT; shift++) {
      spare.add(new ArrayDeque<>());
    }
  }

  /** The capacity of the buffer that {@link #take} returns. */
  public static int capacityFor(int bytes) {
    if (bytes <= 1 << MAX_SHIFT) {
      return 1 << shiftFor(bytes);
    }
    int round = Math.max(bytes - EXTRA_BYTES, 1 << MAX_SHIFT);
    int step = Math.min(Integer.highestOneBit(round) / 8, MAX_STEP_BYTES);
    return (round + step - 1) / step * step + EXTRA_BYTES;
  }

  /** Keeps its large buffers with those of other loops. */
  public void share(SpareBuffers spareBuffers) {
    this.spareBuffers = spareBuffers;
  }

  /** Returns a cleared buffer of at least this capacity. */
  public ByteBuffer take(int bytes) {
    int shift = shiftFor(bytes);
    if (shift > MAX_SHIFT) {
      return spareBuffers.take(capacityFor(bytes));
    }
    ByteBuffer buffer = spare.get(shift - MIN_SHIFT).pollLast();
    return buffer != null ? buffer.clear() : ByteBuffer.allocate(1 << shift).order(LITTLE_ENDIAN);
  }

  /** Takes back a buffer that came from {@link #take}, of this pool or another. */
  public void release(ByteBuffer buffer) {
    int shift = shiftFor(buffer.capacity());
    if (shift > MAX_SHIFT) {
      spareBuffers.put(buffer);
      return;
    }
    ArrayDeque<ByteBuffer> kept = spare.get(shift - MIN_SHIFT);
    if (kept.size() < KEPT_BYTES_PER_SIZE >> shift) {
      kept.addLast(buffer);
    }
  }

  private static int shiftFor(int bytes) {
    return Integer.SIZE - Integer.numberOfLeadingZeros(Math.max(bytes, 1 << MIN_SHIFT) - 1);
  }
}
