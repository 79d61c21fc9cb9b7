package io.batonkv.server.table;

import io.batonkv.protocol.region.Bucket;
import io.batonkv.protocol.region.RegionRecord;
import io.batonkv.protocol.region.ShardLayout;
import io.batonkv.protocol.wire.Item;
import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongConsumer;
import org.agrona.BitUtil;

/**
 * Moves cold entries into the region, and when that is full, others out to make room. A node never
 * hears of a one-sided READ, so it cannot know which of the region's entries are hot. It evicts the
 * oldest, and those that were hot are soon asked for and come back.
 */
final class Promoter {
  /** Only one cold read in so many evicts, so that reads of keys at random cause few moves. */
  private static final int READS_PER_EVICTION = 4;

  private final Table table;
  private final Region region;
  private final Item entry = new Item();
  private final Item victim = new Item();
  private final LongConsumer evictRecord = this::evictRecord;
  private final AtomicLong evictions = new AtomicLong();
  private ByteBuffer value = ByteBuffer.allocate(0);
  private long coldReads;

  Promoter(Table table, Region region) {
    this.table = table;
    this.region = region;
  }

  long evictions() {
    return evictions.getOpaque();
  }

  /** The cold store must have just found the key. */
  void onRead(long keyHash, Item key) {
    boolean mayEvict = ++coldReads % READS_PER_EVICTION == 0;
    if (mayEvict || !region.isFull()) {
      promote(keyHash, key, mayEvict);
    }
  }

  /** Moves a key that the cold store has just found to the region, if it can. */
  void promote(long keyHash, Item key, boolean mayEvict) {
    int recordBytes = RegionRecord.sizeFor(key.keyLength(), table.cold.valueLength());
    if (recordBytes > table.records.maxRecordBytes()) {
      return;
    }
    load(key);
    if (Bucket.inlineBytes(entry) > region.inlineBytes && !table.records.hasRoomFor(recordBytes)) {
      if (mayEvict) {
        table.records.evictFor(recordBytes, evictRecord);
      }
      if (!table.records.hasRoomFor(recordBytes)) {
        return;
      }
    }
    table.search(keyHash, key);
    table.bucket.unseal();
    boolean added = table.tryAdd(ShardLayout.positionOf(keyHash), entry);
    while (!added && mayEvict && table.bucket.first() != Bucket.NO_SLOT) {
      evict(table.bucket.first());
      added = table.tryAdd(ShardLayout.positionOf(keyHash), entry);
    }
    if (added) {
      table.removeCold(keyHash, key);
    }
    table.seal();
  }

  private void load(Item key) {
    int length = table.cold.valueLength();
    if (value.capacity() < length) {
      value = ByteBuffer.allocate(BitUtil.findNextPositivePowerOfTwo(length));
    }
    table.cold.copyValue(0, length, value, 0);
    entry
        .key(key.keyBuffer(), key.keyOffset(), key.keyLength())
        .value(value, 0, length)
        .stamp(table.cold.version(), table.cold.expiresAtMs());
  }

  private void evictRecord(long place) {
    table.readRecord(place, victim);
    int slot = table.search(victim.keyHash(), victim);
    table.bucket.unseal();
    evict(slot);
    table.seal();
  }

  /** Makes the entry of a slot in the selected, unsealed bucket cold. */
  private void evict(int slot) {
    table.cold.put(table.read(table.bucket, slot, victim).keyHash(), victim);
    table.bucket.setComplete(false);
    table.unlink(slot);
    evictions.setOpaque(evictions.getPlain() + 1);
  }
}
