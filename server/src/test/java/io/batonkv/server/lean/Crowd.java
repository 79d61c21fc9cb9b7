package io.batonkv.server.lean;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.batonkv.client.internal.Call;
import io.batonkv.client.internal.Session;
import io.batonkv.client.internal.SessionIdentity;
import io.batonkv.client.internal.SessionSettings;
import io.batonkv.protocol.map.NodeAddresses;
import io.batonkv.transport.connect.Connector;
import io.batonkv.transport.connect.Credentials;
import io.batonkv.transport.connect.DialSettings;
import io.batonkv.transport.connect.Dialer;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.schedule.Sender;
import io.batonkv.transport.schedule.TurnObserver;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.IntFunction;
import java.util.function.IntPredicate;
import java.util.function.IntUnaryOperator;
import java.util.stream.IntStream;

/**
 * Many real sessions on one thread, each with a link of its own, as so many processes would have.
 */
final class Crowd implements AutoCloseable {
  /** Long, since the last in line waits for all the others. */
  private static final Duration TIMEOUT = Duration.ofMinutes(10);

  private final LoopThread thread = new LoopThread("crowd");
  private final Dialer dialer;
  private final Connector node;
  private final List<Session> sessions = new ArrayList<>();

  Crowd(String address, String fabric, int expectedLinks) {
    dialer = new Dialer(thread, new DialSettings(fabric, Credentials.NONE, TIMEOUT, expectedLinks));
    node = dialer.to(NodeAddresses.parse(address));
  }

  static ByteBuffer key(Object name) {
    return UTF_8.encode("key-" + name);
  }

  /** Adds so many, and returns why any of them has no link. */
  List<String> connect(int count) {
    return inParallel(
        count,
        (i, done) -> {
          SessionSettings settings =
              new SessionSettings(
                  TIMEOUT, 1, new Sender(1, new SplittableRandom(i), TurnObserver.NONE));
          Session session =
              new Session(thread.loop(), node, settings, SessionIdentity.fresh(thread.loop()));
          sessions.add(session);
          session.connect(failure -> done.accept(failure == null ? null : failure.message()));
        });
  }

  void disconnect() {
    thread.await(() -> sessions.forEach(Session::close));
    sessions.clear();
  }

  /** Every session makes so many calls at once. A GET must find what {@code valueOf} says. */
  void call(
      int depth, IntPredicate isPut, IntUnaryOperator keyOf, IntFunction<ByteBuffer> valueOf) {
    List<String> faults =
        inParallel(
            depth * sessions.size(),
            (i, done) -> {
              int key = keyOf.applyAsInt(i);
              ByteBuffer value = valueOf.apply(key);
              boolean put = isPut.test(i);
              Call call = new Call(ended -> done.accept(faultOf(ended, put ? null : value)));
              sessions
                  .get(i / depth)
                  .submit(put ? call.put(key(key), value, 0) : call.get(key(key)));
            });
    assertEquals(List.of(), faults);
  }

  @Override
  public void close() {
    disconnect();
    dialer.close();
    thread.close();
  }

  private static String faultOf(Call call, ByteBuffer expected) {
    if (call.failure() != null) {
      return call.failure().message();
    }
    boolean right =
        call.found()
            && (expected == null
                || expected.equals(
                    call.valueBuffer().slice(call.valueOffset(), call.valueLength())));
    return right ? null : "a wrong answer";
  }

  /** Each job ends by giving its fault, or null. */
  private List<String> inParallel(int count, BiConsumer<Integer, Consumer<String>> job) {
    List<String> faults = new ArrayList<>();
    CompletableFuture<Boolean> all = new CompletableFuture<>();
    AtomicInteger left = new AtomicInteger(count);
    Consumer<String> done =
        fault -> {
          if (fault != null) {
            faults.add(fault);
          }
          if (left.decrementAndGet() == 0) {
            all.complete(true);
          }
        };
    thread.await(() -> IntStream.range(0, count).forEach(i -> job.accept(i, done)));
    try {
      CompletableFuture.anyOf(all, thread.ended()).get();
    } catch (InterruptedException | ExecutionException e) {
      throw new AssertionError(left + " of " + count + " have not finished", e);
    }
    return faults;
  }
}
