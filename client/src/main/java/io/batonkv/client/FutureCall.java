package io.batonkv.client;

import io.batonkv.client.internal.Call;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A call whose result completes one of the application's futures, in the {@link CallbackPool}. */
final class FutureCall<T extends @Nullable Object> extends AsyncCall<T> implements Runnable {
  private final CompletableFuture<T> future = new CompletableFuture<>();

  private FutureCall(ClientDriver driver, Function<Call, T> reader) {
    super(driver, reader);
  }

  /** Every failure of Baton's, a bad argument included, is reported through the future. */
  static <T extends @Nullable Object> CompletableFuture<T> start(
      ClientDriver driver, Consumer<Call> setUp, Function<Call, T> reader) {
    FutureCall<T> started = new FutureCall<>(driver, reader);
    try {
      setUp.accept(started.call);
    } catch (BatonException e) {
      return CompletableFuture.failedFuture(e);
    }
    started.call.copyValue();
    driver.callbacks.start();
    if (!started.submit()) {
      started.complete();
    }
    return started.future;
  }

  @Override
  void onEnded() {
    driver.completeInPool(this, calledFromCallback);
  }

  @Override
  public void run() {
    // Not sooner, or completions could pile up without a bound; not later, as a callback may block.
    releasePermit();
    complete();
  }

  private void complete() {
    if (failure == null) {
      future.complete(result);
    } else {
      future.completeExceptionally(failure);
    }
  }
}
