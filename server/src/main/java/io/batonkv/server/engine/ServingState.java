package io.batonkv.server.engine;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.wire.Shards;
import java.util.Arrays;
import java.util.BitSet;
import java.util.function.LongSupplier;

/**
 * What one worker may serve at present. It starts as that of a node that is alone: every shard, in
 * the first epoch, for ever. In a cluster, replication keeps it in step with the map.
 */
public final class ServingState {
  public static final long FOR_EVER = Long.MAX_VALUE;

  private static final long NOT_SERVED = 0;

  private final LongSupplier clockNs;
  private final long[] epochs = new long[Shards.COUNT];
  private final long[] epochsInMap = new long[Shards.COUNT];
  private final boolean[] tooFewCopies = new boolean[Shards.COUNT];
  private LongSupplier leaseEndNs = () -> FOR_EVER;
  private boolean catchingUp;
  private long mapVersion = ClusterMap.FIRST_VERSION;
  private byte[] mapBytes = {};
  private boolean evicts;

  ServingState(LongSupplier clockNs) {
    this.clockNs = clockNs;
    Arrays.fill(epochs, ClusterMap.FIRST_VERSION);
    Arrays.fill(epochsInMap, ClusterMap.FIRST_VERSION);
  }

  /** The map that clients are given, in its {@link MapFormat}. */
  public void setMap(long version, byte[] bytes) {
    mapVersion = version;
    mapBytes = bytes;
  }

  /** The node's lease, which grows only after all its workers have obeyed the map it came with. */
  public void setLease(LongSupplier endNs) {
    leaseEndNs = endNs;
  }

  public void setTooFewCopies(int shard, boolean tooFew) {
    tooFewCopies[shard] = tooFew;
  }

  /** Whether room is made for a write that does not fit. */
  public boolean evicts() {
    return evicts;
  }

  void setEvicts(boolean evicts) {
    this.evicts = evicts;
  }

  /** Whether the map has any of this worker's own copies as behind. */
  public void setCatchingUp(boolean catchingUp) {
    this.catchingUp = catchingUp;
  }

  /** Whether it has a lease and no copy that is behind, so that no old record is still to come. */
  boolean isUpToDate() {
    return !catchingUp && leaseLeftNs() > 0;
  }

  void setEpochs(ClusterMap map) {
    Arrays.setAll(epochsInMap, shard -> map.shards().get(shard).epoch());
  }

  /** What a client with this worker's map would expect of any shard's seals. */
  long epochInMap(int shard) {
    return epochsInMap[shard];
  }

  long leaseEndNs() {
    return leaseEndNs.getAsLong();
  }

  boolean isBefore(long endNs) {
    return endNs == FOR_EVER || clockNs.getAsLong() < endNs;
  }

  void open(int shard, long epoch) {
    epochs[shard] = epoch;
  }

  void close(int shard) {
    epochs[shard] = NOT_SERVED;
  }

  boolean isOpen(int shard) {
    return epochs[shard] != NOT_SERVED;
  }

  /** Whether the table's entries of the shard may be read, and changes to it decided, now. */
  boolean serves(int shard) {
    return isOpen(shard) && leaseLeftNs() > 0;
  }

  /** Those that this worker, of so many, {@link #serves}. Its table may hold backups too. */
  BitSet servedShards(int worker, int workers) {
    BitSet served = new BitSet(Shards.COUNT);
    boolean leased = leaseLeftNs() > 0;
    for (int shard = 0; leased && shard < Shards.COUNT; shard++) {
      if (isOpen(shard) && WorkerState.ownerOf(shard, workers) == worker) {
        served.set(shard);
      }
    }
    return served;
  }

  long leaseLeftNs() {
    long endNs = leaseEndNs.getAsLong();
    return endNs == FOR_EVER ? FOR_EVER : Math.max(0, endNs - clockNs.getAsLong());
  }

  /** Of a shard that is open. */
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
