package io.batonkv.server.raft;

import java.io.IOException;
import java.io.InterruptedIOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.BooleanSupplier;

/** Waiting for a future, with every failure as an {@link IOException}. */
final class Futures {
  private static final long POLL_MS = 20;

  private Futures() {}

  static <T> T await(CompletableFuture<T> future) throws IOException {
    return await(future, () -> true);
  }

  /** Gives up once {@code canComplete} is false: Ratis drops pending work when it closes. */
  static <T> T await(CompletableFuture<T> future, BooleanSupplier canComplete) throws IOException {
    while (true) {
      try {
        return future.get(POLL_MS, TimeUnit.MILLISECONDS);
      } catch (TimeoutException e) {
        if (!canComplete.getAsBoolean()) {
          throw new IOException("the Raft server has stopped", e);
        }
      } catch (ExecutionException e) {
        throw asIoException(e);
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        throw new InterruptedIOException();
      }
    }
  }

  /** The first cause that is an {@link IOException}, which Ratis wraps in several layers. */
  static IOException asIoException(Throwable failure) {
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      if (cause instanceof IOException io) {
        return io;
      }
    }
    return new IOException(failure);
  }
}
