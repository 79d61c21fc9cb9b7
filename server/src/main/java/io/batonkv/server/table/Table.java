package io.batonkv.server.table;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.region.Bucket;
import io.batonkv.protocol.region.RegionLayout;
import io.batonkv.protocol.region.RegionRecord;
import io.batonkv.protocol.region.Seal;
import io.batonkv.protocol.region.ShardLayout;
import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.transport.link.RegionMemory;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Objects;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLong;
import org.agrona.collections.LongArrayList;
import org.jspecify.annotations.Nullable;

/**
 * One worker's entries. Each has one home: its bucket, a record that its bucket points to, or the
 * {@link ColdStore}. The first two are in the region, so a PUT changes what clients READ, and
 * nothing else.
 *
 * <p>A client may READ between any two stores. So a bucket is unsealed before anything about its
 * keys changes, and sealed again once it tells the whole truth, and a record's seal is broken
 * before its key has a newer value anywhere.
 *
 * <p>Buffers may be heap or direct, and keys' must be little-endian. Access to them is absolute.
 * Expiry is only a stored number: the table reads no clock.
 */
public final class Table implements AutoCloseable {
  /** The most keys for one {@link #prefetch}. */
  public static final int MAX_PREFETCH = 32;

  private static final int CACHE_LINE_BYTES = 64;

  /** No map gives a shard this epoch, so no client verifies what is sealed in it. */
  private static final long CLOSED = -1;

  /** Is added to the mask of a locked key's record, which a client may READ without its bucket. */
  private static final long LOCKED = 0x5555_5555_5555_5555L;

  /** Sees the keys of a range. It must not use the table. */
  public interface Visitor {
    /** The item is valid during the call, and has a version but no value. */
    void onKey(long keyHash, Item key, long expiresAtMs);
  }

  final ColdStore cold = new ColdStore();
  final RecordAllocator records;
  final ExpiryHints hints = new ExpiryHints();

  /** The selected bucket, on which the package's methods below act. */
  final Bucket bucket = new Bucket();

  private final Region region;
  private final RegionMemory memory;
  private final RegionLayout layout;
  private final ShardState[] shards = new ShardState[Shards.COUNT];
  private final Promoter promoter;
  private final Resizer resizer;
  private final AtomicLong size = new AtomicLong();
  private final Item found = new Item();
  private final Item other = new Item();
  private final Item touched = new Item();
  private final ByteBuffer touchedValue = ByteBuffer.allocate(Bucket.MAX_INLINE_BYTES);
  private final long[] prefetched = new long[MAX_PREFETCH];

  private ShardState shard;
  private long bucketPlace;
  private long bucketSeed;
  private boolean foundCold;
  private long bytes;
  private long keyBytes;
  private @Nullable KeyTree order;

  /** Java has no prefetch, and drops a load whose result goes nowhere. */
  @SuppressWarnings("UnusedVariable")
  private long sink;

  /** An empty table for one of the region's workers, with its shards open in the first epoch. */
  public Table(Region region, int worker) {
    this.region = region;
    memory = region.memory();
    layout = region.layout();
    records = new RecordAllocator(region);
    Arrays.setAll(shards, i -> new ShardState(layout.of(i), layout.mask(ClusterMap.FIRST_VERSION)));
    shard = shards[0];
    promoter = new Promoter(this, region);
    resizer = new Resizer(this, region, promoter);
    for (int i = worker; i < Shards.COUNT; i += region.workers()) {
      for (long at = 0; at < ShardLayout.POSITIONS; at = shards[i].endOfBucket(at)) {
        select(shards[i], at);
        seal();
      }
    }
  }

  /** Gives an empty shard its buckets at once, so that it need not grow while it is filled. */
  public void presize(int shardNumber, BucketArray buckets) {
    resizer.presize(shards[shardNumber], buckets);
  }

  /** Says that the keys with these hashes are about to be used, so that their misses overlap. */
  public void prefetch(long[] keyHashes, int count) {
    long sum = 0;
    for (int i = 0; i < count; i++) {
      long position = ShardLayout.positionOf(keyHashes[i]);
      prefetched[i] = shards[Shards.of(keyHashes[i])].layoutAt(position).placeOf(position);
    }
    for (int i = 0; i < count; i++) {
      ByteBuffer piece = memory.pieceAt(prefetched[i]);
      int at = RegionMemory.withinPiece(prefetched[i]);
      sum += piece.get(at) + piece.get(at + CACHE_LINE_BYTES);
    }
    // The headers have come by now, and say how many more lines are in use.
    for (int i = 0; i < count; i++) {
      ByteBuffer piece = memory.pieceAt(prefetched[i]);
      int at = RegionMemory.withinPiece(prefetched[i]);
      for (int last = Bucket.endOf(piece, at) - 1;
          last > at + CACHE_LINE_BYTES;
          last -= CACHE_LINE_BYTES) {
        sum += piece.get(last);
      }
    }
    sink = sum;
  }

  /** Whether a key has an entry. If so, the five methods below describe it until the next call. */
  public boolean find(long keyHash, Item key) {
    return findAt(search(keyHash, key), keyHash, key);
  }

  private boolean findAt(int slot, long keyHash, Item key) {
    foundCold = slot == Bucket.NO_SLOT;
    return !foundCold || (!bucket.isComplete() && cold.find(keyHash, key));
  }

  public long version() {
    return foundCold ? cold.version() : found.version();
  }

  /** Zero means never. */
  public long expiresAtMs() {
    return foundCold ? cold.expiresAtMs() : found.expiresAtMs();
  }

  public int valueLength() {
    return foundCold ? cold.valueLength() : found.valueLength();
  }

  public void copyValue(ByteBuffer to, int offset) {
    copyValue(0, valueLength(), to, offset);
  }

  public void copyValue(int from, int length, ByteBuffer to, int offset) {
    Objects.checkFromIndexSize(from, length, valueLength());
    if (foundCold) {
      cold.copyValue(from, length, to, offset);
    } else {
      to.put(offset, found.valueBuffer(), found.valueOffset() + from, length);
    }
  }

  /** A client has asked for the entry just found. If that is cold, it may move to the region. */
  public void onRead(long keyHash, Item key) {
    if (foundCold) {
      promoter.onRead(keyHash, key);
    }
  }

  /** Inserts an entry, or replaces its key's. */
  public void put(long keyHash, Item entry) {
    if (entry.expiresAtMs() > 0) {
      hints.lower(keyHash, entry.expiresAtMs());
    }
    int slot = search(keyHash, entry);
    if (slot != Bucket.NO_SLOT && hasShapeOfFound(entry)) {
      overwrite(slot, entry);
      return;
    }
    bucket.unseal();
    boolean wasCold = forget(slot, keyHash, entry);
    count(entry.keyLength(), entry.valueLength(), entry.expiresAtMs(), 1);
    if (!tryAdd(ShardLayout.positionOf(keyHash), entry)) {
      cold.put(keyHash, entry);
      bucket.setComplete(false);
    } else if (wasCold) {
      removeCold(keyHash, entry);
    }
    seal();
    resizer.onChange(shard);
    if (order != null && slot == Bucket.NO_SLOT && !wasCold) {
      order.add(entry);
    }
  }

  /** Gives an entry the item's expiry, if it has the item's version. */
  public void touch(long keyHash, Item item) {
    int slot = search(keyHash, item);
    if (!findAt(slot, keyHash, item) || version() != item.version()) {
      return;
    }
    if (!foundCold && !bucket.isPointer(slot)) {
      // An inline slot has room for an expiry only if it has one.
      copyValue(touchedValue, 0);
      touched.key(item.keyBuffer(), item.keyOffset(), item.keyLength());
      put(
          keyHash,
          touched.value(touchedValue, 0, valueLength()).stamp(item.version(), item.expiresAtMs()));
      return;
    }
    count(item.keyLength(), valueLength(), expiresAtMs(), -1);
    count(item.keyLength(), valueLength(), item.expiresAtMs(), 1);
    if (item.expiresAtMs() > 0) {
      hints.lower(keyHash, item.expiresAtMs());
    }
    if (foundCold) {
      cold.setExpiry(item.expiresAtMs());
    } else {
      long place = bucket.recordPlace(slot);
      RegionRecord.putExpiry(
          memory.pieceAt(place),
          RegionMemory.withinPiece(place),
          item.expiresAtMs(),
          layout.recordSeed(place),
          maskOf(item));
    }
  }

  /** Removes a key's entry, if it has one. */
  public void remove(long keyHash, Item key) {
    int slot = search(keyHash, key);
    bucket.unseal();
    bucket.countRemoval();
    if (forget(slot, keyHash, key)) {
      removeCold(keyHash, key);
    } else {
      inlineDisplaced();
    }
    seal();
    resizer.onChange(shard);
    if (order != null) {
      order.remove(key);
    }
  }

  /**
   * Returns an empty tree, to which from now on it adds each new key, and from which it removes
   * each that goes. The caller adds those that are here already.
   */
  public KeyTree keepOrder() {
    assert order == null;
    order = new KeyTree();
    return order;
  }

  public boolean keepsOrder() {
    return order != null;
  }

  /** The {@linkplain Bucket#absence stamp} that a READ would give for a key that is absent. */
  public long absence(long keyHash) {
    select(shards[Shards.of(keyHash)], ShardLayout.positionOf(keyHash));
    return bucket.absence(bucketSeed, shard.mask);
  }

  /**
   * From its return no READ tells anything of the key, present or not, whatever is done to it,
   * until it is unlocked as often.
   */
  public void lock(long keyHash) {
    LongArrayList locked = shards[Shards.of(keyHash)].locked;
    boolean first = !locked.containsLong(ShardLayout.positionOf(keyHash));
    locked.addLong(ShardLayout.positionOf(keyHash));
    if (first) {
      toggleLock(keyHash);
    }
  }

  public void unlock(long keyHash) {
    LongArrayList locked = shards[Shards.of(keyHash)].locked;
    locked.fastUnorderedRemoveLong(ShardLayout.positionOf(keyHash));
    if (!locked.containsLong(ShardLayout.positionOf(keyHash))) {
      toggleLock(keyHash);
    }
  }

  /** Lets clients READ a shard, if their maps give it this epoch. */
  public void open(int shardNumber, long epoch) {
    ShardState state = shards[shardNumber];
    long difference = state.mask ^ layout.mask(epoch);
    state.mask ^= difference;
    for (long at = 0; difference != 0 && at < ShardLayout.POSITIONS; at = state.endOfBucket(at)) {
      remask(select(state, at), difference);
      for (int slot = bucket.first(); slot != Bucket.NO_SLOT; slot = bucket.next(slot)) {
        if (bucket.isPointer(slot)) {
          remask(bucket.recordPlace(slot), difference);
        }
      }
    }
    // Orders the new seals ahead of whatever tells another node that this one has stopped serving.
    VarHandle.storeStoreFence();
  }

  /** From its return no READ finds the shard, whatever lease its client holds. */
  public void close(int shardNumber) {
    open(shardNumber, CLOSED);
  }

  /** Visits a shard's keys whose positions are at least {@code from} and below {@code to}. */
  public void forEach(int shardNumber, long from, long to, Visitor visitor) {
    ShardState state = shards[shardNumber];
    for (long at = from; state.load.entries > 0 && at < to; at = state.endOfBucket(at)) {
      select(state, at);
      for (int slot = bucket.first(); slot != Bucket.NO_SLOT; slot = bucket.next(slot)) {
        long keyHash = read(bucket, slot, other).keyHash();
        long position = ShardLayout.positionOf(keyHash);
        if (from <= position && position < to) {
          visitor.onKey(keyHash, other, other.expiresAtMs());
        }
      }
    }
    if (hasCold(shardNumber, from, to)) {
      cold.forEach(
          ShardLayout.firstHashAt(shardNumber, from),
          ShardLayout.firstHashAt(shardNumber, to) - 1,
          (key, valueLength, expiresAtMs) -> visitor.onKey(key.keyHash(), key, expiresAtMs));
    }
  }

  /** Starts a walk over all entries. */
  public TableWalk walk() {
    return TableWalk.overAll(this);
  }

  /** Starts a walk over the entries with {@code 0 < expiresAtMs <= nowMs}. It removes none. */
  public TableWalk walkExpired(long nowMs) {
    return TableWalk.overExpired(this, nowMs);
  }

  /**
   * A time before which no entry expires, or {@link Long#MAX_VALUE}. An expiry that is removed or
   * overwritten still counts until a {@link #walkExpired} for that time or later has passed its
   * key.
   */
  public long earliestExpiryMs() {
    return hints.earliestMs();
  }

  /** Goes on with any resizing. Returns whether it did something. */
  public boolean poll() {
    return resizer.poll();
  }

  /** The number of entries. Any thread may ask. */
  public long size() {
    return size.getOpaque();
  }

  /** How many of them are of one shard. */
  public long size(int shardNumber) {
    return shards[shardNumber].load.entries;
  }

  /** How many of them are not in the region. Any thread may ask, and gets a recent count. */
  public long coldSize() {
    return cold.size();
  }

  /** The sum of the lengths of all keys and values. */
  public long bytes() {
    return bytes;
  }

  /** The same for one shard. */
  public long bytes(int shardNumber) {
    return shards[shardNumber].load.bytes;
  }

  /** The sum of the lengths of all keys. Any thread may ask, and gets a recent sum. */
  public long keyBytes() {
    return keyBytes;
  }

  /** How many entries have left the region to make room for others. Any thread may ask. */
  public long evictions() {
    return promoter.evictions();
  }

  public Region region() {
    return region;
  }

  /**
   * Loads Chronicle there, for the whole process, so that no worker stalls on its first cold entry.
   */
  public void prepareOn(Executor background) {
    cold.prepareOn(background);
  }

  /** Frees the cold entries and the tree of keys. The region's memory is its owner's to close. */
  @Override
  public void close() {
    cold.close();
    if (order != null) {
      order.close();
      order = null;
    }
  }

  /** Selects the bucket for a position, and returns its place. */
  long select(ShardState state, long position) {
    shard = state;
    ShardLayout buckets = state.layoutAt(position);
    long place = buckets.placeOf(position);
    bucketPlace = place;
    bucketSeed = buckets.seed(place);
    bucket.wrap(memory.pieceAt(place), RegionMemory.withinPiece(place), buckets.bucketBytes());
    return place;
  }

  /**
   * Selects a key's bucket. Returns the key's slot there, at whose entry it points {@code found}.
   */
  int search(long keyHash, Item key) {
    long position = ShardLayout.positionOf(keyHash);
    select(shards[Shards.of(keyHash)], position);
    for (int slot = bucket.first(); slot != Bucket.NO_SLOT; slot = bucket.next(slot)) {
      if (bucket.matches(slot, position, key)) {
        read(bucket, slot, found);
        if (!bucket.isPointer(slot) || found.hasKeyOf(key)) {
          return slot;
        }
      }
    }
    return Bucket.NO_SLOT;
  }

  void seal() {
    bucket.setLocked(shard.hasLockAt(bucketPlace));
    bucket.seal(bucketSeed, shard.mask);
  }

  /** Points the item at the entry of any bucket's slot. */
  Item read(Bucket from, int slot, Item item) {
    return from.isPointer(slot) ? readRecord(from.recordPlace(slot), item) : from.read(slot, item);
  }

  Item readRecord(long place, Item item) {
    return RegionRecord.read(memory.pieceAt(place), RegionMemory.withinPiece(place), item);
  }

  /** Adds an entry to the unsealed bucket. Returns false if it must be cold instead. */
  boolean tryAdd(long position, Item entry) {
    if (fitsInline(entry)) {
      bucket.addInline(entry);
      shard.load.inlineSlots++;
      return true;
    }
    int recordBytes = RegionRecord.sizeFor(entry);
    long place =
        recordBytes <= records.maxRecordBytes() && makeRoomForPointer()
            ? newRecord(entry)
            : Region.NO_PLACE;
    if (place != Region.NO_PLACE) {
      bucket.addPointer(position, place, recordBytes);
      shard.load.pointers++;
    }
    return place != Region.NO_PLACE;
  }

  boolean fitsInline(Item entry) {
    return Bucket.inlineBytes(entry) <= Math.min(region.inlineBytes, bucket.freeBytes());
  }

  /** Whether a pointer's record is small enough to be that of a displaced entry. */
  boolean mayBeDisplaced(Bucket from, int pointer) {
    return from.recordBytes(pointer) <= RegionRecord.sizeFor(0, region.inlineBytes);
  }

  /**
   * Moves inline entries out to records, if need be, until the unsealed bucket can take a pointer.
   */
  boolean makeRoomForPointer() {
    int slot = bucket.first();
    while (bucket.freeBytes() < Bucket.POINTER_BYTES) {
      while (slot != Bucket.NO_SLOT && bucket.sizeOf(slot) <= Bucket.POINTER_BYTES) {
        slot = bucket.next(slot);
      }
      long place = slot == Bucket.NO_SLOT ? Region.NO_PLACE : newRecord(bucket.read(slot, other));
      if (place == Region.NO_PLACE) {
        shard.load.refusals++;
        return false;
      }
      long position = ShardLayout.positionOf(other.keyHash());
      unlink(slot);
      bucket.addPointer(position, place, RegionRecord.sizeFor(other));
      shard.load.pointers++;
    }
    return true;
  }

  /** Takes a slot out of the unsealed bucket, and frees its record. */
  void unlink(int slot) {
    release(bucket, slot);
    bucket.remove(slot);
  }

  /** Stops counting a slot of the selected shard, and frees its record. */
  void release(Bucket from, int slot) {
    if (from.isPointer(slot)) {
      long place = from.recordPlace(slot);
      Seal.breakAt(memory.pieceAt(place), RegionMemory.withinPiece(place));
      records.free(place, from.recordBytes(slot));
      shard.load.pointers--;
    } else {
      shard.load.inlineSlots--;
    }
  }

  /** Takes a key of the unsealed bucket out of the cold store. */
  void removeCold(long keyHash, Item key) {
    cold.remove(keyHash, key);
    markComplete(ShardLayout.positionOf(keyHash));
  }

  /** Has the unsealed bucket, which has this position, say whether any of its keys are cold. */
  void markComplete(long position) {
    ShardLayout buckets = shard.layoutAt(position);
    bucket.setComplete(
        cold.size() == 0
            || !hasCold(
                buckets.shard(), buckets.startOfBucket(position), buckets.endOfBucket(position)));
  }

  private boolean hasCold(int shardNumber, long from, long to) {
    return cold.hasAny(
        ShardLayout.firstHashAt(shardNumber, from), ShardLayout.firstHashAt(shardNumber, to) - 1);
  }

  private boolean hasShapeOfFound(Item entry) {
    return entry.valueLength() == found.valueLength()
        && (entry.expiresAtMs() == 0) == (found.expiresAtMs() == 0);
  }

  /** A record stays in its place, so clients that remember the place still need only one READ. */
  private void overwrite(int slot, Item entry) {
    if (bucket.isPointer(slot)) {
      putRecord(bucket.recordPlace(slot), entry);
    } else {
      bucket.unseal();
      bucket.overwrite(slot, entry);
      seal();
    }
  }

  /**
   * Stops counting the entry that {@link #search} looked for, if there is one, and unlinks it if it
   * is in the region. Returns whether it is cold instead, and so still in the cold store.
   */
  private boolean forget(int slot, long keyHash, Item key) {
    if (slot != Bucket.NO_SLOT) {
      count(key.keyLength(), found.valueLength(), found.expiresAtMs(), -1);
      unlink(slot);
      return false;
    }
    boolean isCold = !bucket.isComplete() && cold.find(keyHash, key);
    if (isCold) {
      count(key.keyLength(), cold.valueLength(), cold.expiresAtMs(), -1);
    }
    return isCold;
  }

  /** Gives the room that a removal has left in the unsealed bucket to a displaced entry. */
  private void inlineDisplaced() {
    for (int slot = bucket.first(); slot != Bucket.NO_SLOT; slot = bucket.next(slot)) {
      if (bucket.isPointer(slot)
          && mayBeDisplaced(bucket, slot)
          && fitsInline(read(bucket, slot, other))) {
        bucket.addInline(other);
        shard.load.inlineSlots++;
        unlink(slot);
        return;
      }
    }
  }

  private void count(int keyLength, int valueLength, long expiresAtMs, int sign) {
    int inlineBytes = Bucket.inlineBytes(keyLength, valueLength, expiresAtMs);
    if (inlineBytes <= region.inlineBytes) {
      shard.load.countSmall(inlineBytes, sign);
    } else if (RegionRecord.sizeFor(keyLength, valueLength) <= records.maxRecordBytes()) {
      shard.load.countRecord(sign);
    }
    shard.load.entries += sign;
    shard.load.bytes += (long) sign * (keyLength + valueLength);
    bytes += (long) sign * (keyLength + valueLength);
    keyBytes += (long) sign * keyLength;
    // There is one writer, and readers want only a recent count, so nothing needs ordering.
    size.setOpaque(size.getPlain() + sign);
  }

  private long newRecord(Item entry) {
    long place = records.allocate(RegionRecord.sizeFor(entry));
    if (place != Region.NO_PLACE) {
      putRecord(place, entry);
    }
    return place;
  }

  private void putRecord(long place, Item entry) {
    RegionRecord.put(
        memory.pieceAt(place),
        RegionMemory.withinPiece(place),
        entry,
        layout.recordSeed(place),
        maskOf(entry));
  }

  /** For the record of a key of the selected shard. */
  private long maskOf(Item key) {
    return !shard.locked.isEmpty()
            && shard.locked.containsLong(ShardLayout.positionOf(key.keyHash()))
        ? shard.mask ^ LOCKED
        : shard.mask;
  }

  private void toggleLock(long keyHash) {
    long position = ShardLayout.positionOf(keyHash);
    select(shards[Shards.of(keyHash)], position);
    bucket.unseal();
    for (int slot = bucket.first(); slot != Bucket.NO_SLOT; slot = bucket.next(slot)) {
      if (bucket.isPointer(slot) && bucket.position(slot) == position) {
        remask(bucket.recordPlace(slot), LOCKED);
      }
    }
    seal();
  }

  private void remask(long place, long difference) {
    Seal.remask(memory.pieceAt(place), RegionMemory.withinPiece(place), difference);
  }
}
