package io.batonkv.client;

import io.batonkv.transport.fabric.Steps;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Joins the futures of the calls that make up one operation. */
final class Futures {
  private Futures() {}

  /** Starts an operation and waits for it, as a blocking call does. */
  static <T> T await(Driver driver, Supplier<CompletableFuture<T>> operation) {
    driver.refuseOwnThread();
    try {
      return operation.get().join();
    } catch (CompletionException e) {
      if (e.getCause() instanceof BatonException cause) {
        cause.fillInStackTrace();
        throw cause;
      }
      throw e;
    }
  }

  /** Completes once all have ended: with their results in order, or with the gravest failure. */
  static <T extends @Nullable Object> CompletableFuture<List<T>> all(
      List<CompletableFuture<T>> parts) {
    CompletableFuture<List<T>> whole = new CompletableFuture<>();
    Steps.whenDone(
        CompletableFuture.allOf(parts.toArray(CompletableFuture<?>[]::new)),
        none -> whole.complete(parts.stream().map(CompletableFuture::join).toList()),
        some -> whole.completeExceptionally(gravest(parts, some)));
    return whole;
  }

  private static Throwable gravest(List<? extends CompletableFuture<?>> parts, Throwable some) {
    for (CompletableFuture<?> part : parts) {
      try {
        part.join();
      } catch (CompletionException e) {
        if (e.getCause() instanceof OutcomeUnknownException unknown) {
          return unknown;
        }
      }
    }
    return some;
  }
}
