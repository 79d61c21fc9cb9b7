package io.batonkv.server.store;

import io.batonkv.client.internal.region.Item;
import io.batonkv.client.internal.wire.Shards;
import io.batonkv.server.log.Change;
import io.batonkv.server.table.Table;

/** All of one worker's state that outlives a restart. One thread at a time may use it. */
public final class Contents implements AutoCloseable {
  private final Table table;
  private final Results results = new Results(Results.WRITERS_PER_GENERATION);
  private final long[] epochs = new long[Shards.COUNT];
  private final long[] indexes = new long[Shards.COUNT];
  private long lastVersion;

  public Contents(Table table) {
    this.table = table;
  }

  /** The index of the worker, of so many, that owns a shard. */
  public static int ownerOf(int shard, int workers) {
    return shard % workers;
  }

  public Table table() {
    return table;
  }

  public Results results() {
    return results;
  }

  /** Of the last change to the shard that was appended to the log. */
  public long epoch(int shard) {
    return epochs[shard];
  }

  /** Counts the shard's changes, from one. */
  public long index(int shard) {
    return indexes[shard];
  }

  public void setLast(int shard, long epoch, long index) {
    epochs[shard] = epoch;
    indexes[shard] = index;
  }

  /** No entry has, or had, a higher one. */
  public long lastVersion() {
    return lastVersion;
  }

  public void issueVersionsAbove(long version) {
    lastVersion = Math.max(lastVersion, version);
  }

  /** Selects the item's key in the table, and returns whether it is there. */
  public boolean find(Item key) {
    return table.find(key.keyBuffer(), key.keyOffset(), key.keyLength());
  }

  /** Returns whether the key had an entry. */
  public boolean put(Item entry) {
    boolean existed = find(entry);
    table.put(
        entry.version(),
        entry.expiresAtMs(),
        entry.valueBuffer(),
        entry.valueOffset(),
        entry.valueLength());
    return existed;
  }

  /** Returns whether the key had an entry. */
  public boolean apply(Change change) {
    if (!change.isDelete()) {
      return put(change.item());
    }
    boolean existed = find(change.item());
    table.remove();
    return existed;
  }

  @Override
  public void close() {
    table.close();
  }

  long nextVersion() {
    return ++lastVersion;
  }
}
