package io.batonkv.server.cluster;

import io.batonkv.protocol.map.ClusterMap;

/**
 * Keeps a map's {@link ClusterMap#versionFloor} such that no version has been issued that is a
 * whole {@link #GAP} above it. Heartbeats report each node's last version, and the floor is raised
 * long before any gets there.
 *
 * <p>So to raise the floor by the gap puts it above all that may have been issued, whether or not
 * any log still has it. Every new epoch does so. A key's versions then grow even if the last
 * primary lost its log's tail, or the shard has lost all its copies.
 */
final class VersionFloor {
  /** No node issues half as many versions within a lease. There is room for 2^30 such steps. */
  static final long GAP = 1L << 32;

  /** A recovered cluster goes on from a map that may have missed many steps. */
  private static final long RECOVERY_GAP = GAP << 16;

  private VersionFloor() {}

  /** The floor of the next map, given the highest version that a node has reported. */
  static long after(ClusterMap base, long generation, long lastVersion, boolean beginsEpoch) {
    long floor = base.versionFloor();
    if (generation != base.generation()) {
      return floor + RECOVERY_GAP;
    }
    return beginsEpoch || lastVersion > floor + GAP / 2
        ? Math.max(floor, lastVersion) + GAP
        : floor;
  }
}
