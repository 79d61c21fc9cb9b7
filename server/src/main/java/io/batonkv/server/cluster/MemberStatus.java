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

  private long count(Predicate<Placement> which) {
    return map.shards().stream().filter(which).count();
  }
}
