package io.batonkv.server.cluster;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.Placement;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.agrona.collections.Long2LongHashMap;

/**
 * Which members fail together. One that names no zone is taken to be a zone by itself, so a cluster
 * without zones needs no rules of its own.
 */
public final class Zones {
  /** By node, the first member of its zone, which stands for that zone. */
  private final Long2LongHashMap zones = new Long2LongHashMap(Member.NONE);

  Zones(Collection<Member> members) {
    Map<String, Long> named = new HashMap<>();
    for (Member member : members) {
      long zone =
          member.zone().isEmpty()
              ? member.id()
              : named.computeIfAbsent(member.zone(), name -> member.id());
      zones.put(member.id(), zone);
    }
  }

  /** What an operator should know of a cluster that has zones. */
  public static List<String> warningsOf(ClusterMap map) {
    List<String> names =
        map.members().stream()
            .map(Member::zone)
            .filter(zone -> !zone.isEmpty())
            .distinct()
            .sorted()
            .toList();
    List<String> warnings = new ArrayList<>();
    for (String zone : names) {
      String harm = harmOfLosing(map, zone);
      if (!harm.isEmpty()) {
        String cure = names.size() < 3 ? "; use three zones" : "";
        warnings.add("the loss of zone " + zone + " stops it: " + harm + cure);
      }
    }
    for (Member member : map.members()) {
      if (!names.isEmpty() && member.zone().isEmpty()) {
        warnings.add("node " + member + " has no --zone, so it counts as a zone by itself");
      }
    }
    return warnings;
  }

  long of(long node) {
    return zones.get(node);
  }

  /** How many of the nodes, apart from this one, are in its zone. */
  int neighbours(long node, Collection<Long> nodes) {
    int count = 0;
    for (long other : nodes) {
      count += other != node && of(other) == of(node) ? 1 : 0;
    }
    return count;
  }

  /** The most neighbours that any of the nodes has among them. */
  int crowding(Collection<Long> nodes) {
    int most = 0;
    for (long node : nodes) {
      most = Math.max(most, neighbours(node, nodes));
    }
    return most;
  }

  private static String harmOfLosing(ClusterMap map, String zone) {
    Set<Long> left =
        map.members().stream()
            .filter(member -> member.isAlive() && !member.zone().equals(zone))
            .map(Member::id)
            .collect(Collectors.toSet());
    Set<Long> voters = VoterPlanner.of(map);
    if (voters.stream().filter(left::contains).count() <= voters.size() / 2) {
      return "too few voters are outside it";
    }
    long shards = map.shards().stream().filter(shard -> !takesWritesOn(shard, left)).count();
    return shards == 0 ? "" : shards + " shards have too few copies outside it";
  }

  private static boolean takesWritesOn(Placement shard, Set<Long> nodes) {
    int votes = shard.voting().count(node -> nodes.contains(node) && !shard.isToCatchUp(node));
    return votes >= Math.max(shard.minInSync(), shard.voting().promotionQuorum());
  }
}
