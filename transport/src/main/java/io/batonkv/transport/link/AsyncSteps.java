package io.batonkv.transport.link;

import java.io.IOException;
import java.net.ProtocolException;
import java.nio.BufferUnderflowException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Chains the asynchronous steps of setting up a link, so that any failure ends up in one place. */
public final class AsyncSteps {
  private static final Logger LOG = LoggerFactory.getLogger(AsyncSteps.class);

  /** One step, which may fail. */
  public interface Step<T> {
    void run(T value) throws IOException;
  }

  private AsyncSteps() {}

  /**
   * Runs {@code next} with the value of {@code previous}, unless {@code outcome} is settled by
   * then. A failure of either fails {@code outcome}.
   */
  public static <T extends @Nullable Object> void then(
      CompletableFuture<T> previous, CompletableFuture<?> outcome, Step<T> next) {
    whenDone(
        previous,
        value -> {
          try {
            if (!outcome.isDone()) {
              next.run(value);
            }
          } catch (BufferUnderflowException e) {
            outcome.completeExceptionally(new ProtocolException("a truncated handshake message"));
          } catch (Throwable e) {
            outcome.completeExceptionally(e);
          }
        },
        outcome::completeExceptionally);
  }

  /** Starts the work on another thread, and completes as it does. */
  public static <T> CompletableFuture<T> on(Executor thread, Supplier<CompletableFuture<T>> work) {
    return CompletableFuture.completedFuture(work).thenComposeAsync(Supplier::get, thread);
  }

  /**
   * Runs one of two actions on the thread that settles the future. Neither should throw: nobody is
   * left to tell but the log.
   */
  @SuppressWarnings("FutureReturnValueIgnored") // Both outcomes are handed on.
  public static <T extends @Nullable Object> void whenDone(
      CompletableFuture<T> future, Consumer<T> onValue, Consumer<Throwable> onFailure) {
    future.whenComplete(
        (value, failure) -> {
          try {
            if (failure == null) {
              onValue.accept(value);
            } else if (failure instanceof CompletionException && failure.getCause() != null) {
              onFailure.accept(failure.getCause());
            } else {
              onFailure.accept(failure);
            }
          } catch (Throwable e) {
            LOG.error("the action after an asynchronous step failed", e);
          }
        });
  }
}
