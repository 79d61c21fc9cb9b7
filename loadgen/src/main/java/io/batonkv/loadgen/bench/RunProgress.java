package io.batonkv.loadgen.bench;

import io.batonkv.server.config.Printable;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.LongSupplier;

/** Tells the user what a run is doing, in whole lines so that a log reads as well as a terminal. */
final class RunProgress {
  private final PrintWriter out;
  private long lastNs;
  private long lastOperations;

  RunProgress(PrintWriter out) {
    this.out = out;
  }

  @SuppressWarnings("AnnotateFormatMethod") // Error Prone's annotations are not a dependency.
  void say(String format, Object... arguments) {
    out.println(Printable.text(String.format(Locale.ROOT, format, arguments)));
  }

  /** Waits for all of the work, or for the first part that fails. */
  <T> List<T> await(List<CompletableFuture<T>> work, Runnable eachSecond)
      throws ExecutionException, InterruptedException {
    List<CompletableFuture<T>> pending = new ArrayList<>(work);
    while (!pending.isEmpty()) {
      try {
        CompletableFuture.anyOf(pending.toArray(CompletableFuture<?>[]::new))
            .get(1, TimeUnit.SECONDS);
        pending.removeIf(part -> part.isDone() && !part.isCompletedExceptionally());
      } catch (TimeoutException stillWorking) {
        eachSecond.run();
      }
    }
    return work.stream().map(CompletableFuture::join).toList();
  }

  /** Waits for a workload, and each second says its stage and its speed since the last line. */
  <T> List<T> awaitLoad(
      List<CompletableFuture<T>> work, long warmupNs, LongSupplier operations, LongSupplier faults)
      throws ExecutionException, InterruptedException {
    long startNs = System.nanoTime();
    return await(
        work,
        () -> showSpeed(System.nanoTime() - startNs, warmupNs, operations.getAsLong(), faults));
  }

  private void showSpeed(long nowNs, long warmupNs, long operations, LongSupplier faults) {
    say(
        "%4.0f s  %-10s %,12.0f ops/s  %,d failed",
        (double) nowNs / 1e9,
        (lastNs + nowNs) / 2 < warmupNs ? "warming up" : "measuring",
        (double) (operations - lastOperations) * 1e9 / (double) (nowNs - lastNs),
        faults.getAsLong());
    lastNs = nowNs;
    lastOperations = operations;
  }
}
