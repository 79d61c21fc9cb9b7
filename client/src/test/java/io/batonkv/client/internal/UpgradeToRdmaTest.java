package io.batonkv.client.internal;

import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.internal.ScriptedNode.Asked;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Status;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** How a session that had to start on tcp comes to use rdma. */
class UpgradeToRdmaTest {
  private static final Duration FIRST_PAUSE = Duration.ofMillis(1010);

  private final ScriptedNode node = new ScriptedNode(1);
  private Session session;

  @Test
  void aLinkThatIsNoFallbackNeverTriesRdma() {
    session = node.connect(new SessionIdentity(7, 0));
    node.pass(Duration.ofMinutes(2));

    assertEquals(List.of(), node.rdmaDialsNs);
  }

  @Test
  void pausesDoubleUpToAMinuteAndDifferBetweenSessions() {
    startOnTcp(7);
    node.pass(Duration.ofMinutes(5));
    long lastNs = 0;
    long mostMs = 1000;
    for (long dialNs : node.rdmaDialsNs) {
      long pauseMs = NANOSECONDS.toMillis(dialNs - lastNs);
      assertTrue(pauseMs >= mostMs / 2 && pauseMs <= mostMs + 10, node.rdmaDialsNs::toString);
      lastNs = dialNs;
      mostMs = Math.min(2 * mostMs, 60_000);
    }
    assertTrue(node.rdmaDialsNs.size() >= 9, node.rdmaDialsNs::toString);

    ScriptedNode other = new ScriptedNode(1);
    other.fallsBack = true;
    other.connect(new SessionIdentity(8, 0));
    other.pass(Duration.ofMinutes(5));
    assertNotEquals(node.rdmaDialsNs, other.rdmaDialsNs);
  }

  @Test
  void theTcpLinkFinishesItsCallsAndThenCloses() {
    startOnTcp(7);
    CompletableFuture<Call> before = increment();
    Asked onTcp = node.next();
    moveToRdma();

    CompletableFuture<Call> after = increment();
    node.reply(node.next(), Status.OK, 2);
    node.pass(Duration.ofSeconds(1));
    assertEquals(2, after.getNow(null).number());
    assertFalse(before.isDone());
    assertEquals(0, node.closedLinks);

    node.channel = node.channels.get(0);
    node.reply(onTcp, Status.OK, 1);
    node.pass(Duration.ofMinutes(1));
    assertEquals(1, before.getNow(null).number());
    assertEquals(1, node.closedLinks);
    assertEquals(1, node.rdmaDialsNs.size());
    assertNull(node.asked.peek(), "a write was sent twice");
  }

  @Test
  void aWriteOnATcpLinkThatIsThenLostGoesOnRdmaUnderItsName() {
    startOnTcp(7);
    CompletableFuture<Call> write = increment();
    Asked first = node.next();
    moveToRdma();

    node.channels.get(0).close();
    assertEquals(first, node.next());
    node.reply(first, Status.OK, 1);
    assertEquals(1, write.getNow(null).number());
    assertEquals(2, node.links);
  }

  @Test
  void ifTheNewLinkIsLostTheSessionStartsOver() {
    startOnTcp(7);
    CompletableFuture<Call> write = increment();
    Asked first = node.next();
    moveToRdma();

    node.rdmaWorks = false;
    node.cut();
    assertEquals(first, node.next());
    node.reply(first, Status.OK, 1);
    assertEquals(1, write.getNow(null).number());
    assertEquals(1, node.closedLinks);
    moveToRdma();
  }

  @Test
  void aLinkToAnotherStartOfTheNodeIsNotTaken() {
    startOnTcp(7);
    node.rdmaWorks = true;
    node.nonce++;
    node.pass(FIRST_PAUSE);

    assertEquals("memory", session.route().fabric());
    assertEquals(1, node.closedLinks);
  }

  @Test
  void aClosedSessionClosesBothLinksOrStopsDialling() {
    startOnTcp(7);
    var unused = increment();
    moveToRdma();
    session.close();
    node.wire.settle();
    assertEquals(2, node.closedLinks);

    startOnTcp(8);
    session.close();
    node.pass(Duration.ofMinutes(1));
    assertEquals(1, node.rdmaDialsNs.size());
  }

  private void startOnTcp(long id) {
    node.fallsBack = true;
    session = node.connect(new SessionIdentity(id, 0));
  }

  private void moveToRdma() {
    node.rdmaWorks = true;
    node.pass(FIRST_PAUSE);
    assertEquals("rdma", session.route().fabric());
  }

  private CompletableFuture<Call> increment() {
    CompletableFuture<Call> done = new CompletableFuture<>();
    session.submit(new Call(done::complete).prepare(Operation.INCREMENT, 1, 0).key(new byte[1]));
    return done;
  }
}
