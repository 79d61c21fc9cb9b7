package io.batonkv.server.cluster;

import io.batonkv.client.internal.cluster.ClusterMap;
import io.batonkv.server.log.Fsync;

/** Opens {@link Identity}'s rules to the simulation. */
public final class Identities {
  private Identities() {}

  public static Identity started(Identity saved, long boot, Fsync fsync) {
    return saved.started(boot, fsync);
  }

  public static Identity stopped(Identity saved) {
    return saved.stopped(true);
  }

  public static Identity with(Identity saved, ClusterMap map) {
    return saved.with(map);
  }
}
