package io.batonkv.server.cluster;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.ShardCopy;
import io.batonkv.protocol.wire.Shards;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

final class BalancerTest {
  private static final double TOLERANCE = 0.15;
  private static final int SPARE_COPIES = 4;

  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3})
  void growingToFiveAndBackToThreeStaysEvenAndMovesLittle(int replicas) {
    Rehearsal cluster = new Rehearsal(replicas);
    for (int nodes = 2; nodes <= 5; nodes++) {
      assertFewMoreThan(Shards.COUNT * Math.min(replicas, nodes) / nodes, cluster.add(1));
      assertEven(cluster.map(), nodes);
      assertEquals((nodes - 1) | 1, VoterPlanner.of(cluster.map()).size());
    }
    for (long node : List.of(1L, 4L)) {
      assertFewMoreThan(copiesOn(cluster.map(), node), cluster.remove(node));
      assertNull(cluster.map().member(node));
      assertEven(cluster.map(), cluster.map().members().size());
      assertEquals(3, VoterPlanner.of(cluster.map()).size());
    }
    assertEquals("", ClusterHealth.problemOf(cluster.map()));
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 9, 63})
  void growingToSixtyFourStaysEvenAndMovesLittle(int step) {
    Rehearsal cluster = new Rehearsal(3);
    for (int nodes = 1 + step; nodes <= 64; nodes += step) {
      assertFewMoreThan(Shards.COUNT * Math.min(3, nodes) * step / nodes, cluster.add(step));
      assertEven(cluster.map(), nodes);
    }
    assertEquals(5, VoterPlanner.of(cluster.map()).size());
    assertEquals("", ClusterHealth.problemOf(cluster.map()));
  }

  @Test
  void aDeadNodesCopiesAreMadeAgainOnlyOnceItIsLost() {
    Rehearsal cluster = new Rehearsal(3);
    cluster.add(4);
    int held = copiesOn(cluster.map(), 2);
    assertEquals(0, cluster.markDown(2));
    assertFewMoreThan(held, cluster.giveUpOn(2));
    assertEquals(0, copiesOn(cluster.map(), 2));
    assertEven(cluster.map(), 4);
  }

  @Test
  void theNumberOfCopiesGoesUpAndDownAndStaysEven() {
    Rehearsal cluster = new Rehearsal(3);
    cluster.add(4);
    int before = 3;
    for (int replicas : List.of(5, 2, 3, 1)) {
      int made = cluster.setReplicas(replicas);
      assertEven(cluster.map(), 5);
      assertTrue(
          made <= Shards.COUNT * (Math.max(0, replicas - before) + TOLERANCE),
          made + " copies were made");
      assertEquals("", ClusterHealth.problemOf(cluster.map()));
      before = replicas;
    }
  }

  private static void assertFewMoreThan(int least, int made) {
    assertTrue(
        made <= least * (1 + TOLERANCE) + SPARE_COPIES,
        made + " copies were made, where " + least + " would do");
  }

  private static void assertEven(ClusterMap map, int living) {
    int copies = Math.min(map.replicas(), living);
    map.shards()
        .forEach(shard -> assertEquals(copies, shard.nodes(ShardCopy.State.IN_SYNC).size()));
    for (Member member : map.members()) {
      if (member.isAlive()) {
        long led = map.shards().stream().filter(shard -> shard.primary() == member.id()).count();
        assertNear((double) Shards.COUNT / living, led, "primaries, among " + living);
        assertNear(
            (double) Shards.COUNT * copies / living,
            copiesOn(map, member.id()),
            "copies, among " + living);
      }
    }
  }

  private static void assertNear(double even, long actual, String what) {
    assertEquals(even, (double) actual, Math.max(1, TOLERANCE * even), what);
  }

  private static int copiesOn(ClusterMap map, long node) {
    return (int) map.shards().stream().filter(shard -> shard.stateOf(node) != null).count();
  }
}
