package io.batonkv.transport.link;

import java.util.ArrayDeque;
import java.util.function.LongSupplier;

/** One thread's clock, timers, deferred work and spare buffers. Not thread-safe. */
public final class Loop {
  /** What {@link #nextDeadlineNs} returns when nothing is scheduled. */
  public static final long NEVER = Long.MAX_VALUE;

  private static final long UNREAD = Long.MIN_VALUE;

  private final LongSupplier clockNs;
  private final TimerHeap timers = new TimerHeap();
  private final ArrayDeque<Deferred> deferred = new ArrayDeque<>();
  private final BufferPool buffers = new BufferPool();
  private long recentNs = UNREAD;
  private long passEndNs;
  private long passNs;

  /** The clock must be monotonic and start near zero, so that times compare without wrapping. */
  public Loop(LongSupplier clockNs) {
    this.clockNs = clockNs;
  }

  /** Reads the clock afresh: a lease checked against a cached time would not be checked at all. */
  public long nowNs() {
    return clockNs.getAsLong();
  }

  /**
   * The time at the end of the last pass, or else of the last sleep. It costs next to nothing, and
   * is good enough for statistics.
   */
  public long recentNs() {
    if (recentNs == UNREAD) {
      recentNs = nowNs();
    }
    return recentNs;
  }

  /** The thread has waited, or is about to, for a time that is no part of any pass. */
  public void onWait() {
    recentNs = UNREAD;
  }

  /** When {@link #doWork} last began. */
  public long passEndNs() {
    return passEndNs;
  }

  /** How long the thread had then been awake since the time before. */
  public long passNs() {
    return passNs;
  }

  public BufferPool buffers() {
    return buffers;
  }

  /** Runs the timer once at the deadline, in place of any deadline it had. */
  public void schedule(Timer timer, long deadlineNs) {
    cancel(timer);
    timer.deadlineNs = deadlineNs;
    timers.add(timer);
  }

  public void cancel(Timer timer) {
    if (timer.isScheduled()) {
      timers.remove(timer);
    }
  }

  public void defer(Deferred work) {
    if (!work.queued) {
      work.queued = true;
      deferred.add(work);
    }
  }

  public long nextDeadlineNs() {
    return timers.isEmpty() ? NEVER : timers.first().deadlineNs;
  }

  /** Runs the timers that are due, then all deferred work. Returns how many actions ran. */
  public int doWork() {
    int count = 0;
    long nowNs = nowNs();
    passNs = recentNs == UNREAD ? 0 : nowNs - recentNs;
    passEndNs = nowNs;
    recentNs = nowNs;
    while (!timers.isEmpty() && nextDeadlineNs() <= nowNs) {
      Timer due = timers.first();
      timers.remove(due);
      due.action.run();
      count++;
    }
    for (Deferred work = deferred.poll(); work != null; work = deferred.poll()) {
      work.queued = false;
      work.action.run();
      count++;
    }
    return count;
  }
}
