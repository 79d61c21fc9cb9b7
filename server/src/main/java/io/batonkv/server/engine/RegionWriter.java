package io.batonkv.server.engine;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.region.Bucket;
import io.batonkv.protocol.region.Item;
import io.batonkv.protocol.region.RegionLayout;
import io.batonkv.protocol.region.RegionRecord;
import io.batonkv.protocol.region.Seal;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.transport.link.RegionMemory;
import java.nio.ByteBuffer;

/**
 * Keeps one worker's part of the region in step with its table. It starts as the region of an empty
 * table, and must be told of every change after the table has it and before anyone else hears of
 * it.
 *
 * <p>A reader may look between any two stores, so whatever is sealed is true at every step: a key
 * that is in the table is in its bucket or counted there as uncached, and an old value's seal is
 * broken before a new one's is made.
 */
public final class RegionWriter {
  private static final long CLOSED = 0;
  private static final int CACHE_LINE_BYTES = 64;

  private final Region region;
  private final RegionMemory memory;
  private final RecordRing records;
  private final Runnable onEviction;
  private final Bucket bucket = new Bucket();
  private final Item stored = new Item();
  private final Item demoted = new Item();
  private final ByteBuffer demotedBytes = ByteBuffer.allocate(Bucket.BYTES).order(LITTLE_ENDIAN);

  /** By shard: what seeds its seals. While it is {@link #CLOSED}, its buckets only count keys. */
  private final long[] epochs = new long[Shards.COUNT];

  /** By shard: whether its buckets may do more than count keys. */
  private final boolean[] caching = new boolean[Shards.COUNT];

  private long bucketPlace;
  private long bucketEpoch;

  /** Java has no prefetch, and drops a load whose result goes nowhere. */
  @SuppressWarnings("UnusedVariable")
  private long sink;

  /** Takes the shards whose number is {@code worker} modulo {@code workers}. */
  public RegionWriter(Region region, int worker, int workers, Runnable onEviction) {
    this.region = region;
    this.onEviction = onEviction;
    memory = region.memory();
    RegionLayout layout = region.layout();
    for (int shard = worker; shard < Shards.COUNT; shard += workers) {
      open(shard, ClusterMap.FIRST_VERSION);
    }
    long share = ((memory.size() - layout.recordsStart()) / workers) & -RegionRecord.ALIGNMENT;
    long start = layout.recordsStart() + worker * share;
    records = new RecordRing(memory, start, start + share, this::evictRecord);
  }

  /** Seals the buckets of a shard that is closed. */
  public void open(int shard, long epoch) {
    epochs[shard] = epoch;
    forEachBucket(shard, this::seal);
  }

  /** Breaks every seal of a shard, so that no READ finds it, whatever lease its client holds. */
  public void close(int shard) {
    epochs[shard] = CLOSED;
    uncacheAll(shard);
  }

  /** Brings the buckets of these keys into the cache, with their misses overlapping. */
  public void prefetch(long[] keyHashes, int count) {
    if (region.isDormant()) {
      return;
    }
    long sum = 0;
    for (int i = 0; i < count; i++) {
      long place = region.layout().bucketOf(keyHashes[i]);
      ByteBuffer piece = memory.pieceAt(place);
      int at = RegionMemory.withinPiece(place);
      sum += piece.get(at) + piece.get(at + CACHE_LINE_BYTES);
    }
    sink = sum;
  }

  /** The table has a new value for a key, which it did or did not have before. */
  public void put(long keyHash, Item item, boolean existed) {
    if (region.isDormant()) {
      if (caching[Shards.of(keyHash)]) {
        uncacheAll(Shards.of(keyHash));
      }
      if (!existed) {
        addUncached(keyHash);
      }
      return;
    }
    int slot = find(keyHash, item);
    if (slot != Bucket.NO_SLOT
        && bucket.isPointer(slot)
        && bucket.recordBytes(slot) == recordBytes(item)) {
      // In place, so that clients who remember the place still need only one READ.
      putRecord(bucket.recordPlace(slot), item);
      return;
    }
    bucket.unseal();
    if (slot != Bucket.NO_SLOT) {
      uncache(slot);
    } else if (!existed) {
      bucket.addUncached(1);
    }
    if (bucketEpoch != CLOSED) {
      cache(keyHash, item);
    }
  }

  /** The table has a key that the region has not heard of, and is not to cache. */
  public void addUncached(long keyHash) {
    select(keyHash);
    bucket.addUncached(1);
    seal();
  }

  /** The table no longer has a key that it had. */
  public void remove(long keyHash, Item key) {
    int slot = find(keyHash, key);
    bucket.unseal();
    if (slot != Bucket.NO_SLOT) {
      uncache(slot);
    }
    bucket.addUncached(-1);
    seal();
  }

  /** A client had to ask for an item of the table. Caches it if it is not, and can be. */
  public void admit(long keyHash, Item item) {
    if (region.isDormant()) {
      return;
    }
    select(keyHash);
    if (!bucket.isComplete()
        && recordBytes(item) <= records.maxRecordBytes()
        && find(keyHash, item) == Bucket.NO_SLOT) {
      bucket.unseal();
      cache(keyHash, item);
    }
  }

  /** Caches an item that the selected, unsealed bucket counts as uncached, and seals the bucket. */
  private void cache(long keyHash, Item item) {
    caching[Shards.of(keyHash)] = true;
    if (Bucket.inlineBytes(item) <= Math.min(bucket.freeBytes(), region.inlineBytes())) {
      bucket.addInline(item);
      bucket.addUncached(-1);
      seal();
      return;
    }
    seal();
    if (recordBytes(item) <= records.maxRecordBytes()) {
      while (bucket.freeBytes() < Bucket.POINTER_BYTES) {
        makeRoom();
      }
      link(keyHash, item);
    }
  }

  /**
   * Moves the oldest inline item out to a record, or if that would free nothing, evicts the oldest.
   */
  private void makeRoom() {
    int slot = bucket.first();
    while (slot != Bucket.NO_SLOT && bucket.sizeOf(slot) <= Bucket.POINTER_BYTES) {
      slot = bucket.next(slot);
    }
    if (slot == Bucket.NO_SLOT) {
      evict(bucket.first());
      return;
    }
    bucket.read(slot, stored).copyKeyAndValue(demotedBytes, 0);
    demoted
        .key(demotedBytes, 0, stored.keyLength())
        .value(demotedBytes, stored.keyLength(), stored.valueLength())
        .stamp(stored.version(), stored.expiresAtMs());
    bucket.unseal();
    uncache(slot);
    seal();
    link(demoted.keyHash(), demoted);
  }

  /**
   * Gives an uncached item a record. The selected bucket is its own, sealed, with room for a
   * pointer.
   */
  private void link(long keyHash, Item item) {
    // Evicts from any bucket, this one too, which is why this one must be true and sealed by now.
    long place = records.allocate(recordBytes(item));
    select(keyHash);
    putRecord(place, item);
    bucket.unseal();
    bucket.addPointer(keyHash, place, recordBytes(item));
    bucket.addUncached(-1);
    seal();
  }

  private void uncacheAll(int shard) {
    caching[shard] = false;
    forEachBucket(
        shard,
        () -> {
          bucket.unseal();
          while (bucket.first() != Bucket.NO_SLOT) {
            uncache(bucket.first());
          }
          seal();
        });
  }

  private void evictRecord(long place) {
    select(readRecord(place).keyHash());
    int slot = bucket.first();
    while (!bucket.isPointer(slot) || bucket.recordPlace(slot) != place) {
      slot = bucket.next(slot);
    }
    evict(slot);
  }

  private void evict(int slot) {
    bucket.unseal();
    uncache(slot);
    seal();
    onEviction.run();
  }

  /** Takes a slot out of the unsealed bucket, and makes its record stop verifying. */
  private void uncache(int slot) {
    if (bucket.isPointer(slot)) {
      long place = bucket.recordPlace(slot);
      Seal.breakAt(memory.pieceAt(place), RegionMemory.withinPiece(place));
    }
    bucket.remove(slot);
    bucket.addUncached(1);
  }

  /** Selects the key's bucket, and returns its slot there. */
  private int find(long keyHash, Item key) {
    select(keyHash);
    for (int slot = bucket.first(); slot != Bucket.NO_SLOT; slot = bucket.next(slot)) {
      if (bucket.matches(slot, keyHash, key)
          && (!bucket.isPointer(slot) || readRecord(bucket.recordPlace(slot)).hasKeyOf(key))) {
        return slot;
      }
    }
    return Bucket.NO_SLOT;
  }

  private void forEachBucket(int shard, Runnable action) {
    long end = region.layout().firstBucketOf(shard + 1);
    for (long place = region.layout().firstBucketOf(shard); place < end; place += Bucket.BYTES) {
      select(shard, place);
      action.run();
    }
  }

  private void select(long keyHash) {
    select(Shards.of(keyHash), region.layout().bucketOf(keyHash));
  }

  private void select(int shard, long place) {
    bucketEpoch = epochs[shard];
    bucketPlace = place;
    bucket.wrap(memory.pieceAt(place), RegionMemory.withinPiece(place));
  }

  private void seal() {
    if (bucketEpoch != CLOSED) {
      bucket.seal(region.layout().seed(bucketEpoch, bucketPlace));
    }
  }

  private Item readRecord(long place) {
    return RegionRecord.read(memory.pieceAt(place), RegionMemory.withinPiece(place), stored);
  }

  /** The item's bucket must be selected. */
  private void putRecord(long place, Item item) {
    RegionRecord.put(
        memory.pieceAt(place),
        RegionMemory.withinPiece(place),
        item,
        region.layout().seed(bucketEpoch, place));
  }

  private static int recordBytes(Item item) {
    return RegionRecord.sizeFor(item.keyLength(), item.valueLength());
  }
}
