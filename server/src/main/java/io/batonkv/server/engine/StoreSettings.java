package io.batonkv.server.engine;

import io.batonkv.server.stats.NodeStats;
import io.batonkv.server.time.ExpiryClock;
import java.util.function.LongSupplier;

/** What all of a node's stores have in common. */
public record StoreSettings(
    int workers, Capacity capacity, long leaseNs, ExpiryClock clock, NodeStats stats) {
  /** For stores whose measurements nobody reads. */
  public StoreSettings(int workers, Capacity capacity, long leaseNs, ExpiryClock clock) {
    this(workers, capacity, leaseNs, clock, new NodeStats(NodeStats.NO_SLOW_LOG));
  }

  LongSupplier clockMs() {
    return clock::nowMs;
  }
}
