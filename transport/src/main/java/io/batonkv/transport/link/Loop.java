package io.batonkv.transport.link;

import java.util.ArrayDeque;
import java.util.function.LongSupplier;

/** One thread's clock, timers, deferred work and spare buffers. Not thread-safe. */
public final class Loop {
  /** What {@link #nextDeadlineNs} returns when nothing is scheduled. */
  public static final long NEVER = Long.MAX_VALUE;

  private final LongSupplier clockNs;
  private final TimerHeap timers = new TimerHeap();
  private final ArrayDeque<Deferred> deferred = new ArrayDeque<>();
  private final BufferPool buffers = new BufferPool();

  /** The clock must be monotonic and start near zero, so that times compare without wrapping. */
  public Loop(LongSupplier clockNs) {
    this.clockNs = clockNs;
  }

  /** Reads the clock afresh: a lease checked against a cached time would not be checked at all. */
  public long nowNs() {
    return clockNs.getAsLong();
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
    if (!timers.isEmpty()) {
      long nowNs = nowNs();
      while (nextDeadlineNs() <= nowNs) {
        Timer due = timers.first();
        timers.remove(due);
        due.action.run();
        count++;
      }
    }
    for (Deferred work = deferred.poll(); work != null; work = deferred.poll()) {
      work.queued = false;
      work.action.run();
      count++;
    }
    return count;
  }
}
