package io.batonkv.server.engine;

import io.batonkv.protocol.region.Item;
import io.batonkv.protocol.wire.Hash;
import io.batonkv.server.log.Change;
import java.nio.ByteBuffer;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * One worker's committed entries. Every change passes through here, to the table and then the
 * region, so the two never disagree by the time a reply leaves.
 */
final class Entries {
  private final WorkerState contents;
  private final Table table;
  private final @Nullable RegionWriter region;
  private final LongSupplier clockMs;

  /** There is no region on a node whose fabrics cannot READ. */
  Entries(WorkerState contents, @Nullable RegionWriter region, LongSupplier clockMs) {
    this.contents = contents;
    this.region = region;
    this.clockMs = clockMs;
    table = contents.table();
    if (region != null && table.size() > 0) {
      introduceTo(region);
    }
  }

  /** For reading the selected entry, and listing keys. */
  Table table() {
    return table;
  }

  long nowMs() {
    return clockMs.getAsLong();
  }

  boolean hasExpired(long expiresAtMs) {
    return expiresAtMs != 0 && expiresAtMs <= nowMs();
  }

  void prefetch(long[] keyHashes, int count) {
    // The region first, since nothing waits for its loads, and the table's second round does for
    // its first.
    if (region != null) {
      region.prefetch(keyHashes, count);
    }
    table.prefetch(keyHashes, count);
  }

  void apply(Change change, long keyHash) {
    boolean existed = contents.find(change.item());
    contents.applyToSelected(change);
    if (region == null) {
      return;
    }
    if (!change.isDelete()) {
      region.put(keyHash, change.item(), existed);
    } else if (existed) {
      region.remove(keyHash, change.item());
    }
  }

  /** Lets clients READ a shard. */
  void expose(int shard, long epoch) {
    if (region != null) {
      region.open(shard, epoch);
    }
  }

  void hide(int shard) {
    if (region != null) {
      region.close(shard);
    }
  }

  /** Copies the selected entry's value out, and lets the region have it for the next reader. */
  void read(Item key, long keyHash, ByteBuffer to, int offset) {
    table.copyValue(to, offset);
    if (region != null) {
      region.admit(
          keyHash,
          key.value(to, offset, table.valueLength()).stamp(table.version(), table.expiresAtMs()));
    }
  }

  /** The region starts out saying that every key is absent. */
  private void introduceTo(RegionWriter region) {
    TableWalk walk = table.walk();
    for (TableWalk.Step step = walk.next(); step != TableWalk.Step.END; step = walk.next()) {
      if (step == TableWalk.Step.ENTRY) {
        region.addUncached(Hash.ofKey(walk.key(), walk.keyOffset(), walk.keyLength()));
      }
    }
  }
}
