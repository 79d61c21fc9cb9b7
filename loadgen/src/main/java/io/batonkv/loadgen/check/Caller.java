package io.batonkv.loadgen.check;

import io.batonkv.client.AsyncBatonClient;
import io.batonkv.client.BatonClient;
import io.batonkv.client.OutcomeUnknownException;
import io.batonkv.client.UnavailableException;
import io.batonkv.loadgen.check.history.Answer;
import io.batonkv.loadgen.check.history.Operation;
import io.batonkv.loadgen.check.history.Request;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;

/** A client whose calls are timed, and turned into operations of a history. */
record Caller(String name, BatonClient client, Timeline timeline) implements AutoCloseable {

  /** The future never fails: an error is an answer too. */
  CompletableFuture<Operation> call(Key key, Request request) {
    long startNs = timeline.nowNs();
    return send(key, request)
        .exceptionally(failure -> answerTo(key, request, failure))
        .thenApply(answer -> new Operation(name, request, answer, startNs, timeline.nowNs()));
  }

  @Override
  public void close() {
    client.close();
  }

  private CompletableFuture<Answer> send(Key key, Request request) {
    AsyncBatonClient async = client.async();
    byte[] bytes = key.bytes();
    long number = request.number();
    return switch (request.kind()) {
      case GET -> async.getEntry(bytes).thenApply(key::answer);
      case PUT -> async.put(bytes, key.value(number)).thenApply(Answer::written);
      case PUT_IF_ABSENT -> async.putIfAbsent(bytes, key.value(number)).thenApply(Caller::written);
      case COMPARE_AND_SET ->
          async
              .compareAndSet(bytes, request.version(), key.value(number))
              .thenApply(Caller::written);
      case DELETE -> async.delete(bytes).thenApply(Caller::deleted);
      case DELETE_VERSION -> async.delete(bytes, request.version()).thenApply(Caller::deleted);
      case INCREMENT -> async.increment(bytes, number).thenApply(Answer::sum);
    };
  }

  private Answer answerTo(Key key, Request request, Throwable thrown) {
    Throwable failure = thrown instanceof CompletionException ? thrown.getCause() : thrown;
    if (failure instanceof OutcomeUnknownException) {
      return Answer.UNKNOWN;
    }
    if (!(failure instanceof UnavailableException)) {
      timeline.fail("No fault explains that '" + request + "' on " + key + " threw " + failure);
    }
    return Answer.FAILED;
  }

  private static Answer written(OptionalLong version) {
    return version.isPresent() ? Answer.written(version.getAsLong()) : Answer.NO;
  }

  private static Answer deleted(boolean deleted) {
    return deleted ? Answer.YES : Answer.NO;
  }
}
