package io.batonkv.server.store;

import io.batonkv.client.internal.cluster.ClusterMap;
import io.batonkv.client.internal.wire.Shards;
import java.util.Arrays;
import java.util.function.LongSupplier;

/**
 * What one worker may serve at present. It starts as that of a node that is alone: every shard, in
 * the first epoch, for ever. In a cluster, replication keeps it in step with the map.
 */
public final class Authority {
  public static final long FOR_EVER = Long.MAX_VALUE;

  private static final long NOT_SERVED = 0;

  private final LongSupplier clockNs;
  private final long[] epochs = new long[Shards.COUNT];
  private final boolean[] tooFewCopies = new boolean[Shards.COUNT];
  private long leaseEndNs = FOR_EVER;
  private long mapVersion = ClusterMap.FIRST_VERSION;
  private byte[] mapBytes = {};

  Authority(LongSupplier clockNs) {
    this.clockNs = clockNs;
    Arrays.fill(epochs, ClusterMap.FIRST_VERSION);
  }

  /** The map that clients are given, in its {@link MapFormat}. */
  public void setMap(long version, byte[] bytes) {
    mapVersion = version;
    mapBytes = bytes;
  }

  /** The worker must have obeyed the map that came with the lease. */
  public void setLeaseEnd(long leaseEndNs) {
    this.leaseEndNs = leaseEndNs;
  }

  public void setTooFewCopies(int shard, boolean tooFew) {
    tooFewCopies[shard] = tooFew;
  }

  void open(int shard, long epoch) {
    epochs[shard] = epoch;
  }

  void close(int shard) {
    epochs[shard] = NOT_SERVED;
  }

  /** Whether the table's entries of the shard may be read, and changes to it decided, now. */
  boolean serves(int shard) {
    return epochs[shard] != NOT_SERVED
        && (leaseEndNs == FOR_EVER || clockNs.getAsLong() < leaseEndNs);
  }

  /** Of a shard that it serves. */
  long epoch(int shard) {
    return epochs[shard];
  }

  boolean hasTooFewCopies(int shard) {
    return tooFewCopies[shard];
  }

  long mapVersion() {
    return mapVersion;
  }

  byte[] mapBytes() {
    return mapBytes;
  }
}
