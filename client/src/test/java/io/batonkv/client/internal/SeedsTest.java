package io.batonkv.client.internal;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.wire.Operation;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** Which node a client believes, when its seeds are not all of one store. */
final class SeedsTest {
  private final ScriptedCluster cluster = new ScriptedCluster(1, 3);
  private final List<CallFailure> outcomes = new ArrayList<>();
  private Session session;

  @Test
  void aMemberThatHasLostItsDiskIsNotBelievedWhileAnotherAnswersHoweverLate() {
    node(2).kill();
    cluster.publish(shard -> node(3));
    node(3).pause();
    node(1).known = null;
    connect("node1:1", "node2:1", "node3:1");
    cluster.pass(2000);
    assertEquals(List.of(), outcomes);

    node(3).revive();
    assertEquals(3, answerer());
    assertEquals(List.of(), node(1).links);
  }

  @Test
  void aLoneNodeIsNotBelievedWhileAnotherSeedIsStarting() {
    cluster.publish(shard -> node(3));
    node(1).known = null;
    node(3).starting = true;
    connect("node1:1", "node3:1");
    cluster.pass(ScriptedCluster.TIMEOUT.toMillis());
    assertTrue(outcomes.get(0).message().startsWith("node3:1 is starting"), outcomes::toString);

    connect("node1:1", "node3:1");
    cluster.pass(4000);
    node(3).starting = false;
    assertEquals(3, answerer());
  }

  @Test
  void aSeedThatIsNotReadyDoesNotHoldUpTheNext() {
    cluster.publish(shard -> node(3));
    node(1).starting = true;
    connect("node1:1", "node3:1");
    assertEquals(3, answerer());
  }

  @Test
  void aLoneNodeThatWasBelievedIsLeftWhenItsClusterComesBack() {
    cluster.publish(shard -> node(3));
    node(1).known = null;
    node(3).kill();
    connect("node1:1", "node3:1");
    assertEquals(1, answerer());

    node(3).revive();
    cluster.pass(1100);
    assertEquals(3, answerer());
  }

  @Test
  void unrelatedStoresAreRefusedByBothNames() {
    addStranger();
    connect("node4:1", "node2:1");
    cluster.pass(10);

    assertEquals(
        "the lone node at node4:1 and cluster 00000000004d at node2:1 are different stores; give the addresses of only one",
        outcomes.get(0).message());
    cluster.nodes.forEach(node -> assertEquals(List.of(), node.links));
  }

  @Test
  void aClientNeverMovesToAnUnrelatedStoreThatWasDownAtFirst() {
    addStranger();
    node(2).kill();
    connect("node4:1", "node2:1");
    assertEquals(4, answerer());

    node(4).kill();
    node(2).revive();
    Call lost = get(ScriptedCluster.TIMEOUT.toMillis() + 10);
    assertTrue(lost.failure().message().contains("different stores"), lost.failure()::message);
  }

  @Test
  void aNodeThatCountsEverySeedIsBelievedWithNoOtherDial() {
    node(2).pause();
    connect("node1:1", "node2:1", "node3:1");
    cluster.wire.settle();

    assertEquals(Collections.singletonList(null), outcomes);
    assertEquals(List.of(), node(3).links);
  }

  private void addStranger() {
    cluster.nodes.add(cluster.new Node(4));
  }

  private void connect(String... seeds) {
    session = cluster.open(cluster.directory(seeds));
    session.connect(outcomes::add);
  }

  private long answerer() {
    Call read = get(100);
    assertNull(read.failure());
    return read.number();
  }

  private Call get(long withinMs) {
    CompletableFuture<Call> done = new CompletableFuture<>();
    session.submit(
        new Call(done::complete).prepare(Operation.GET, 1, 0).key(ScriptedCluster.keyOf(0)));
    cluster.pass(withinMs);
    return done.getNow(null);
  }

  private ScriptedCluster.Node node(int id) {
    return cluster.nodes.get(id - 1);
  }
}
