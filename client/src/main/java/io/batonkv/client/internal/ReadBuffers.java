package io.batonkv.client.internal;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * Spare buffers for the large records that callers copy out of a mapped region. A copy never
 * blocks, so one buffer for each processor is enough for any number of threads.
 */
final class ReadBuffers {
  private final AtomicReferenceArray<@Nullable ByteBuffer> spare =
      new AtomicReferenceArray<>(Runtime.getRuntime().availableProcessors());

  static ByteBuffer allocate(int bytes) {
    return ByteBuffer.allocate(2 * Integer.highestOneBit(bytes - 1)).order(LITTLE_ENDIAN);
  }

  ByteBuffer take(int bytes) {
    for (int i = 0; i < spare.length(); i++) {
      int slot = slot(i);
      ByteBuffer found = spare.get(slot) == null ? null : spare.getAndSet(slot, null);
      if (found != null) {
        return found.capacity() >= bytes ? found : allocate(bytes);
      }
    }
    return allocate(bytes);
  }

  void release(ByteBuffer buffer) {
    for (int i = 0; i < spare.length() && !spare.compareAndSet(slot(i), null, buffer); i++) {}
  }

  /** Each thread looks first at a slot of its own, whose buffer is likely in its core's cache. */
  private int slot(int attempt) {
    return Math.floorMod(Thread.currentThread().getId() + attempt, spare.length());
  }
}
