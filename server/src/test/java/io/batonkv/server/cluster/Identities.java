package io.batonkv.server.cluster;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.server.log.Fsync;

/** Opens {@link NodeIdentity}'s rules to the simulation. */
public final class Identities {
  private Identities() {}

  public static NodeIdentity started(NodeIdentity saved, long boot, Fsync fsync) {
    return saved.started(boot, fsync);
  }

  public static NodeIdentity stopped(NodeIdentity saved) {
    return saved.stopped(true);
  }

  public static NodeIdentity with(NodeIdentity saved, ClusterMap map) {
    return saved.with(map);
  }
}
