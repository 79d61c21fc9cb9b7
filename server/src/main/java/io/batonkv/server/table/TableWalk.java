package io.batonkv.server.table;

import io.batonkv.protocol.region.ShardLayout;
import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Shards;
import java.util.stream.IntStream;

/**
 * A pass over a table in short steps, between which the table may change in any way.
 *
 * <p>It cuts each shard's positions into equal <i>ranges</i>, and copies each range's keys once. A
 * key never changes its position, so one that exists throughout comes exactly once, and any other
 * at most once. Range r is of shard r mod 256, so a table that is filled from a walk has all its
 * shards grow together. A walk holds nothing in the table, and may be dropped at any point.
 */
public final class TableWalk {
  public enum Step {
    /** The table has found an entry, as after {@link Table#find}. */
    ENTRY,
    /** The step went on looking for entries. There may be more. */
    PAUSE,
    END
  }

  private static final int KEYS_PER_RANGE = 64;
  private static final long ALL = 0;

  private final Table table;
  private final int ranges;

  /** The walk wants the entries that have expired by this time, or else {@link #ALL}. */
  private final long expiredByMs;

  private final KeyList keys = new KeyList();
  private final Table.Visitor gather = this::gather;
  private int nextRange;
  private int looked;
  private long earliestMs;

  private TableWalk(Table table, int ranges, long expiredByMs) {
    this.table = table;
    this.ranges = ranges;
    this.expiredByMs = expiredByMs;
  }

  static TableWalk overAll(Table table) {
    long largest = IntStream.range(0, Shards.COUNT).mapToLong(table::size).max().orElseThrow();
    return new TableWalk(
        table, Shards.COUNT * Integer.highestOneBit((int) (largest / KEYS_PER_RANGE) | 1), ALL);
  }

  static TableWalk overExpired(Table table, long nowMs) {
    return new TableWalk(table, nowMs > 0 ? ExpiryHints.RANGES : 0, nowMs);
  }

  public Step next() {
    if (!keys.isEmpty()) {
      for (int i = 0; i < KEYS_PER_RANGE && keys.next(); i++) {
        if (table.find(keys.keyHash(), keys.key()) && wants(table.expiresAtMs())) {
          return Step.ENTRY;
        }
      }
      return Step.PAUSE;
    }
    keys.clear();
    for (looked = 0; looked < KEYS_PER_RANGE; looked++) {
      if (expiredByMs != ALL && nextRange < ranges) {
        nextRange = table.hints.nextDue(nextRange, expiredByMs);
      }
      if (nextRange == ranges) {
        return keys.isEmpty() ? Step.END : Step.PAUSE;
      }
      gatherRange(nextRange++);
    }
    return Step.PAUSE;
  }

  /** After {@link Step#ENTRY}, until the next step. The caller may give the item a value. */
  public Item key() {
    return keys.key();
  }

  public long keyHash() {
    return keys.keyHash();
  }

  private void gatherRange(int range) {
    long width = ShardLayout.POSITIONS / (ranges / Shards.COUNT);
    long from = range / Shards.COUNT * width;
    earliestMs = ExpiryHints.NEVER;
    table.forEach(range % Shards.COUNT, from, from + width, gather);
    if (expiredByMs != ALL) {
      table.hints.set(range, earliestMs);
    }
  }

  private void gather(long keyHash, Item key, long expiresAtMs) {
    looked++;
    // Expired entries count too: nothing says that the caller will remove them.
    if (expiresAtMs > 0) {
      earliestMs = Math.min(earliestMs, expiresAtMs);
    }
    if (wants(expiresAtMs)) {
      keys.add(keyHash, key);
    }
  }

  private boolean wants(long expiresAtMs) {
    return expiredByMs == ALL || (0 < expiresAtMs && expiresAtMs <= expiredByMs);
  }
}
