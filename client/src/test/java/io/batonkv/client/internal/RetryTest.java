package io.batonkv.client.internal;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.internal.ScriptedNode.Asked;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.Status;
import io.batonkv.transport.connect.DialException;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a session sends again, under which name, and what it reports when it cannot. */
class RetryTest {
  private static final long ID = 7000;
  private static final long ORIGIN_NS = 1_000_000;

  private final ScriptedNode node = new ScriptedNode(1);
  private Session session = node.connect(new SessionIdentity(ID, ORIGIN_NS));

  @Test
  void aSentWriteGoesAgainUnderTheSameName() {
    CompletableFuture<Call> write = increment();
    Asked first = node.next();
    node.cut();
    assertEquals(first, node.next());
    node.cut();
    node.reply(node.next(), Status.OK, 42);

    assertEquals(42, done(write).number());
  }

  @Test
  void theSlotFreedLastIsTakenFirstAndSequencesFollowTheClock() {
    increments(2);
    Asked first = node.next();
    Asked second = node.next();
    node.reply(first, Status.OK, 0);
    node.reply(second, Status.OK, 0);
    node.wire.advance(500);
    increments(1);
    Asked third = node.next();

    assertEquals(
        List.of(ID, ID + 1, ID + 1), List.of(first.writer(), second.writer(), third.writer()));
    assertEquals(
        List.of(ORIGIN_NS, ORIGIN_NS + 1, ORIGIN_NS + 500),
        List.of(first.sequence(), second.sequence(), third.sequence()));
  }

  @ParameterizedTest
  @ValueSource(longs = {0, -1, -1023, -1024, Long.MAX_VALUE, Long.MIN_VALUE})
  void anyIdAndClockGiveNamesThatANodeAccepts(long extreme) {
    session = node.connect(new SessionIdentity(extreme, extreme));
    node.wire.advance(1);
    increments(NodeLink.MAX_WRITES);
    assertEquals(NodeLink.MAX_WRITES, node.asked.stream().map(Asked::writer).distinct().count());
  }

  @Test
  void writesBeyondTheSlotsWaitForOneEvenAcrossLinks() {
    increments(NodeLink.MAX_WRITES + 2);
    List<Asked> before = List.copyOf(node.asked);
    assertEquals(NodeLink.MAX_WRITES, before.size());
    node.asked.clear();
    node.cut();
    assertEquals(before, List.copyOf(node.asked));
    node.asked.clear();
    node.reply(before.get(5), Status.OK, 0);

    assertEquals(before.get(5).writer(), node.next().writer());
    assertTrue(node.asked.isEmpty());
  }

  @Test
  void aDeadlineFreesASlotAndAWriteThatNeverHadOneIsUnavailable() {
    List<CompletableFuture<Call>> writes = increments(NodeLink.MAX_WRITES + 1);
    node.pass(Duration.ofSeconds(1));
    CompletableFuture<Call> later = increment();
    // A sign of life, so that the link is kept.
    node.reply(new Asked(-1, Operation.GET, 0, 0), Status.OK, 0);
    node.asked.clear();
    node.pass(ScriptedNode.TIMEOUT.minusSeconds(1));
    node.reply(node.next(), Status.OK, 0);

    assertEquals(CallFailure.Kind.OUTCOME_UNKNOWN, kind(writes.get(0)));
    assertEquals(CallFailure.Kind.UNAVAILABLE, kind(writes.get(NodeLink.MAX_WRITES)));
    assertNull(done(later).failure());
    assertEquals(1, node.links);
  }

  @Test
  void aForgottenWriteThatWasSentOnceGoesAfreshAboveTheMark() {
    CompletableFuture<Call> write = increment();
    node.reply(node.next(), Status.FORGOTTEN, 5 * ORIGIN_NS);
    Asked afresh = node.next();
    assertEquals(5 * ORIGIN_NS + 1, afresh.sequence());
    node.wire.advance(100);
    node.reply(afresh, Status.FORGOTTEN, 5 * ORIGIN_NS + 1);
    Asked again = node.next();
    assertEquals(5 * ORIGIN_NS + 100, again.sequence());
    node.reply(again, Status.OK, 1);

    assertNull(done(write).failure());
  }

  @Test
  void aForgottenWriteThatWasSentTwiceIsUnknown() {
    CompletableFuture<Call> write = increment();
    node.next();
    node.cut();
    node.reply(node.next(), Status.FORGOTTEN, 5 * ORIGIN_NS);

    assertEquals(CallFailure.Kind.OUTCOME_UNKNOWN, kind(write));
    assertTrue(node.asked.isEmpty());
  }

  @Test
  void aMarkThatLeavesNoSequenceFailsOnlyThatWrite() {
    CompletableFuture<Call> write = increment();
    node.reply(node.next(), Status.FORGOTTEN, Request.MAX_SEQUENCE);
    assertEquals(CallFailure.Kind.UNAVAILABLE, kind(write));
    increments(1);
    assertEquals(ORIGIN_NS + 1, node.next().sequence());
  }

  @ParameterizedTest
  @ValueSource(strings = {"deadline", "close", "secret"})
  void aWriteThatWasEverSentFailsAsUnknown(String ending) {
    CompletableFuture<Call> sent = increment();
    node.next();
    node.refusal = DialException.Reason.UNREACHABLE;
    node.cut();
    CompletableFuture<Call> unsent = increment();
    assertFalse(sent.isDone());
    if (ending.equals("close")) {
      session.close();
    } else if (ending.equals("secret")) {
      node.refusal = DialException.Reason.SECRET;
    }
    node.pass(ScriptedNode.TIMEOUT);

    assertEquals(CallFailure.Kind.OUTCOME_UNKNOWN, kind(sent));
    assertNotEquals(CallFailure.Kind.OUTCOME_UNKNOWN, kind(unsent));
  }

  @Test
  void aFullDiskIsToldFromAFullStore() {
    CompletableFuture<Call> write = increment();
    node.reply(node.next(), Status.FULL, 0);
    assertEquals(
        new CallFailure(CallFailure.Kind.FULL, "the node's disk is full; make room on it"),
        done(write).failure());
  }

  private List<CompletableFuture<Call>> increments(int count) {
    List<CompletableFuture<Call>> writes = Stream.generate(this::increment).limit(count).toList();
    node.wire.settle();
    return writes;
  }

  private CompletableFuture<Call> increment() {
    CompletableFuture<Call> done = new CompletableFuture<>();
    session.submit(new Call(done::complete).prepare(Operation.INCREMENT, 1, 0).key(new byte[1]));
    return done;
  }

  private static CallFailure.Kind kind(CompletableFuture<Call> call) {
    return done(call).failure().kind();
  }

  private static Call done(CompletableFuture<Call> call) {
    assertTrue(call.isDone());
    return call.join();
  }
}
