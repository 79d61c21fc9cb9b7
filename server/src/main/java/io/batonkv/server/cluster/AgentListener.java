package io.batonkv.server.cluster;

import io.batonkv.protocol.map.ClusterMap;

/** The node that a {@link HeartbeatAgent} speaks for. It is called on the control loop. */
public interface AgentListener {
  /** A newer map is known, whether or not it names this start of the node. */
  void onMap(ClusterMap map);

  /**
   * Has every worker apply a map that names this start of the node. {@code done} is to run on the
   * control loop.
   */
  void applyMap(ClusterMap map, Runnable done);

  /** Has every worker give up all its shards. */
  void resign(Runnable done);

  /** The node may serve until this time on the loop's clock. */
  void setLeaseEnd(long endNs);

  /** The highest version that any worker has issued or seen. */
  long lastVersion();

  /** The cluster has no more use for this start of the node. */
  void onDismissed(Dismissal why);

  /** Why the cluster has no more use for this start of the node. */
  enum Dismissal {
    REMOVED,
    /** Another start of the same node has been let in. */
    REPLACED,
    /**
     * The cluster was recovered from an older map than this node has. To apply the new map could
     * wipe the only current copy of a shard.
     */
    RECOVERED_FROM_OLDER_MAP,
    /** A peer has seen a later state of the node's directory: see {@link Stamps}. */
    OLDER_COPY
  }
}
