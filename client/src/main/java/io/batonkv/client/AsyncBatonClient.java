package io.batonkv.client;

import io.batonkv.client.internal.Call;
import io.batonkv.protocol.wire.Request;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.OptionalLong;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The operations of a {@link BatonClient} as futures; that class says what each one does.
 *
 * <ul>
 *   <li>A failure, a bad argument included, fails the future with a {@link BatonException}.
 *   <li>Keys, values and lists are copied, so the caller may change them as soon as a method
 *       returns. Only the buffer of {@link #get(byte[], ByteBuffer)} is used until the call ends.
 *   <li>One thread's calls on one key take effect in the order in which it made them, whether it
 *       waits for them or not. Calls on different keys may take effect in any order.
 *   <li>Futures complete on the client's callback threads, in no fixed order. A callback may block,
 *       call the client, wait for another future or close the client.
 *   <li>With 65,536 calls in flight, the next waits for one to end.
 *   <li>Cancelling a future does not take back a write.
 * </ul>
 */
public final class AsyncBatonClient {
  private final ClientDriver driver;
  private final Transactor transactor;

  AsyncBatonClient(ClientDriver driver, Transactor transactor) {
    this.driver = driver;
    this.transactor = transactor;
  }

  public CompletableFuture<byte @Nullable []> get(byte[] key) {
    return FutureCall.start(driver, call -> Calls.get(call, key), Calls::value);
  }

  public CompletableFuture<Integer> get(byte[] key, ByteBuffer into) {
    return FutureCall.start(
        driver,
        call -> {
          Calls.checkWritable(into);
          Calls.get(call, key);
        },
        call -> Calls.valueInto(call, into));
  }

  public CompletableFuture<@Nullable Entry> getEntry(byte[] key) {
    return FutureCall.start(driver, call -> Calls.get(call, key), Calls::entry);
  }

  public CompletableFuture<Long> put(byte[] key, byte[] value) {
    return FutureCall.start(
        driver,
        call -> Calls.put(call, key, value, Request.ANY_VERSION, Calls.NO_TTL),
        Call::version);
  }

  public CompletableFuture<Long> put(byte[] key, byte[] value, Duration ttl) {
    return FutureCall.start(
        driver,
        call -> Calls.put(call, key, value, Request.ANY_VERSION, Calls.ttlMs(ttl)),
        Call::version);
  }

  public CompletableFuture<OptionalLong> putIfAbsent(byte[] key, byte[] value) {
    return putIf(call -> Calls.put(call, key, value, Request.NO_VERSION, Calls.NO_TTL));
  }

  public CompletableFuture<OptionalLong> putIfAbsent(byte[] key, byte[] value, Duration ttl) {
    return putIf(call -> Calls.put(call, key, value, Request.NO_VERSION, Calls.ttlMs(ttl)));
  }

  public CompletableFuture<OptionalLong> compareAndSet(byte[] key, long version, byte[] value) {
    return putIf(call -> Calls.put(call, key, value, Calls.checkVersion(version), Calls.NO_TTL));
  }

  public CompletableFuture<OptionalLong> compareAndSet(
      byte[] key, long version, byte[] value, Duration ttl) {
    return putIf(
        call -> Calls.put(call, key, value, Calls.checkVersion(version), Calls.ttlMs(ttl)));
  }

  public CompletableFuture<Boolean> delete(byte[] key) {
    return FutureCall.start(
        driver, call -> Calls.delete(call, key, Request.ANY_VERSION), Call::found);
  }

  public CompletableFuture<Boolean> delete(byte[] key, long version) {
    return FutureCall.start(
        driver, call -> Calls.delete(call, key, Calls.checkVersion(version)), Call::found);
  }

  public CompletableFuture<Long> increment(byte[] key, long delta) {
    return FutureCall.start(
        driver, call -> Calls.increment(call, key, delta, Calls.NO_TTL), Call::number);
  }

  public CompletableFuture<Long> increment(byte[] key, long delta, Duration ttl) {
    return FutureCall.start(
        driver, call -> Calls.increment(call, key, delta, Calls.ttlMs(ttl)), Call::number);
  }

  public CompletableFuture<Boolean> expire(byte[] key, Duration ttl) {
    return FutureCall.start(driver, call -> Calls.expire(call, key, Calls.ttlMs(ttl)), Call::found);
  }

  public CompletableFuture<Boolean> persist(byte[] key) {
    return FutureCall.start(driver, call -> Calls.expire(call, key, Calls.NO_TTL), Call::found);
  }

  public CompletableFuture<byte @Nullable []> getAndExpire(byte[] key, Duration ttl) {
    return FutureCall.start(
        driver, call -> Calls.getAndExpire(call, key, Calls.ttlMs(ttl)), Calls::value);
  }

  /**
   * The function waits for its reads, so it needs a thread, which the executor gives. The
   * transaction is not ordered with the caller's other calls.
   */
  public <T extends @Nullable Object> CompletableFuture<T> transact(
      Function<? super Transaction, ? extends T> function, Executor executor) {
    return CompletableFuture.supplyAsync(() -> transactor.transact(function), executor);
  }

  public CompletableFuture<List<byte @Nullable []>> multiGet(List<byte[]> keys) {
    return start(() -> Batch.ofGets(driver, keys));
  }

  public CompletableFuture<List<Long>> multiPut(List<byte[]> keys, List<byte[]> values) {
    return start(() -> Batch.ofPuts(driver, keys, values));
  }

  /** Calls the action for one entry at a time. Cancelling the future ends the scan. */
  public CompletableFuture<@Nullable Void> scan(byte[] prefix, Consumer<? super Entry> action) {
    return forEach(() -> new Scan(driver, prefix), action);
  }

  /** Calls the action for one entry at a time, in order. Cancelling the future ends the range. */
  public CompletableFuture<@Nullable Void> range(
      byte @Nullable [] from, byte @Nullable [] to, Consumer<? super Entry> action) {
    return forEach(() -> new RangeRead(driver, KeyRange.of(from, to)), action);
  }

  public CompletableFuture<@Nullable Void> range(KeyRange range, Consumer<? super Entry> action) {
    return forEach(() -> new RangeRead(driver, range), action);
  }

  private static CompletableFuture<@Nullable Void> forEach(
      Supplier<PagedRead> read, Consumer<? super Entry> action) {
    CompletableFuture<@Nullable Void> done = new CompletableFuture<>();
    try {
      read.get().forEach(action, done);
    } catch (InvalidRequestException e) {
      done.completeExceptionally(e);
    }
    return done;
  }

  private static <T extends @Nullable Object> CompletableFuture<List<T>> start(
      Supplier<Batch<T>> batch) {
    try {
      return batch.get().start();
    } catch (InvalidRequestException e) {
      return CompletableFuture.failedFuture(e);
    }
  }

  private CompletableFuture<OptionalLong> putIf(Consumer<Call> setUp) {
    return FutureCall.start(driver, setUp, Calls::newVersion);
  }
}
