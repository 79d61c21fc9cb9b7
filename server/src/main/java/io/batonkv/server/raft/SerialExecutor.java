package io.batonkv.server.raft;

import io.batonkv.transport.link.Threads;
import java.io.IOException;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;

/**
 * Runs tasks in order on one daemon thread, which exists only while there is work. The threads that
 * Ratis starts from it are daemons by inheritance.
 */
final class SerialExecutor {
  private static final int MAX_WAITING = 256;

  private final ThreadPoolExecutor executor;

  SerialExecutor(String name) {
    executor =
        new ThreadPoolExecutor(
            0,
            1,
            10,
            TimeUnit.SECONDS,
            new LinkedBlockingQueue<>(),
            task -> Threads.daemon(name, task));
  }

  /** Fails at once if too many tasks wait. */
  <T> CompletableFuture<T> offer(Callable<T> task) {
    return executor.getQueue().size() < MAX_WAITING
        ? submit(task)
        : CompletableFuture.failedFuture(
            new IOException(MAX_WAITING + " Raft requests are waiting already"));
  }

  <T> CompletableFuture<T> submit(Callable<T> task) {
    CompletableFuture<T> result = new CompletableFuture<>();
    try {
      executor.execute(
          () -> {
            try {
              result.complete(task.call());
            } catch (Throwable e) {
              result.completeExceptionally(e);
            }
          });
    } catch (RejectedExecutionException e) {
      result.completeExceptionally(new IOException("the register is closed", e));
    }
    return result;
  }

  /** Waiting tasks still run. An interrupt would close the file that one is using. */
  void close() {
    executor.shutdown();
  }
}
