package io.batonkv.server.cluster;

import io.batonkv.client.internal.cluster.ClusterMap;
import io.batonkv.client.internal.cluster.Copy;
import io.batonkv.client.internal.cluster.Member;
import io.batonkv.client.internal.cluster.Placement;
import io.batonkv.server.control.Health;
import java.util.function.Predicate;

/**
 * A node's place in its cluster, by the latest map that it has. Without a lease that may be stale.
 */
public record Standing(long self, ClusterMap map) {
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
    return count(shard -> shard.primary() != self && shard.stateOf(self) == Copy.State.IN_SYNC);
  }

  /** Of the whole cluster, as the next three are. */
  public long shardsUnderReplicated() {
    return Health.underReplicated(map);
  }

  public long shardsReadOnly() {
    return Health.readOnly(map);
  }

  public long shardsLeaderless() {
    return Health.leaderless(map);
  }

  public long failuresTolerated() {
    return Health.failuresTolerated(map);
  }

  private long count(Predicate<Placement> which) {
    return map.shards().stream().filter(which).count();
  }
}
