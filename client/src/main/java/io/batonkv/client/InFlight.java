package io.batonkv.client;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.batonkv.client.internal.Call;
import java.time.Duration;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicIntegerArray;

/**
 * Bounds a client's {@link AsyncCall}s, and knows roughly which threads have some on which keys.
 */
final class InFlight {
  private static final int MAX_CALLS = 65_536;
  private static final int KEY_SLOTS = 4096;

  private final long timeoutNs;
  private final Semaphore permits = new Semaphore(MAX_CALLS);

  /** The other permits may all belong to futures that are queued behind the callback that asks. */
  private final Semaphore callbackPermits = new Semaphore(MAX_CALLS);

  /** Unfinished calls, counted by a hash of their thread and key. */
  private final AtomicIntegerArray keys = new AtomicIntegerArray(KEY_SLOTS);

  InFlight(Duration timeout) {
    timeoutNs = timeout.toNanos();
  }

  /** Pushes back on a caller that starts calls faster than they end. */
  void acquirePermit(boolean forCallback) {
    Semaphore own = forCallback ? callbackPermits : permits;
    try {
      if (own.tryAcquire() || own.tryAcquire(timeoutNs, NANOSECONDS)) {
        return;
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
    throw new UnavailableException(MAX_CALLS + " calls are already in flight");
  }

  void releasePermit(boolean forCallback) {
    (forCallback ? callbackPermits : permits).release();
  }

  /** Notes a call of the current thread's, and returns what to give {@link #removeKey}. */
  int addKey(Call call) {
    int slot = slotOf(call);
    keys.incrementAndGet(slot);
    return slot;
  }

  void removeKey(int slot) {
    keys.decrementAndGet(slot);
  }

  /** False only if the current thread has no unfinished call on this call's key. */
  boolean mayHaveKeyOf(Call call) {
    return !isEmpty() && keys.get(slotOf(call)) > 0;
  }

  boolean isEmpty() {
    return permits.availablePermits() == MAX_CALLS
        && callbackPermits.availablePermits() == MAX_CALLS;
  }

  private static int slotOf(Call call) {
    return (int) (call.hashKey() + Thread.currentThread().getId()) & (KEY_SLOTS - 1);
  }
}
