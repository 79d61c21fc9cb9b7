package io.batonkv.transport.link;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Spare large buffers, for one loop or for all of a node's. Its lock is taken once for a buffer of
 * more than 64 KiB, which costs nothing beside filling that.
 */
public final class SpareBuffers {
  private static final int HEADROOM_BYTES = 4 << 20;

  private final long limitBytes;
  private final LongSupplier inUseBytes;

  /** The most recently used is last. */
  private final ArrayList<ByteBuffer> spare = new ArrayList<>();

  private long spareBytes;

  /** Before it makes a buffer, it drops spare ones until they and those in use fit the limit. */
  public SpareBuffers(long limitBytes, LongSupplier inUseBytes) {
    this.limitBytes = limitBytes;
    this.inUseBytes = inUseBytes;
  }

  ByteBuffer take(int capacity) {
    ByteBuffer found = find(capacity);
    return found != null ? found.clear() : allocate(capacity).order(LITTLE_ENDIAN);
  }

  synchronized void put(ByteBuffer buffer) {
    if (buffer.capacity() <= limitBytes) {
      spare.add(buffer);
      spareBytes += buffer.capacity();
      shrinkTo(limitBytes);
    }
  }

  private synchronized @Nullable ByteBuffer find(int capacity) {
    for (int i = spare.size() - 1; i >= 0; i--) {
      if (spare.get(i).capacity() == capacity) {
        spareBytes -= capacity;
        return spare.remove(i);
      }
    }
    shrinkTo(limitBytes - inUseBytes.getAsLong());
    return null;
  }

  private synchronized void shrinkTo(long bytes) {
    while (!spare.isEmpty() && spareBytes > bytes) {
      spareBytes -= spare.remove(0).capacity();
    }
  }

  /**
   * Runs out of memory early, here, where that costs one link. A buffer that only just fitted would
   * leave the error to some small allocation, which would end its thread.
   */
  @SuppressWarnings("ReachabilityFenceUsage") // It only keeps the JIT from dropping the trial.
  private ByteBuffer allocate(int bytes) {
    Runtime heap = Runtime.getRuntime();
    if (bytes < HEADROOM_BYTES / 2
        || heap.totalMemory() - heap.freeMemory() + bytes < heap.maxMemory() / 2) {
      return ByteBuffer.allocate(bytes);
    }
    // Only an allocation can tell how much of a full heap is garbage. One thread at a time, or two
    // would count on the same room.
    synchronized (SpareBuffers.class) {
      try {
        Reference.reachabilityFence(new byte[bytes + HEADROOM_BYTES]);
      } catch (OutOfMemoryError e) {
        shrinkTo(0);
        Reference.reachabilityFence(new byte[bytes + HEADROOM_BYTES]);
      }
      return ByteBuffer.allocate(bytes);
    }
  }
}
