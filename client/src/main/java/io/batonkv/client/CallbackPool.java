package io.batonkv.client;

import static java.util.concurrent.TimeUnit.MICROSECONDS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.transport.link.Spinner;
import io.batonkv.transport.link.Threads;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.jspecify.annotations.Nullable;

/**
 * The threads that complete a client's futures, and so run the application's callbacks.
 *
 * <p>As a rule one worker, the <i>leader</i>, does all of it, and the I/O thread wakes it at most
 * once in a pass. Workers take one completion at a time, so a callback that blocks holds up only
 * its own thread. While completions wait, a watchdog looks every millisecond for such callbacks,
 * and sets other workers going.
 *
 * <p>The results of calls that callbacks made have a queue of their own. A callback may be waiting
 * for one, and in a single queue every completion ahead of it would need a thread first.
 */
final class CallbackPool {
  private static final long TICK_NS = MILLISECONDS.toNanos(1);

  /** After so many ticks with nothing queued, the watchdog sleeps until it is woken. */
  private static final int QUIET_TICKS = 100;

  /** Callbacks that each block for less than a tick show only in how long completions wait. */
  private static final long BACKLOG_NS = MILLISECONDS.toNanos(20);

  private static final int MAX_WAKES_PER_TICK = 32;
  private static final long SPIN_NS = MICROSECONDS.toNanos(20);
  private static final long KEEP_ALIVE_NS = SECONDS.toNanos(10);

  /** How long a close waits for callbacks that are running. */
  private static final long GRACE_NS = MILLISECONDS.toNanos(200);

  private record Completion(Runnable action, long queuedAtNs) {}

  private final Queue<Completion> ordinary = new ConcurrentLinkedQueue<>();
  private final Queue<Completion> nested = new ConcurrentLinkedQueue<>();
  private final Thread watchdog = new Thread(this::watch, "baton-callback-watchdog");
  private volatile @Nullable Worker leader;
  private volatile boolean started;
  private volatile boolean watchdogSleeps;
  private volatile boolean closed;

  // Both guarded by this.
  private final List<Worker> workers = new ArrayList<>();
  private final ArrayDeque<Worker> idle = new ArrayDeque<>();

  /** When the I/O thread added the first completion since its last flush. */
  private long batchStartNs;

  private boolean inBatch;

  static boolean isInCallback() {
    return Thread.currentThread() instanceof Worker;
  }

  /** Comes before the first future, so that a client that has none has no threads for them. */
  void start() {
    if (!started) {
      synchronized (this) {
        if (!started && !closed) {
          watchdog.setDaemon(true);
          watchdog.start();
          started = true;
        }
      }
    }
  }

  /** On the I/O thread, which must then {@link #flush}. The action must not throw. */
  void add(Runnable action, boolean calledFromCallback) {
    if (!inBatch) {
      inBatch = true;
      batchStartNs = System.nanoTime();
    }
    (calledFromCallback ? nested : ordinary).add(new Completion(action, batchStartNs));
  }

  void flush() {
    inBatch = false;
    Worker current = leader;
    boolean attended = (current != null && !current.isWaitingInCallback()) || wakeIdleWorker();
    // The watchdog announces its sleep and then looks at the queues, and this thread has added to
    // them before it looks at the flag, so at least one of the two sees the other.
    if (!attended || watchdogSleeps) {
      LockSupport.unpark(watchdog);
    }
  }

  /** Follows the last {@link #add}. The threads do what is queued, and end. */
  synchronized void shutDown() {
    closed = true;
    idle.forEach(LockSupport::unpark);
    LockSupport.unpark(watchdog);
  }

  /** Waits for the threads' end, except for those whose callbacks do not return in time. */
  void awaitEnd(long timeoutNs) {
    Threads.join(watchdog, timeoutNs);
    long deadlineNs = System.nanoTime() + GRACE_NS;
    for (Worker worker : allWorkers()) {
      if (!worker.equals(Thread.currentThread())) {
        Threads.join(worker, deadlineNs - System.nanoTime());
      }
    }
  }

  private void watch() {
    for (int quietTicks = 0; !(closed && isEmpty()); ) {
      quietTicks = isEmpty() ? quietTicks + 1 : 0;
      if (quietTicks == 0) {
        setGoing(workersNeeded());
      }
      // An interrupted thread cannot park.
      Thread.interrupted();
      if (quietTicks < QUIET_TICKS) {
        LockSupport.parkNanos(this, TICK_NS);
      } else {
        watchdogSleeps = true;
        if (isEmpty() && !closed) {
          LockSupport.park(this);
        }
        watchdogSleeps = false;
      }
    }
  }

  /** Two for each worker that has newly blocked, so that a crowd of such callbacks soon runs. */
  private synchronized int workersNeeded() {
    int newlyBlocked = 0;
    int moving = 0;
    for (Worker worker : workers) {
      long steps = worker.steps.get();
      if (Worker.isInCallback(steps) && steps == worker.stepsSeen) {
        newlyBlocked += steps == worker.stepsWhenBlocked ? 0 : 1;
        worker.stepsWhenBlocked = steps;
        leader = worker.equals(leader) ? null : leader;
      } else if (!worker.resting && worker.isAlive()) {
        moving++;
      }
      worker.stepsSeen = steps;
    }
    if (newlyBlocked > 0) {
      return Math.min(2 * newlyBlocked, MAX_WAKES_PER_TICK);
    }
    return moving == 0 || isBacklogged(ordinary) || isBacklogged(nested) ? 1 : 0;
  }

  private static boolean isBacklogged(Queue<Completion> queue) {
    Completion oldest = queue.peek();
    return oldest != null && System.nanoTime() - oldest.queuedAtNs() > BACKLOG_NS;
  }

  private void setGoing(int count) {
    try {
      for (int i = 0; i < count && !isEmpty(); i++) {
        if (!wakeIdleWorker()) {
          Worker worker = new Worker();
          synchronized (this) {
            workers.removeIf(each -> !each.isAlive());
            workers.add(worker);
          }
          worker.start();
        }
      }
    } catch (OutOfMemoryError e) {
      // The system has no thread to give just now. The next tick tries again.
    }
  }

  private synchronized boolean wakeIdleWorker() {
    Worker worker = idle.pollLast();
    if (worker == null) {
      return false;
    }
    leader = worker;
    worker.resting = false;
    LockSupport.unpark(worker);
    return true;
  }

  private synchronized List<Worker> allWorkers() {
    return List.copyOf(workers);
  }

  private boolean isEmpty() {
    return ordinary.isEmpty() && nested.isEmpty();
  }

  private final class Worker extends Thread {
    /** Counts both the start and the end of each completion. Only this thread writes it. */
    final AtomicLong steps = new AtomicLong();

    /** Whether it is among the idle. Written under the pool's lock. */
    volatile boolean resting;

    // Only the watchdog uses these.
    long stepsSeen;
    long stepsWhenBlocked;

    private final Spinner spinner = new Spinner();

    Worker() {
      super("baton-callback");
      setDaemon(true);
    }

    static boolean isInCallback(long steps) {
      return steps % 2 == 1;
    }

    boolean isWaitingInCallback() {
      return isInCallback(steps.get()) && getState() != State.RUNNABLE;
    }

    @Override
    public void run() {
      leader = this;
      do {
        spinner.reset();
        do {
          // The queues take turns, so that neither can starve the other.
          boolean ranNested = runOne(nested);
          if (runOne(ordinary) || ranNested) {
            spinner.reset();
          }
        } while (!isEmpty() || (equals(leader) && spinner.spin(SPIN_NS)));
      } while (rest());
    }

    private boolean runOne(Queue<Completion> queue) {
      Completion completion = queue.poll();
      if (completion == null) {
        return false;
      }
      steps.setRelease(steps.getPlain() + 1);
      try {
        completion.action().run();
      } finally {
        steps.setRelease(steps.getPlain() + 1);
      }
      // One callback's interrupt is not meant for the next.
      Thread.interrupted();
      return true;
    }

    /** Returns true when there is work again, and false if the thread is to end. */
    private boolean rest() {
      synchronized (CallbackPool.this) {
        leader = equals(leader) ? null : leader;
        // The I/O thread adds and then looks at the leader, so one of the two sees the other.
        if (!isEmpty()) {
          leader = leader == null ? this : leader;
          return true;
        }
        resting = true;
        idle.addLast(this);
      }
      long deadlineNs = System.nanoTime() + KEEP_ALIVE_NS;
      while (resting && !closed && deadlineNs - System.nanoTime() > 0) {
        Thread.interrupted();
        LockSupport.parkNanos(CallbackPool.this, deadlineNs - System.nanoTime());
      }
      synchronized (CallbackPool.this) {
        return !(resting && idle.remove(this));
      }
    }
  }
}
