package io.batonkv.loadgen.check;

import static java.util.Objects.requireNonNull;

import io.batonkv.client.AsyncBatonClient;
import io.batonkv.client.BatonClient;
import io.batonkv.client.OutcomeUnknownException;
import io.batonkv.client.UnavailableException;
import java.time.Duration;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;

/** Makes calls through the Java client. */
record RecordingClient(String name, BatonClient client, CheckLog checkLog)
    implements KeyCaller, AutoCloseable {

  @Override
  public CompletableFuture<HistoryOperation> call(CheckKey key, ObservedRequest request) {
    long startNs = checkLog.nowNs();
    return send(key, request)
        .exceptionally(failure -> answerTo(key, request, failure))
        .thenApply(
            answer -> new HistoryOperation(name, request, answer, startNs, checkLog.nowNs()));
  }

  @Override
  public void close() {
    client.close();
  }

  private CompletableFuture<ObservedReply> send(CheckKey key, ObservedRequest request) {
    AsyncBatonClient async = client.async();
    byte[] bytes = key.bytes();
    long number = request.number();
    TimeToLive asked = request.ttl();
    Duration ttl = asked == null ? null : Duration.ofNanos(asked.ns());
    byte[] value = key.value(number);
    return switch (request.kind()) {
      case GET -> async.getEntry(bytes).thenApply(key::answer);
      case PUT ->
          (ttl == null ? async.put(bytes, value) : async.put(bytes, value, ttl))
              .thenApply(ObservedReply::written);
      case PUT_IF_ABSENT ->
          (ttl == null ? async.putIfAbsent(bytes, value) : async.putIfAbsent(bytes, value, ttl))
              .thenApply(RecordingClient::written);
      case COMPARE_AND_SET ->
          (ttl == null
                  ? async.compareAndSet(bytes, request.version(), value)
                  : async.compareAndSet(bytes, request.version(), value, ttl))
              .thenApply(RecordingClient::written);
      case DELETE -> async.delete(bytes).thenApply(RecordingClient::found);
      case DELETE_VERSION ->
          async.delete(bytes, request.version()).thenApply(RecordingClient::found);
      case INCREMENT -> async.increment(bytes, number).thenApply(ObservedReply::sum);
      case EXPIRE -> async.expire(bytes, requireNonNull(ttl)).thenApply(RecordingClient::found);
      case PERSIST -> async.persist(bytes).thenApply(RecordingClient::found);
      case GET_AND_EXPIRE ->
          async
              .getAndExpire(bytes, requireNonNull(ttl))
              .thenApply(
                  read ->
                      read == null
                          ? ObservedReply.NO
                          : ObservedReply.found(key.numberIn(read), 0, true));
    };
  }

  private ObservedReply answerTo(CheckKey key, ObservedRequest request, Throwable thrown) {
    Throwable failure = thrown instanceof CompletionException ? thrown.getCause() : thrown;
    if (failure instanceof OutcomeUnknownException) {
      return ObservedReply.UNKNOWN;
    }
    if (!(failure instanceof UnavailableException)) {
      checkLog.fail("No fault explains that '" + request + "' on " + key + " threw " + failure);
    }
    return ObservedReply.FAILED;
  }

  private static ObservedReply written(OptionalLong version) {
    return version.isPresent() ? ObservedReply.written(version.getAsLong()) : ObservedReply.NO;
  }

  private static ObservedReply found(boolean found) {
    return found ? ObservedReply.YES : ObservedReply.NO;
  }
}
