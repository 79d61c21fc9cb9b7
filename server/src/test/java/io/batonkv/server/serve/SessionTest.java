package io.batonkv.server.serve;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.internal.Call;
import io.batonkv.client.internal.CallFailure;
import io.batonkv.client.internal.Session;
import io.batonkv.protocol.wire.Hash;
import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.engine.WorkerCounters;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.table.Region;
import io.batonkv.server.table.Table;
import io.batonkv.server.table.Tables;
import io.batonkv.transport.schedule.ScheduleSettings;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/**
 * A session against the node's own code, in virtual time: what it READs, and how it bears failures.
 */
class SessionTest {
  private static final ByteBuffer KEY = UTF_8.encode("key");

  private SeededNode node;
  private Session session;

  @BeforeEach
  void start() {
    node = new SeededNode(1, 1 << 20, 2, ScheduleSettings.OFF);
    session = node.connect();
  }

  @AfterEach
  void stop() {
    node.close();
  }

  @Test
  void theFirstGetAsksTheNodeAndBringsALease() {
    assertEquals("rpc, absent", get());
    assertEquals("1 READ, absent", get());
    put(64, 0);
    assertEquals("1 READ, 64 B", get());
  }

  @Test
  void aLargerValueTakesTwoReadsAndThenOneEvenAfterAnOverwrite() {
    get();
    put(1000, 0);
    assertEquals("2 READ, 1000 B", get());
    assertEquals("1 READ, 1000 B", get());
    put(1000, 0);
    assertEquals("1 READ, 1000 B", get());
    put(2000, 0);
    assertEquals("3 READ, 2000 B", get());
  }

  @Test
  void aShardThatHasGrownCostsOneRpcWhichBringsItsLayout() {
    put(64, 0);
    get();
    long keyHash = Hash.ofKey(KEY, 0, KEY.limit());
    Table table = node.tables.get(WorkerState.ownerOf(Shards.of(keyHash), 2));
    Item other = new Item().key(ByteBuffer.allocate(4).order(LITTLE_ENDIAN), 0, 4).stamp(1, 0);
    for (int i = 0; node.region.layout().version() == 0; i++) {
      other.keyBuffer().putInt(0, i);
      if (Shards.of(other.keyHash()) == Shards.of(keyHash)) {
        table.put(other.keyHash(), other);
      }
    }

    assertEquals("3 READ, rpc, 64 B", get());
    assertEquals("1 READ, 64 B", get());
  }

  @Test
  void aValueTooLargeForTheRegionIsNotTakenForAbsent() {
    get();
    put(300_000, 0);
    assertEquals("1 READ, rpc, 300000 B", get());
    finish(submit(call -> call.prepare(Operation.DELETE, Request.ANY_VERSION, 0).key(KEY)));
    assertEquals("1 READ, absent", get());
  }

  @Test
  void aLargeValueComesBackWhicheverWorkerOwnsIt() {
    put(300_000, 0);
    assertEquals("rpc, 300000 B", get());
    session = node.connect();
    assertEquals("rpc, 300000 B", get());
  }

  @Test
  void aReadThatCompletesAfterItsLeaseIsNotBelieved() {
    put(64, 0);
    get();
    assertEquals("1 READ, rpc, 64 B", get(() -> node.wire.advance(SeededNode.LEASE_NS)));
  }

  @Test
  void aLeaseRunsFromBeforeItWasAskedFor() {
    get(() -> node.wire.advance(SeededNode.LEASE_NS));
    assertEquals("rpc, absent", get());
  }

  @Test
  void aBusyClientKeepsItsLeaseAndAnIdleOneSendsOnlyItsLastReport() {
    get();
    for (int i = 0; i < 20; i++) {
      node.wire.advance(SeededNode.LEASE_NS / 4);
      assertEquals("1 READ, absent", get());
    }
    int sent = node.links.get(0)[0].messagesSent;
    pass(Duration.ofSeconds(2));
    assertEquals(20, node.counters.get(WorkerCounters.Event.GETS_ONE_SIDED_MISSES));
    pass(Duration.ofMinutes(1));
    assertEquals(sent + 1, node.links.get(0)[0].messagesSent);
  }

  @Test
  void nearItsExpiryAnEntryIsAskedFor() {
    get();
    put(64, 50);
    assertEquals("1 READ, 64 B", get());
    pass(Duration.ofMillis(48));
    assertEquals("1 READ, rpc, 64 B", get());
    pass(Duration.ofMillis(4));
    assertEquals("1 READ, rpc, absent", get());
    assertEquals("1 READ, absent", get());
  }

  @Test
  void memoryFromAnotherStartOrEpochNeverVerifies() {
    put(64, 0);
    get();
    for (long epoch = 1; epoch <= 2; epoch++) {
      Region other = Tables.region(1 << 20, 1, epoch == 1 ? 99 : node.region.layout().nonce());
      Table table = new Table(other, 0);
      for (int shard = 0; shard < Shards.COUNT; shard++) {
        table.open(shard, epoch);
      }
      node.wire.expose(other.memory());
      assertEquals("3 READ, rpc, 64 B", get());
    }
  }

  @Test
  void aLostLinksReadsAndWritesGoOnOverTheNext() {
    put(64, 0);
    node.links.get(0)[0].freeze(true);
    CompletableFuture<Call> write = submit(call -> call.put(KEY, ByteBuffer.allocate(1), 0));
    CompletableFuture<Call> read = submit(call -> call.get(KEY));
    node.settle();
    node.links.get(0)[1].close();
    pass(Duration.ofMillis(100));

    assertNull(finish(write).failure());
    assertTrue(finish(read).found());
    assertEquals(2, node.counters.get(WorkerCounters.Event.REQUESTS_PUT));
  }

  @Test
  void aWriteWaitsForTheNodeToComeBack() {
    goDown();
    CompletableFuture<Call> write = submit(call -> call.put(KEY, ByteBuffer.allocate(1), 0));
    pass(Duration.ofSeconds(3));
    node.reachable = true;
    pass(Duration.ofSeconds(1));

    assertNull(finish(write).failure());
  }

  @Test
  void aWriteThatWasNeverSentFailsAtItsDeadlineWithTheCause() {
    goDown();
    CompletableFuture<Call> write = submit(call -> call.put(KEY, ByteBuffer.allocate(1), 0));
    pass(SeededNode.TIMEOUT.minusMillis(1));
    assertFalse(write.isDone());
    pass(Duration.ofMillis(1));

    assertEquals(
        new CallFailure(CallFailure.Kind.UNAVAILABLE, "no answer within 5000 ms; it is down"),
        finish(write).failure());
  }

  @Test
  void aSilentLinkIsReplaced() {
    node.links.get(0)[0].freeze(true);
    CompletableFuture<Call> write = submit(call -> call.put(KEY, ByteBuffer.allocate(1), 0));
    pass(SeededNode.TIMEOUT);

    assertEquals(CallFailure.Kind.OUTCOME_UNKNOWN, finish(write).failure().kind());
    assertEquals("rpc, absent", get());
    assertEquals(2, node.links.size());
  }

  @Test
  void aNewLinkIsNotBlamedForCallsThatWaitedThroughTheOutage() {
    goDown();
    CompletableFuture<Call> old = submit(call -> call.get(KEY));
    pass(SeededNode.TIMEOUT.minusSeconds(1));
    node.reachable = true;
    while (node.links.size() == 1) {
      node.wire.advance(MILLISECONDS.toNanos(1));
      node.wire.loop.doWork();
    }
    node.links.get(1)[1].freeze(true);
    pass(Duration.ofSeconds(1));
    node.links.get(1)[1].freeze(false);

    assertEquals(CallFailure.Kind.UNAVAILABLE, finish(old).failure().kind());
    assertTrue(get().endsWith("absent"));
    assertEquals(2, node.links.size());
  }

  @Test
  void closingFromAListenerStillReportsEverySentWriteAsUnknown() {
    node.links.get(0)[1].freeze(true);
    session.submit(new Call(done -> session.close()).put(KEY, ByteBuffer.allocate(1), 0));
    CompletableFuture<Call> second = submit(call -> call.put(KEY, ByteBuffer.allocate(1), 0));
    node.settle();
    pass(SeededNode.TIMEOUT);

    assertEquals(CallFailure.Kind.OUTCOME_UNKNOWN, finish(second).failure().kind());
  }

  private void goDown() {
    node.reachable = false;
    node.links.get(0)[1].close();
    node.settle();
  }

  private void pass(Duration time) {
    for (long ms = 0; ms < time.toMillis(); ms++) {
      node.settle();
      node.wire.advance(MILLISECONDS.toNanos(1));
    }
    node.settle();
  }

  private void put(int length, long ttlMs) {
    assertNull(finish(submit(call -> call.put(KEY, ByteBuffer.allocate(length), ttlMs))).failure());
  }

  private String get() {
    return get(() -> {});
  }

  /** Says how a GET was answered, and with what. */
  private String get(Runnable whileInFlight) {
    long reads = session.counters().reads();
    long oneSided = session.counters().oneSidedGets();
    CompletableFuture<Call> pending = submit(call -> call.get(KEY));
    whileInFlight.run();
    Call done = finish(pending);
    assertNull(done.failure());
    return (session.counters().reads() > reads
            ? (session.counters().reads() - reads) + " READ, "
            : "")
        + (session.counters().oneSidedGets() == oneSided ? "rpc, " : "")
        + (done.found() ? done.valueLength() + " B" : "absent");
  }

  private CompletableFuture<Call> submit(UnaryOperator<Call> setUp) {
    CompletableFuture<Call> done = new CompletableFuture<>();
    session.submit(setUp.apply(new Call(done::complete)));
    return done;
  }

  private Call finish(CompletableFuture<Call> call) {
    node.settle();
    assertTrue(call.isDone());
    return call.join();
  }
}
