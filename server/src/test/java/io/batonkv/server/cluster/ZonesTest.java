package io.batonkv.server.cluster;

import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.summarizingLong;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.Placement;
import io.batonkv.protocol.map.ShardCopy;
import java.util.Collection;
import java.util.List;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A cluster is spelt as its nodes' zones in the order of their joining, with a dash for none. */
final class ZonesTest {
  @ParameterizedTest
  @CsvSource({"abc, abc", "aabc, abc", "aabbcc, aabbc", "aaaabc, abc", "aaaaabcd, aabcd"})
  void threeZonesOrMoreSurviveTheLossOfAny(String nodes, String voters) {
    ClusterMap map = clusterOf(nodes).map();
    assertEachShardSpans(3, map);
    assertEquals(voters, zonesOf(map, VoterPlanner.of(map)));
    assertEquals(List.of(), Zones.warningsOf(map));
    assertEquals("", ClusterHealth.problemOf(map));
    map.members().stream()
        .collect(groupingBy(Member::zone, summarizingLong(member -> copiesOn(map, member.id()))))
        .forEach(
            (zone, copies) -> assertTrue(copies.getMax() - copies.getMin() <= 2, zone + copies));
  }

  @Test
  void twoZonesAreBothUsedAndTheStatusWarns() {
    ClusterMap map = clusterOf("aaab").map();
    assertEachShardSpans(2, map);
    assertEquals(
        List.of("the loss of zone a stops it: too few voters are outside it; use three zones"),
        Zones.warningsOf(map));
  }

  @Test
  void zonesDoNotSaveShardsThatHaveOneCopy() {
    Rehearsal cluster = clusterOf("abcd");
    cluster.setReplicas(1);
    assertEquals(
        "the loss of zone a stops it: 64 shards have too few copies outside it",
        Zones.warningsOf(cluster.map()).get(0));
  }

  @Test
  void aNodeWithoutAZoneIsOneByItself() {
    ClusterMap map = clusterOf("aab-").map();
    assertEachShardSpans(3, map);
    assertEquals(
        List.of("node " + map.member(4) + " has no --zone, so it counts as a zone by itself"),
        Zones.warningsOf(map));
    assertEquals(List.of(), Zones.warningsOf(clusterOf("---").map()));
  }

  @Test
  void nodesThatRestartWithZonesAreSpreadOver() {
    Rehearsal cluster = clusterOf("------");
    for (int node = 1; node <= 6; node++) {
      cluster.markDown(node);
      cluster.returnIn(node, "aaaabc".substring(node - 1, node));
    }
    assertEachShardSpans(3, cluster.map());
    assertEquals("abc", zonesOf(cluster.map(), VoterPlanner.of(cluster.map())));
  }

  @Test
  void aLostZoneIsMadeUpForAndGetsItsShareBack() {
    Rehearsal cluster = clusterOf("aabc");
    cluster.markDown(4);
    cluster.giveUpOn(4);
    assertEachShardSpans(2, cluster.map());
    assertEquals("aab", zonesOf(cluster.map(), VoterPlanner.of(cluster.map())));
    cluster.returnIn(4, "c");
    assertEachShardSpans(3, cluster.map());
    assertEquals("abc", zonesOf(cluster.map(), VoterPlanner.of(cluster.map())));
  }

  @Test
  void noZoneAloneCanCommitAWriteWhileCopiesMove() {
    Rehearsal cluster = clusterOf("abc");
    cluster.watch(
        map -> {
          for (Placement shard : map.shards()) {
            int inZone = shard.voting().count(node -> map.member(node).zone().equals("a"));
            assertTrue(inZone < shard.voting().quorum(), shard::toString);
          }
        });
    assertTrue(cluster.addIn("a") > 0);
  }

  private static Rehearsal clusterOf(String nodes) {
    List<String> zones =
        nodes.chars().mapToObj(c -> c == '-' ? "" : Character.toString(c)).toList();
    Rehearsal cluster = new Rehearsal(3, zones.get(0));
    zones.stream().skip(1).forEach(cluster::addIn);
    return cluster;
  }

  private static void assertEachShardSpans(int zones, ClusterMap map) {
    for (Placement shard : map.shards()) {
      List<Long> nodes = shard.nodes(ShardCopy.State.IN_SYNC);
      assertEquals(3, nodes.size());
      assertEquals(zones, nodes.stream().map(node -> map.member(node).zone()).distinct().count());
    }
  }

  private static String zonesOf(ClusterMap map, Collection<Long> nodes) {
    return nodes.stream()
        .map(node -> map.member(node).zone())
        .sorted()
        .collect(Collectors.joining());
  }

  private static long copiesOn(ClusterMap map, long node) {
    return map.shards().stream().filter(shard -> shard.stateOf(node) != null).count();
  }
}
