package io.batonkv.server.cluster;

import io.batonkv.client.internal.cluster.ClusterMap;
import io.batonkv.client.internal.cluster.Copy;
import io.batonkv.client.internal.cluster.Member;
import io.batonkv.client.internal.cluster.Placement;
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

  /** Of the whole cluster, as the next two are. */
  public long shardsUnderReplicated() {
    return withFewerInSync(Math.min(map.replicas(), map.members().size()));
  }

  public long shardsReadOnly() {
    return withFewerInSync(map.minInSync());
  }

  public long shardsLeaderless() {
    return count(shard -> shard.stateOf(shard.primary()) != Copy.State.IN_SYNC);
  }

  private long withFewerInSync(int copies) {
    return count(shard -> shard.nodes(Copy.State.IN_SYNC).size() < copies);
  }

  private long count(Predicate<Placement> which) {
    return map.shards().stream().filter(which).count();
  }
}
