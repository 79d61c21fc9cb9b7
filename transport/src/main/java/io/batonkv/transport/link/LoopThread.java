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
 * <p>{@link #execute}, {@link #await}, {@link #wake} and {@link #close} may be called from any
 * thread; everything else belongs to this one, or to one that has its {@link LoopLoan}.
 */
public final class LoopThread implements Executor, AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(LoopThread.class);

  public static final Duration DEFAULT_SPIN = Duration.ofNanos(50_000);

  /**
   * The thread sleeps after both its time and an empty pass for each so much of it. The count
   * matters on slow machines, where one round trip outlasts the time.
   */
  private static final long NS_PER_SPIN = 400;

  private static final int LONG_WAIT_MS = 10;
  private static final int TASKS_PER_PASS = 64;

  /** One for all threads, so that their times can be compared. */
  private static final long ORIGIN_NS = System.nanoTime();

  private final Loop loop = new Loop(() -> System.nanoTime() - ORIGIN_NS);
  private final SocketSelector sockets = new SocketSelector(loop);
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
    loan = new LoopLoan(thread, loop, this::doWork);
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
    if (sleeping.get() && sleeping.compareAndSet(true, false)) {
      sockets.wake();
    }
    loan.recall();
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
        spinAndSleep();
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

  private void spinAndSleep() throws IOException {
    Spinner spinner = new Spinner();
    while (!closing) {
      if (loan.isPromised()) {
        loan.lend();
        spinner.reset();
      } else if (doWork() > 0) {
        spinner.reset();
      } else if (spinner.spin() >= spinNs && spinner.spins() >= spinNs / NS_PER_SPIN) {
        sleep();
        spinner.reset();
      }
    }
  }

  private int doWork() throws IOException {
    int work = 0;
    for (Poller poller : pollers) {
      work += poller.poll();
    }
    work += sockets.poll();
    // A task may block or be interrupted, so it is not for a borrower's thread.
    for (int i = 0; i < TASKS_PER_PASS && !loan.isHeldByCurrentThread(); i++) {
      Runnable task = tasks.poll();
      if (task == null) {
        break;
      }
      task.run();
      work++;
    }
    return work + loop.doWork();
  }

  private void sleep() throws IOException {
    // A selector never blocks an interrupted thread, and any code can interrupt this one.
    Thread.interrupted();
    // Announce first and look again second: a producer publishes first and looks at the flag
    // second, so at least one of the two sees the other.
    sleeping.set(true);
    for (Poller poller : pollers) {
      poller.beforeSleep();
    }
    // That last look can swallow a wake-up meant for the select below, hence the flag's test.
    if (doWork() == 0 && sleeping.get()) {
      long deadlineNs = loop.nextDeadlineNs();
      if (deadlineNs == Loop.NEVER) {
        sockets.await(0);
      } else {
        // A selector counts in milliseconds; a short wait spins the rest, a long one oversleeps.
        long waitMs = NANOSECONDS.toMillis(deadlineNs - loop.nowNs());
        waitMs += waitMs >= LONG_WAIT_MS ? 1 : 0;
        if (waitMs > 0) {
          sockets.await(waitMs);
        }
      }
    }
    sleeping.set(false);
  }
}
