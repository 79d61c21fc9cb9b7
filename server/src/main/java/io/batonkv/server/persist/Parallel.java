package io.batonkv.server.persist;

import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Does one thing for each journal, side by side. */
final class Parallel {
  interface Task {
    void run(int index) throws IOException;
  }

  private Parallel() {}

  /** Returns when all have ended, and throws what the first of those that failed threw. */
  static void forEach(int count, Executor executor, Task task) throws IOException {
    List<CompletableFuture<@Nullable Throwable>> outcomes =
        IntStream.range(0, count)
            .mapToObj(
                index ->
                    CompletableFuture.<@Nullable Throwable>supplyAsync(
                        () -> attempt(task, index), executor))
            .toList();
    Throwable first = null;
    for (CompletableFuture<@Nullable Throwable> outcome : outcomes) {
      Throwable failure = outcome.join();
      first = first == null ? failure : first;
    }
    if (first instanceof IOException e) {
      throw e;
    } else if (first instanceof RuntimeException e) {
      throw e;
    } else if (first instanceof Error e) {
      throw e;
    }
  }

  private static @Nullable Throwable attempt(Task task, int index) {
    try {
      task.run(index);
      return null;
    } catch (IOException | RuntimeException | Error e) {
      return e;
    }
  }
}
