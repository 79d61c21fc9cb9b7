package io.batonkv.server.engine;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.protocol.region.ShardLayout;
import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Limits;
import io.batonkv.server.table.Table;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.function.IntPredicate;
import java.util.function.LongPredicate;
import java.util.function.LongSupplier;

/**
 * The least used eighth of a random sample of a table's keys. Expired entries come first, and of
 * two that are used equally, the one that was written earlier.
 */
final class LeastUsedKeys {
  private static final int SAMPLE = 64;
  private static final int MAX_CHOSEN = SAMPLE / 8;
  private static final int EXPIRED = -1;

  /** Neighbours in a shard share buckets, and so cache misses. */
  private static final int KEYS_PER_SHARD = 16;

  private static final class Candidate {
    final ByteBuffer key = ByteBuffer.allocate(Limits.MAX_KEY_BYTES).order(LITTLE_ENDIAN);
    int keyLength;
    long keyHash;
    int uses;
    long version;

    boolean goesAfter(int otherUses, long otherVersion) {
      return uses != otherUses ? uses > otherUses : version > otherVersion;
    }
  }

  private final Table table;
  private final UsageSketch usage;
  private final LongSupplier clockMs;
  private final IntPredicate isWritable;
  private final LongPredicate isFree;
  private final SplittableRandom random = new SplittableRandom(0);
  private final Table.Visitor consider = this::consider;
  private final Item key = new Item();

  /** The least used first. */
  private final Candidate[] candidates = new Candidate[MAX_CHOSEN];

  private int count;
  private int seen;
  private int turn;
  private long nowMs;

  /** It chooses only in shards that are writable, and only keys, by hash, that are free. */
  LeastUsedKeys(
      Table table,
      UsageSketch usage,
      LongSupplier clockMs,
      IntPredicate isWritable,
      LongPredicate isFree) {
    this.table = table;
    this.usage = usage;
    this.clockMs = clockMs;
    this.isWritable = isWritable;
    this.isFree = isFree;
    Arrays.setAll(candidates, i -> new Candidate());
  }

  /** Chooses afresh among these shards, which have so many entries. Returns how many it chose. */
  int choose(int[] shards, long entries) {
    count = 0;
    seen = 0;
    nowMs = clockMs.getAsLong();
    // Every shard shows the same part of itself, so that a larger one loses more.
    long parts = Long.highestOneBit(entries / shards.length / KEYS_PER_SHARD | 1);
    long width = ShardLayout.POSITIONS / parts;
    for (int i = 0; i < shards.length && seen < SAMPLE; i++) {
      turn = (turn + 1) % shards.length;
      int shard = shards[turn];
      if (isWritable.test(shard)) {
        long from = random.nextLong(parts) * width;
        table.forEach(shard, from, from + width, consider);
      }
    }
    return Math.min(count, (seen + 7) / 8);
  }

  long keyHash(int chosen) {
    return candidates[chosen].keyHash;
  }

  /** Valid until the next call. */
  Item key(int chosen) {
    return key.key(candidates[chosen].key, 0, candidates[chosen].keyLength);
  }

  private void consider(long keyHash, Item entry, long expiresAtMs) {
    seen++;
    int uses = expiresAtMs != 0 && expiresAtMs <= nowMs ? EXPIRED : usage.count(keyHash);
    long version = entry.version();
    if ((count == MAX_CHOSEN && !candidates[count - 1].goesAfter(uses, version))
        || !isFree.test(keyHash)) {
      return;
    }
    count = Math.min(count + 1, MAX_CHOSEN);
    int at = count - 1;
    Candidate added = candidates[at];
    for (; at > 0 && candidates[at - 1].goesAfter(uses, version); at--) {
      candidates[at] = candidates[at - 1];
    }
    candidates[at] = added;
    entry.copyKey(added.key, 0);
    added.keyLength = entry.keyLength();
    added.keyHash = keyHash;
    added.uses = uses;
    added.version = version;
  }
}
