package io.batonkv.client;

import io.batonkv.client.internal.Call;
import io.batonkv.protocol.wire.Request;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The calls that make up one operation, such as a {@code multiPut}. It ends only when all of them
 * have: with their results in order, or with the gravest failure.
 */
final class Batch<T extends @Nullable Object> {
  private final ClientDriver driver;
  private final Function<Call, T> reader;
  private final List<Part> parts = new ArrayList<>();

  /** One more than the unfinished parts until all have been submitted. */
  private final AtomicInteger unfinished = new AtomicInteger(1);

  private final CompletableFuture<List<T>> future = new CompletableFuture<>();
  private boolean isPut;
  private boolean hasCallbacks;

  Batch(ClientDriver driver, Function<Call, T> reader) {
    this.driver = driver;
    this.reader = reader;
  }

  static Batch<byte @Nullable []> ofGets(ClientDriver driver, List<byte[]> keys) {
    Batch<byte @Nullable []> batch = new Batch<>(driver, Calls::value);
    keys.forEach(key -> Calls.get(batch.add(), key));
    return batch;
  }

  static Batch<Long> ofPuts(ClientDriver driver, List<byte[]> keys, List<byte[]> values) {
    Batch<Long> batch = new Batch<>(driver, Call::version);
    batch.isPut = true;
    try {
      if (keys.size() != values.size()) {
        throw new InvalidRequestException(
            keys.size() + " keys were given " + values.size() + " values");
      }
      Iterator<byte[]> value = values.iterator();
      for (byte[] key : keys) {
        Calls.put(batch.add(), key, value.next(), Request.ANY_VERSION, Calls.NO_TTL);
      }
    } catch (InvalidRequestException e) {
      throw e.withOutcomes(Collections.nCopies(keys.size(), PutOutcome.NOT_WRITTEN));
    }
    return batch;
  }

  /** Adds a call, for the caller to set up. */
  Call add() {
    Part part = new Part();
    parts.add(part);
    return part.call;
  }

  /** Starts the calls for a caller that goes on, and may change its arrays. */
  CompletableFuture<List<T>> start() {
    parts.forEach(part -> part.call.copyValue());
    hasCallbacks = true;
    driver.callbacks.start();
    submitAll();
    return future;
  }

  /** Runs the calls and waits for them, as a blocking call does. */
  List<T> run() {
    driver.refuseOwnThread();
    submitAll();
    Throwable failure = future.handle((results, thrown) -> thrown).join();
    if (failure instanceof RuntimeException exception) {
      exception.fillInStackTrace();
      throw exception;
    }
    return future.join();
  }

  /** Starts the calls. */
  void submitAll() {
    for (Part part : parts) {
      unfinished.incrementAndGet();
      if (!part.submit()) {
        unfinished.decrementAndGet();
      }
    }
    if (unfinished.decrementAndGet() == 0) {
      complete();
    }
  }

  private void complete() {
    try {
      Throwable failure = gravestFailure();
      if (failure == null) {
        future.complete(parts.stream().map(part -> part.result).toList());
      } else if (isPut && failure instanceof BatonException known) {
        future.completeExceptionally(
            known.withOutcomes(parts.stream().map(Part::outcome).toList()));
      } else {
        future.completeExceptionally(failure);
      }
    } catch (OutOfMemoryError e) {
      future.completeExceptionally(e);
    }
  }

  private @Nullable Throwable gravestFailure() {
    Throwable first = null;
    for (Part part : parts) {
      if (part.failure instanceof OutcomeUnknownException) {
        return part.failure;
      }
      first = first == null ? part.failure : first;
    }
    return first;
  }

  private final class Part extends AsyncCall<T> {
    Part() {
      super(Batch.this.driver, Batch.this.reader);
    }

    @Override
    void onEnded() {
      releasePermit();
      if (unfinished.decrementAndGet() > 0) {
        return;
      }
      if (hasCallbacks) {
        driver.completeInPool(Batch.this::complete, calledFromCallback);
      } else {
        complete();
      }
    }

    PutOutcome outcome() {
      if (failure == null) {
        return PutOutcome.WRITTEN;
      }
      return failure instanceof BatonException && !(failure instanceof OutcomeUnknownException)
          ? PutOutcome.NOT_WRITTEN
          : PutOutcome.UNKNOWN;
    }
  }
}
