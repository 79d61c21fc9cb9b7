package io.batonkv.server.serve;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.internal.Call;
import io.batonkv.client.internal.Session;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.engine.WorkerCounters.Event;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.log.Log;
import io.batonkv.transport.link.SeededWire;
import io.batonkv.transport.schedule.ScheduleSettings;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** Calls by datagram, from a real session to the node's own workers, in virtual time. */
class DatagramTest {
  static final ScheduleSettings ALWAYS =
      new ScheduleSettings(
          ScheduleSettings.Policy.DATAGRAMS,
          ScheduleSettings.DEFAULT_MAX_WAIT,
          ScheduleSettings.ADAPTIVE);
  private static final int KEYS = 12;
  private static final long MS = MILLISECONDS.toNanos(1);

  private SeededNode node;
  private Session session;

  @AfterEach
  void stop() {
    node.close();
  }

  @Test
  void aLightLinkLeavesItsConnectionAloneAndNoGetIsForwarded() {
    start(1, 0);
    for (int key = 0; key < KEYS; key++) {
      put(key, 10 * key * key / 2);
    }
    int messages = messagesSent();
    long forwarded = node.counters.get(Event.REQUESTS_FORWARDED);
    long reads = session.counters().reads();
    for (int i = 0; i < 2000; i++) {
      int key = i % (KEYS + 1);
      assertEquals(key == KEYS ? -1 : 10 * key * key / 2, lengthOf(key));
      node.wire.advance(MS);
    }
    assertEquals(messages, messagesSent());
    assertEquals(reads, session.counters().reads());
    assertEquals(forwarded, node.counters.get(Event.REQUESTS_FORWARDED));
    assertTrue(forwarded > 0);
  }

  @Test
  void callsThatQueueBehindADatagramShareTheNext() {
    start(1, 0);
    int before = node.wire.datagramsSent.size();
    List<CompletableFuture<Call>> calls = new ArrayList<>();
    for (int i = 0; i < 10; i++) {
      calls.add(submit(call -> call.get(key(0))));
      node.wire.loop.doWork();
    }
    calls.forEach(this::finish);
    assertEquals(4, node.wire.datagramsSent.size() - before);
  }

  @Test
  void valuesOfEverySizeAroundADatagramsComeBackWhole() {
    start(1, 0);
    for (int length = 850; length < 1050; length++) {
      put(length % KEYS, length);
      assertEquals(length, lengthOf(length % KEYS));
    }
    put(0, 300_000);
    assertEquals(300_000, lengthOf(0));
  }

  @Test
  void onAWireThatLosesRepeatsAndReordersEachWriteCountsOnceAndInItsOrder() {
    long repeated = 0;
    long byDatagram = 0;
    for (long seed = 0; seed < 40; seed++) {
      start(seed, 0.15);
      SplittableRandom random = new SplittableRandom(seed);
      long[] sums = new long[KEYS];
      List<CompletableFuture<?>> checks = new ArrayList<>();
      for (int i = 0; i < 300; i++) {
        int key = random.nextInt(KEYS);
        checks.add(
            random.nextInt(3) == 0 ? expectRead(key, sums[key]) : expectSum(key, ++sums[key]));
        for (int steps = random.nextInt(8); steps > 0; steps--) {
          node.step();
        }
        node.wire.advance(random.nextLong(MS));
      }
      runUntil(() -> checks.stream().allMatch(CompletableFuture::isDone));
      checks.forEach(CompletableFuture::join);
      byDatagram += session.counters().datagramCalls();
      assertEquals(1, node.links.size());
      repeated += node.counters.get(Event.WRITES_REPEATED);
    }
    assertTrue(repeated > 100, repeated + " writes came again");
    assertTrue(byDatagram > 8000, byDatagram + " calls went by datagram");
  }

  @Test
  void forgedReplayedAndReflectedDatagramsHaveNoEffect() {
    start(1, 0);
    node.wire.datagramsSent.clear();
    put(0, 5);
    List<SeededWire.Datagram> seen = List.copyOf(node.wire.datagramsSent);
    put(0, 6);
    session = node.connect();
    assertEquals(6, lengthOf(0));
    long requests = node.counters.requests();
    node.wire.datagramsSent.clear();

    SeededWire.End served = node.links.get(0)[1];
    int attempts = 0;
    for (SeededWire.Datagram datagram : seen) {
      ByteBuffer bytes = datagram.bytes();
      served.receive(bytes);
      node.links.get(1)[1].receive(bytes);
      for (int bit = 0; bit < Byte.SIZE * bytes.capacity(); bit++) {
        ByteBuffer forged = copy(bytes, bytes.capacity());
        served.receive(forged.put(bit / 8, (byte) (forged.get(bit / 8) ^ 1 << bit % 8)));
      }
      for (int length = 0; length < bytes.capacity(); length++) {
        served.receive(copy(bytes, length));
      }
      attempts += 2 + (Byte.SIZE + 1) * bytes.capacity();
    }
    node.settle();
    assertEquals(attempts, node.counters.get(Event.DATAGRAMS_REJECTED));
    assertEquals(requests, node.counters.requests());
    assertEquals(List.of(), node.wire.datagramsSent);
    assertEquals(6, lengthOf(0));
  }

  @Test
  void aLinkWhoseDatagramsStopGoesOnOverItsConnectionAndComesBack() {
    for (int muteEnd = 0; muteEnd < 2; muteEnd++) {
      start(1, 0);
      SeededWire.End[] link = node.links.get(0);
      link[muteEnd].mute = true;
      long startNs = node.wire.loop.nowNs();
      finish(expectSum(0, 1));
      assertTrue(node.wire.loop.nowNs() - startNs < 200 * MS);
      assertEquals(List.of(1, 1), List.of(link[0].refreshes, link[1].refreshes));

      startNs = node.wire.loop.nowNs();
      finish(expectSum(0, 2));
      assertEquals(startNs, node.wire.loop.nowNs());

      link[muteEnd].mute = false;
      node.wire.advance(1000 * MS);
      finish(expectSum(0, 3));
      long calls = session.counters().datagramCalls();
      finish(expectSum(0, 4));
      assertEquals(calls + 1, session.counters().datagramCalls());
    }
  }

  @Test
  void aWriteThatWaitsForTheDiskHoldsUpNoRead() {
    StalledLog log = new StalledLog();
    node = new SeededNode(1, 1 << 20, 1, ALWAYS, worker -> log);
    connect(0);
    CompletableFuture<Call> write = submit(call -> call.put(key(0), ByteBuffer.allocate(1), 0));
    node.settle();
    long startNs = node.wire.loop.nowNs();
    assertEquals(-1, lengthOf(1));
    assertEquals(startNs, node.wire.loop.nowNs());

    runUntil(() -> node.wire.loop.nowNs() > startNs + 1000 * MS);
    assertFalse(write.isDone());
    assertTrue(node.counters.get(Event.WRITES_REPEATED) < 10);
    assertEquals(1, log.changes);
    log.committed = log.end;
    assertNull(finish(write).failure());
  }

  @Test
  void manyWritesThatWaitForTheDiskHoldUpNoCall() {
    StalledLog log = new StalledLog();
    node = new SeededNode(1, 1 << 20, 1, ALWAYS, worker -> log);
    connect(0);
    List<CompletableFuture<?>> writes =
        IntStream.range(0, 200).<CompletableFuture<?>>mapToObj(key -> expectSum(key, 1)).toList();
    CompletableFuture<?> read = expectRead(200, 0);
    node.settle();
    assertTrue(read.isDone());
    assertEquals(writes.size(), log.changes);
    log.committed = log.end;
    writes.forEach(this::finish);
  }

  @Test
  void copiesOfWritesThatWaitForOneWorkerLeaveOtherLinksTheirWayToTheRest() {
    int workers = 3;
    node = new SeededNode(1, 4 << 20, workers, ALWAYS, at -> at == 1 ? new StalledLog() : Log.NONE);
    // Links are dealt out in turn, so every third is the first worker's.
    for (int link = 0; link < 2 * workers + 1; link++) {
      connect(0);
      if (link == 0 || link == workers) {
        keysOf(1, workers)
            .limit(64)
            .forEach(key -> session.submit(new Call(done -> {}).put(key, key, 0)));
      }
    }
    long startNs = node.wire.loop.nowNs();
    runUntil(() -> node.wire.loop.nowNs() > startNs + 1500 * MS);
    ByteBuffer key = keysOf(2, workers).findFirst().orElseThrow();
    CompletableFuture<Call> write = submit(call -> call.put(key, key, 0));
    node.settle();
    assertTrue(write.isDone());
  }

  @Test
  void aSlowWriteDoesNotLengthenTheWaitForALostRead() {
    StalledLog log = new StalledLog();
    node = new SeededNode(1, 1 << 20, 1, ALWAYS, worker -> log);
    connect(0);
    CompletableFuture<Call> write = submit(call -> call.put(key(0), ByteBuffer.allocate(800), 0));
    runUntil(() -> node.wire.loop.nowNs() > 200 * MS);
    log.committed = log.end;
    finish(write);

    // The two replies need a datagram each, and only the first gets through.
    node.links.get(0)[1].mute = true;
    List<CompletableFuture<Call>> reads =
        List.of(submit(call -> call.get(key(0))), submit(call -> call.get(key(0))));
    node.settle();
    node.links.get(0)[1].mute = false;
    node.wire.datagramsSent.get(node.wire.datagramsSent.size() - 2).deliver();
    assertEquals(List.of(true, false), reads.stream().map(CompletableFuture::isDone).toList());
    long startNs = node.wire.loop.nowNs();
    finish(reads.get(1));
    assertEquals(10 * MS, node.wire.loop.nowNs() - startNs);
  }

  @Test
  void aRunOfLostRepliesNeverMakesAWriteOutwaitItsTimeOut() {
    StalledLog log = new StalledLog();
    node = new SeededNode(1, 1 << 20, 1, ALWAYS, worker -> log);
    connect(0);
    for (int i = 1; i <= 10; i++) {
      long startNs = node.wire.loop.nowNs();
      CompletableFuture<?> write = expectSum(0, i);
      node.settle();
      node.links.get(0)[1].mute = true;
      log.committed = log.end;
      node.settle();
      node.links.get(0)[1].mute = false;
      finish(write);
      assertTrue(node.wire.loop.nowNs() - startNs < 600 * MS);
    }
    assertEquals(10, node.counters.get(Event.WRITES_REPEATED));
  }

  @Test
  void noWorkerAnswersFromTheRegionWithoutALeaseOrAfterAnExpiry() {
    start(1, 0);
    for (int key = 0; key < KEYS; key++) {
      ByteBuffer name = key(key);
      finish(submit(call -> call.put(name, ByteBuffer.allocate(1), 50)));
      assertEquals(1, lengthOf(key));
    }
    node.serves = () -> false;
    List<CompletableFuture<Call>> reads = new ArrayList<>();
    for (int key = 0; key < KEYS; key++) {
      ByteBuffer name = key(key);
      reads.add(submit(call -> call.get(name)));
    }
    long startNs = node.wire.loop.nowNs();
    runUntil(() -> node.wire.loop.nowNs() > startNs + 50 * MS);
    assertTrue(reads.stream().noneMatch(CompletableFuture::isDone));
    node.serves = () -> true;
    reads.forEach(read -> assertFalse(finish(read).found()));
  }

  private void start(long seed, double faultShare) {
    if (node != null) {
      node.close();
    }
    node = new SeededNode(seed, 4 << 20, 3, ALWAYS, worker -> Log.NONE);
    connect(faultShare);
  }

  /** The first call goes on the connection, while the path is tried. */
  private void connect(double faultShare) {
    node.wire.carryDatagrams(faultShare);
    session = node.connect();
    node.settle();
    lengthOf(0);
    node.settle();
  }

  private int messagesSent() {
    return node.links.get(0)[0].messagesSent + node.links.get(0)[1].messagesSent;
  }

  private CompletableFuture<?> expectSum(int key, long sum) {
    return submit(call -> call.prepare(Operation.INCREMENT, 1, 0).key(key(key)).orderWith(1))
        .thenAccept(
            done -> {
              assertNull(done.failure());
              assertEquals(sum, done.number());
            });
  }

  private CompletableFuture<?> expectRead(int key, long sum) {
    CompletableFuture<String> value = new CompletableFuture<>();
    Call.Listener listener =
        done ->
            value.complete(
                done.failure() != null
                    ? done.failure().message()
                    : UTF_8
                        .decode(done.valueBuffer().slice(done.valueOffset(), done.valueLength()))
                        .toString());
    session.submit(new Call(listener).get(key(key)).orderWith(1));
    return value.thenAccept(text -> assertEquals(sum == 0 ? "" : Long.toString(sum), text));
  }

  private void put(int key, int length) {
    assertNull(
        finish(submit(call -> call.put(key(key), ByteBuffer.allocate(length), 0))).failure());
  }

  /** Returns -1 if the key is absent. */
  private int lengthOf(int key) {
    Call done = finish(submit(call -> call.get(key(key))));
    assertNull(done.failure());
    return done.found() ? done.valueLength() : -1;
  }

  private CompletableFuture<Call> submit(UnaryOperator<Call> setUp) {
    CompletableFuture<Call> done = new CompletableFuture<>();
    session.submit(setUp.apply(new Call(done::complete)));
    return done;
  }

  private <T> T finish(CompletableFuture<T> call) {
    runUntil(call::isDone);
    return call.join();
  }

  /** Every call has a deadline, so this ends. */
  private void runUntil(BooleanSupplier done) {
    for (node.settle(); !done.getAsBoolean(); node.settle()) {
      node.wire.advance(MS);
    }
  }

  private static ByteBuffer key(int key) {
    return UTF_8.encode("key" + key);
  }

  private static Stream<ByteBuffer> keysOf(int worker, int workers) {
    return IntStream.iterate(0, i -> i + 1)
        .mapToObj(DatagramTest::key)
        .filter(
            key -> {
              long hash = new Call(done -> {}).get(key).hashKey();
              return WorkerState.ownerOf(Shards.of(hash), workers) == worker;
            });
  }

  private static ByteBuffer copy(ByteBuffer bytes, int length) {
    return ByteBuffer.allocate(length).order(LITTLE_ENDIAN).put(0, bytes, 0, length);
  }
}
