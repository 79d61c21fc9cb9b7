package io.batonkv.server.ops;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.Placement;
import io.batonkv.protocol.map.ShardCopy;
import java.util.List;
import java.util.Locale;
import java.util.Set;

/**
 * A cluster as its leader sees it.
 *
 * @param leader {@link Member#NONE} if none answered, and then the map may be old
 * @param problem why it is not healthy, or empty
 * @param silent the members that the map has as living, and that did not answer when asked
 * @param warnings what an operator should know even of a healthy cluster
 */
public record ClusterStatus(
    ClusterMap map, long leader, String problem, Set<Long> silent, List<String> warnings) {
  /** Whether every shard has all its copies in sync, and nothing is moving. */
  public boolean healthy() {
    return problem.isEmpty();
  }

  /** How many copies a write needs. While a small cluster grows, some shards need fewer. */
  public int minInSync() {
    return map.shards().stream().mapToInt(Placement::minInSync).max().orElseThrow();
  }

  /** As users see it: up, stopping, draining or down. */
  public String stateOf(Member member) {
    if (!member.isAlive() || silent.contains(member.id())) {
      return "down";
    }
    return member.draining() ? "draining" : member.state().name().toLowerCase(Locale.ROOT);
  }

  public long primariesOn(long node) {
    return map.shards().stream().filter(shard -> shard.primary() == node).count();
  }

  /** Counts only the node's copies that are in sync. */
  public long copiesOn(long node) {
    return map.shards().stream()
        .filter(shard -> shard.stateOf(node) == ShardCopy.State.IN_SYNC)
        .count();
  }
}
