package io.batonkv.client;

import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * A client's reusable {@link BlockingCall}s. They belong to the client and not to threads, so their
 * memory does not grow with the number of threads, and nothing stays on a thread after the close. A
 * thread's id leads it to the same one each time, which therefore stays in its core's cache.
 */
final class BlockingCalls {
  private static final int SLOTS = 256;
  private static final int PROBES = 4;

  private final ClientDriver driver;
  private final AtomicReferenceArray<@Nullable BlockingCall> slots =
      new AtomicReferenceArray<>(SLOTS);

  BlockingCalls(ClientDriver driver) {
    this.driver = driver;
  }

  /** The caller has the call until it closes it. */
  BlockingCall take() {
    int home = (int) Thread.currentThread().getId();
    for (int probe = 0; probe < PROBES; probe++) {
      int slot = (home + probe) & (SLOTS - 1);
      BlockingCall found = slots.get(slot);
      if (found == null) {
        BlockingCall made = new BlockingCall(driver);
        slots.compareAndSet(slot, null, made);
        return made;
      }
      if (found.tryTake()) {
        return found;
      }
    }
    return new BlockingCall(driver);
  }
}
