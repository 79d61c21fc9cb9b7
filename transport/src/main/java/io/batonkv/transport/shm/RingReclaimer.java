package io.batonkv.transport.shm;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.ThreadPoolExecutor;

/**
 * Frees closed links' rings on a thread of its own, which exists only while there are some. That is
 * most of what an shm link costs a worker, and many links that ended together would hold it up.
 */
final class RingReclaimer implements Executor, AutoCloseable {
  /** Beyond these, or after the close, the caller does the work. */
  private static final int MAX_WAITING = 1024;

  private static final int CLOSE_WAIT_SECONDS = 30;

  private final ThreadPoolExecutor thread =
      new ThreadPoolExecutor(
          0,
          1,
          1,
          SECONDS,
          new ArrayBlockingQueue<>(MAX_WAITING),
          task -> {
            Thread made = new Thread(task, "baton-shm-reclaimer");
            made.setDaemon(true);
            return made;
          },
          (task, full) -> task.run());

  @Override
  public void execute(Runnable task) {
    thread.execute(task);
  }

  /** Waits for the work in hand. */
  @Override
  public void close() {
    thread.shutdown();
    try {
      thread.awaitTermination(CLOSE_WAIT_SECONDS, SECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
