package io.batonkv.transport.link;

import static java.util.concurrent.TimeUnit.MICROSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.function.LongSupplier;

/**
 * How one thread waits for an answer that is microseconds away, and when it should block instead.
 *
 * <p>The kernel likes to wake a thread on its waker's core. Two that then spin for each other there
 * only keep each other from running, and both sleep too often to be moved apart. So a wait that
 * goes on yields the core.
 *
 * <p>On a busy host, spinning only does harm. A yield gives another process a whole time slice, and
 * a thread that spins without yielding uses up its fair share of the core, and must then queue for
 * more. A thread that blocks keeps its share, and runs as soon as it is woken. So when yields keep
 * losing time slices, the spinner takes the host to be busy, and refuses to spin for a while.
 */
public final class Spinner {
  /** Longer than a round trip between two cores. */
  private static final long YIELD_AFTER_NS = MICROSECONDS.toNanos(4);

  /** A yield that takes longer than this ran another thread. */
  private static final long SWITCH_NS = MICROSECONDS.toNanos(2);

  /** A yield that takes longer than this lost a time slice to a thread with other work. */
  private static final long SLICE_NS = MICROSECONDS.toNanos(500);

  /**
   * A wait ends only after both its time and one spin for each so much of that time. The count
   * matters on slow machines, where one round trip outlasts the time.
   */
  private static final long NS_PER_SPIN = 400;

  /** The host is busy if the spinning between two lost slices lasts less than this many of them. */
  private static final int BUSY_WITHIN_SLICES = 4;

  private static final int BACKOFF_GROWTH = 4;

  /** Finding out that the host is still busy then costs one part in so many of the time. */
  private static final int MAX_BACKOFF_SLICES = 64;

  private static final long MAX_BACKOFF_NS = SECONDS.toNanos(1);

  private final LongSupplier clockNs;
  private final Runnable yieldCore;
  private long startNs;
  private int spins;
  private boolean sharesCore;

  /** The end of the latest lost slice, or of the back-off that followed it. */
  private long spinsFromNs;

  private int backoffSlices;

  @SuppressWarnings("ThreadPriorityCheck") // Only speed depends on it.
  public Spinner() {
    this(System::nanoTime, Thread::yield);
  }

  Spinner(LongSupplier clockNs, Runnable yieldCore) {
    this.clockNs = clockNs;
    this.yieldCore = yieldCore;
    spinsFromNs = clockNs.getAsLong() - MAX_BACKOFF_NS;
  }

  /** The next {@link #spin} begins a new wait. */
  public void reset() {
    spins = 0;
  }

  /**
   * Waits for a moment. Returns false instead if the caller should block, because this wait has
   * lasted for {@code limitNs} or the host is busy.
   */
  public boolean spin(long limitNs) {
    long nowNs = clockNs.getAsLong();
    if (spins++ == 0) {
      startNs = nowNs;
    }
    long waitedNs = nowNs - startNs;
    if (nowNs - spinsFromNs < 0 || (waitedNs >= limitNs && spins > limitNs / NS_PER_SPIN)) {
      return false;
    }
    if (!sharesCore && waitedNs < YIELD_AFTER_NS) {
      Thread.onSpinWait();
      return true;
    }
    yieldCore.run();
    long tookNs = clockNs.getAsLong() - nowNs;
    sharesCore = tookNs > SWITCH_NS;
    if (tookNs > SLICE_NS) {
      onSliceLost(nowNs, tookNs);
    }
    return true;
  }

  boolean isHostBusy() {
    return clockNs.getAsLong() - spinsFromNs < 0;
  }

  /** One lost slice alone, as to a garbage collection, starts no back-off. */
  private void onSliceLost(long fromNs, long sliceNs) {
    boolean busy = fromNs - spinsFromNs < BUSY_WITHIN_SLICES * sliceNs;
    backoffSlices =
        busy ? Math.min(BACKOFF_GROWTH * Math.max(1, backoffSlices), MAX_BACKOFF_SLICES) : 0;
    spinsFromNs = fromNs + sliceNs + Math.min(backoffSlices * sliceNs, MAX_BACKOFF_NS);
  }
}
