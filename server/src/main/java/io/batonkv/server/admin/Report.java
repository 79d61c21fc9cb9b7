package io.batonkv.server.admin;

import io.batonkv.client.internal.cluster.ClusterMap;
import io.batonkv.client.internal.cluster.Copy;

/**
 * A cluster as its leader sees it.
 *
 * @param leader {@link Member#NONE} if none answered, and then the map may be old
 * @param problem why it is not healthy, or empty
 */
public record Report(ClusterMap map, long leader, String problem) {
  /** Whether every shard has all its copies in sync, and nothing is moving. */
  public boolean healthy() {
    return problem.isEmpty();
  }

  public long primariesOn(long node) {
    return map.shards().stream().filter(shard -> shard.primary() == node).count();
  }

  /** Those in sync. */
  public long copiesOn(long node) {
    return map.shards().stream().filter(shard -> shard.stateOf(node) == Copy.State.IN_SYNC).count();
  }
}
