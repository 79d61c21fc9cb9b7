package io.batonkv.transport.link;

import static java.util.concurrent.TimeUnit.MICROSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

/**
 * How one thread waits for an answer that is microseconds away.
 *
 * <p>The kernel likes to wake a thread on its waker's core. Two that then spin for each other there
 * only keep each other from running, and both sleep too often to be moved apart. So a wait that
 * goes on yields the core. But a yield to a busy stranger costs a whole time slice, and after one
 * of those the thread only spins, for a while.
 */
public final class Spinner {
  /** Longer than a round trip between two cores. */
  private static final long YIELD_AFTER_NS = MICROSECONDS.toNanos(4);

  /** A yield that takes longer than this ran another thread. */
  private static final long SWITCH_NS = MICROSECONDS.toNanos(2);

  /** And one that takes longer than this ran a thread that was not about to answer. */
  private static final long SLICE_NS = MICROSECONDS.toNanos(500);

  /** Slices that are lost then come to at most one part in so many. */
  private static final int ABSTINENCE_FACTOR = 20;

  private static final long MAX_ABSTINENCE_NS = SECONDS.toNanos(1);

  private long startNs;
  private long yieldsFromNs = System.nanoTime();
  private int spins;
  private boolean sharesCore;

  /** The next {@link #spin} begins a new wait. */
  public void reset() {
    spins = 0;
  }

  /** How often it has spun in this wait. */
  int spins() {
    return spins;
  }

  /** Waits for a moment, and returns how long this wait has lasted. */
  @SuppressWarnings("ThreadPriorityCheck") // Only speed depends on it.
  public long spin() {
    long nowNs = System.nanoTime();
    if (spins++ == 0) {
      startNs = nowNs;
    }
    if (nowNs - yieldsFromNs < 0 || (!sharesCore && nowNs - startNs < YIELD_AFTER_NS)) {
      Thread.onSpinWait();
      return nowNs - startNs;
    }
    Thread.yield();
    long tookNs = System.nanoTime() - nowNs;
    sharesCore = tookNs > SWITCH_NS;
    if (tookNs > SLICE_NS) {
      yieldsFromNs = nowNs + Math.min(ABSTINENCE_FACTOR * tookNs, MAX_ABSTINENCE_NS);
    }
    return nowNs - startNs;
  }
}
