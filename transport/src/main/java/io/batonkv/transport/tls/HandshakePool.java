package io.batonkv.transport.tls;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.transport.link.Threads;
import java.util.Comparator;
import java.util.concurrent.PriorityBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.atomic.AtomicLong;

/**
 * The threads that compute the steps of handshakes. A later step goes before an earlier one, and
 * among equal steps the newest goes first.
 *
 * <p>Thousands of handshakes are more work than fits in a client's time-out. In the order of
 * arrival, each would wait behind all the others at every step, and be computed for a client that
 * has given up. The queue is as long as the handshakes under way, which their owners limit.
 */
final class HandshakePool {
  private static final Comparator<Task> ORDER =
      Comparator.comparingInt(Task::step).thenComparingLong(Task::arrival).reversed();

  private record Task(int step, long arrival, Runnable work) implements Runnable {
    @Override
    public void run() {
      work.run();
    }
  }

  private final AtomicLong arrivals = new AtomicLong();
  private final ThreadPoolExecutor executor;

  HandshakePool(String name, int threads) {
    executor =
        new ThreadPoolExecutor(
            threads,
            threads,
            1,
            SECONDS,
            new PriorityBlockingQueue<>(1, Comparator.comparing(Task.class::cast, ORDER)),
            task -> Threads.daemon(name, task));
    executor.allowCoreThreadTimeOut(true);
  }

  /** {@code step} counts the steps that the same handshake has had here before. */
  void execute(int step, Runnable work) {
    executor.execute(new Task(step, arrivals.incrementAndGet(), work));
  }
}
