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

/** Tells the user what a run is doing, in whole lines so that a log reads as well as a terminal. */
final class RunProgress {
  private final PrintWriter out;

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
}
