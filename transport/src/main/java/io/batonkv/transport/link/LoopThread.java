package io.batonkv.transport.link;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.io.IOException;
import java.nio.channels.SelectableChannel;
import java.nio.channels.SelectionKey;
import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A daemon thread that runs a {@link Loop}: poll, handle a batch, flush. It spins while work keeps
 * coming and then blocks in a selector, so it costs nothing when idle.
 *
 * <p>{@link #execute}, {@link #await}, {@link #wake}, {@link #endSleep} and {@link #close} may be
 * called from any thread; everything else belongs to this one, or to one that has its {@link
 * LoopLoan}.
 */
public final class LoopThread implements Executor, AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(LoopThread.class);

  public static final Duration DEFAULT_SPIN = Duration.ofNanos(50_000);

  private static final int LONG_WAIT_MS = 10;

  /** A timer that is this near is never slept for, even on a busy host. */
  private static final long TIMER_SPIN_NS = 50_000;

  private static final int TASKS_PER_PASS = 64;

  /** One for all threads, so that their times can be compared. */
  private static final long ORIGIN_NS = System.nanoTime();

  private final Loop loop = new Loop(() -> System.nanoTime() - ORIGIN_NS);
  private final SocketSelector sockets = new SocketSelector(loop);
  private final Spinner spinner = new Spinner();
  private final long spinNs;
  private final LoopLoan loan;
  private final Thread thread;
  private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
  private final AtomicBoolean sleeping = new AtomicBoolean();
  private final CompletableFuture<@Nullable Void> ended = new CompletableFuture<>();

  private Poller[] pollers = {};
  private volatile boolean closing;

  public LoopThread(String name) {
    this(name, DEFAULT_SPIN);
  }

  /** {@code spin} is how long it looks for work before it sleeps. */
  public LoopThread(String name, Duration spin) {
    spinNs = spin.toNanos();
    thread = new Thread(this::run, name);
    loan = new LoopLoan(thread, this);
    thread.setDaemon(true);
    thread.start();
  }

  public Loop loop() {
    return loop;
  }

  public LoopLoan loan() {
    return loan;
  }

  /** Whether the caller is running the loop. */
  public boolean isCurrent() {
    return Thread.currentThread().equals(thread) || loan.isHeldByCurrentThread();
  }

  /** Completes when the thread has stopped: exceptionally if something it ran threw. */
  public CompletableFuture<@Nullable Void> ended() {
    return ended;
  }

  /** Runs a control task on the thread. It allocates, so the data path uses a {@link Poller}. */
  @Override
  public void execute(Runnable task) {
    tasks.add(task);
    wake();
  }

  /**
   * Runs a task on the thread and waits for it. Once the thread has ended, runs it here instead.
   */
  public void await(Runnable task) {
    if (isCurrent()) {
      task.run();
      return;
    }
    CompletableFuture<?> done = CompletableFuture.runAsync(task, this);
    CompletableFuture.anyOf(done, ended).handle((result, failure) -> true).join();
    if (done.isDone()) {
      done.join();
    } else {
      task.run();
    }
  }

  /**
   * Ends a sleep or a loan. The caller must have published its work with a volatile write or a full
   * fence.
   */
  public void wake() {
    // In this order, so that a borrower that is woken finds the recall.
    loan.recall();
    endSleep();
  }

  /** As {@link #wake}, for work that a borrower can do too. It leaves a loan as it is. */
  public void endSleep() {
    if (sleeping.get() && sleeping.compareAndSet(true, false)) {
      sockets.wake();
    }
  }

  /** Runs {@code onReady} whenever the channel is ready for one of the key's operations. */
  public SelectionKey register(SelectableChannel channel, int operations, Runnable onReady)
      throws IOException {
    return sockets.register(channel, operations, onReady);
  }

  public void add(Poller poller) {
    pollers = Stream.concat(Stream.of(pollers), Stream.of(poller)).toArray(Poller[]::new);
  }

  public void remove(Poller poller) {
    pollers = Stream.of(pollers).filter(other -> !other.equals(poller)).toArray(Poller[]::new);
  }

  /** Stops the thread and closes the sockets registered with it. */
  @Override
  public void close() {
    execute(() -> closing = true);
    if (!isCurrent()) {
      ended.handle((result, failure) -> true).join();
    }
  }

  /** Waits until the thread is gone, and so has also run all that depended on {@link #ended}. */
  public void join() {
    Threads.join(thread);
  }

  private void run() {
    try {
      try {
        runUntilClosed();
      } finally {
        for (Poller poller : pollers) {
          poller.beforeEnd();
        }
        sockets.close();
      }
      ended.complete(null);
    } catch (Throwable e) {
      LOG.error("{} has stopped", thread.getName(), e);
      ended.completeExceptionally(e);
    }
  }

  private void runUntilClosed() throws IOException {
    while (!closing) {
      if (loan.isPromised()) {
        loan.lend();
        loop.onWait();
        spinner.reset();
      } else {
        step();
      }
    }
  }

  /** Runs one pass. If that finds nothing to do, spins for a moment, or sleeps until there is. */
  void step() throws IOException {
    if (runPass() > 0) {
      spinner.reset();
    } else if (!spinner.spin(spinNs)) {
      sleep();
      spinner.reset();
    }
  }

  /** Does all the work that is ready, and returns how much that was. */
  int runPass() throws IOException {
    return runPollers() + sockets.poll(spinner.isHostBusy()) + runTasks() + loop.doWork();
  }

  boolean isHostBusy() {
    return spinner.isHostBusy();
  }

  private int runPollers() {
    int work = 0;
    for (Poller poller : pollers) {
      work += poller.poll();
    }
    return work;
  }

  private int runTasks() {
    int work = 0;
    // A task may block or be interrupted, so it is not for a borrower's thread.
    for (int i = 0; i < TASKS_PER_PASS && !loan.isHeldByCurrentThread(); i++) {
      Runnable task = tasks.poll();
      if (task == null) {
        break;
      }
      task.run();
      work++;
    }
    return work;
  }

  private void sleep() throws IOException {
    boolean borrowed = loan.isHeldByCurrentThread();
    if (!borrowed) {
      // A selector never blocks an interrupted thread, and any code can interrupt this one.
      Thread.interrupted();
    }
    // Announce first and look again second: a producer publishes first and looks at the flag
    // second, so at least one of the two sees the other. The selector looks at the sockets itself.
    sleeping.set(true);
    for (Poller poller : pollers) {
      poller.beforeSleep();
    }
    if (runPollers() + runTasks() + loop.doWork() == 0 && !(borrowed && loan.isRecalled())) {
      loop.onWait();
      awaitSocketsOrTimer();
    }
    sleeping.set(false);
    // This ends the pass that the sockets began, and so sends its replies.
    loop.doWork();
  }

  private void awaitSocketsOrTimer() throws IOException {
    long deadlineNs = loop.nextDeadlineNs();
    if (deadlineNs == Loop.NEVER) {
      sockets.await(0);
      return;
    }
    // A selector counts in milliseconds. A short wait spins the rest, unless the host is too busy
    // for that, and a long one oversleeps.
    long waitNs = deadlineNs - loop.nowNs();
    long waitMs = NANOSECONDS.toMillis(waitNs);
    if (waitMs >= LONG_WAIT_MS || (waitNs > TIMER_SPIN_NS && spinner.isHostBusy())) {
      waitMs++;
    }
    if (waitMs > 0) {
      sockets.await(waitMs);
    }
  }
}
