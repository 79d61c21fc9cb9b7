package io.batonkv.client;

import io.batonkv.client.internal.session.Call;
import io.batonkv.client.internal.session.Failure;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A call whose result completes a future. It holds one of the driver's permits while in flight. */
final class FutureCall<T extends @Nullable Object> extends Submission {
  private final Driver driver;
  private final Function<Call, T> result;
  private final CompletableFuture<T> future = new CompletableFuture<>();

  private FutureCall(Driver driver, Function<Call, T> result) {
    this.driver = driver;
    this.result = result;
  }

  /** Every failure of Baton's, a bad argument included, is reported through the future. */
  static <T extends @Nullable Object> CompletableFuture<T> start(
      Driver driver, Consumer<Call> setUp, Function<Call, T> result) {
    FutureCall<T> started = new FutureCall<>(driver, result);
    try {
      setUp.accept(started.call);
      driver.acquirePermit();
    } catch (BatonException e) {
      return CompletableFuture.failedFuture(e);
    }
    driver.submit(started);
    return started.future;
  }

  @Override
  void onDone(Call done) {
    driver.releasePermit();
    driver.count(done, /* mapped= */ false);
    Failure failure = done.failure();
    try {
      if (failure == null) {
        future.complete(result.apply(done));
      } else {
        future.completeExceptionally(BatonException.of(failure));
      }
    } catch (RuntimeException | OutOfMemoryError e) {
      future.completeExceptionally(e);
    }
  }
}
