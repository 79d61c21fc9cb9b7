package io.batonkv.server.cluster;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.Placement;
import io.batonkv.protocol.map.ShardCopy;
import java.util.function.Predicate;

/**
 * A node's place in its cluster, by the latest map that it has. Without a lease that may be stale.
 */
public record MemberStatus(long self, ClusterMap map) {
  public long members() {
    return map.members().size();
  }

  public long membersUp() {
    return map.members().stream().filter(Member::isAlive).count();
  }

  public long shardsLed() {
    return count(shard -> shard.primary() == self);
  }

  public long shardsBackedUp() {
    return count(
        shard -> shard.primary() != self && shard.stateOf(self) == ShardCopy.State.IN_SYNC);
  }

  /** This and the three figures below are of the whole cluster. */
  public long shardsUnderReplicated() {
    return ClusterHealth.underReplicated(map);
  }

  public long shardsReadOnly() {
    return ClusterHealth.readOnly(map);
  }

  public long shardsLeaderless() {
    return ClusterHealth.leaderless(map);
  }

  public long failuresTolerated() {
    return ClusterHealth.failuresTolerated(map);
  }

  private long count(Predicate<Placement> which) {
    return map.shards().stream().filter(which).count();
  }
}
