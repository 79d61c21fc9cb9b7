package io.batonkv.client;

import io.batonkv.client.internal.Call;
import io.batonkv.client.internal.CallFailure;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** A call that its caller does not wait for by itself: a future's, or one of a batch. */
abstract class AsyncCall<T extends @Nullable Object> extends Submission {
  final ClientDriver driver;
  final boolean calledFromCallback = CallbackPool.isInCallback();
  private final Function<Call, T> reader;
  private int keySlot;

  // The call's outcome is one of these two.
  @Nullable T result;
  @Nullable Throwable failure;

  /** The reader runs on the I/O thread, and copies the result out of the call. */
  AsyncCall(ClientDriver driver, Function<Call, T> reader) {
    this.driver = driver;
    this.reader = reader;
  }

  /**
   * Submits the call, which then holds a permit, and returns true. If the client cannot take it,
   * notes the failure and returns false.
   */
  final boolean submit() {
    call.orderWith(Thread.currentThread().getId());
    try {
      driver.inFlight.acquirePermit(calledFromCallback);
    } catch (UnavailableException e) {
      failure = e;
      return false;
    }
    keySlot = driver.inFlight.addKey(call);
    if (driver.submit(this)) {
      return true;
    }
    driver.inFlight.removeKey(keySlot);
    releasePermit();
    driver.countRefusal();
    failure = BatonException.of(ClientDriver.CLOSED);
    return false;
  }

  /** Runs on the I/O thread once the outcome is noted, and must see the permit released. */
  abstract void onEnded();

  final void releasePermit() {
    driver.inFlight.releasePermit(calledFromCallback);
  }

  @Override
  final void onDone(Call done) {
    driver.inFlight.removeKey(keySlot);
    driver.count(done, /* mapped= */ false);
    CallFailure cause = done.failure();
    try {
      if (cause == null) {
        result = reader.apply(done);
      } else {
        failure = BatonException.of(cause);
      }
    } catch (RuntimeException | OutOfMemoryError e) {
      failure = e;
    }
    done.forgetValue();
    onEnded();
  }
}
