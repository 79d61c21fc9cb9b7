package io.batonkv.server.table;

import io.batonkv.protocol.region.Bucket;
import io.batonkv.protocol.region.ShardLayout;
import io.batonkv.protocol.wire.Shards;
import org.agrona.BitUtil;
import org.jspecify.annotations.Nullable;

/**
 * What one shard holds, and from that, how many buckets of what size it should have.
 *
 * <p>Take 16-byte keys and 64-byte values. A slot has 90 bytes, so a bucket of 488 holds five, and
 * two pointers beside them. At a mean of four keys a bucket, a tenth of the keys are
 * <i>displaced</i>: their bucket was full, and a GET for them takes a second READ. The shard then
 * grows by a quarter. So a key takes about 150 bytes, and a GET 1.08 READs.
 */
final class ShardLoad {
  private static final double GROWTH = 1.25;
  private static final int DISPLACED_PERCENT = 10;

  /** However many keys are displaced, a shard grows only once its buckets are this full. */
  private static final double MIN_FILL = 0.6;

  /**
   * A shard with so few bytes of slots has the smallest buckets, and lets them be emptier. That
   * halves its READs' size, spares most second READs, and costs a node at most about 20 MiB.
   */
  private static final int SMALL_SHARD_BYTES = 40 << 10;

  private static final double SMALL_SHARD_FILL = 0.34;
  private static final int SMALL_SHARD_DISPLACED_PERCENT = 1;

  /** The smallest bucket has room for 20 pointers, which at this mean one in a million exceeds. */
  private static final int MAX_KEYS_PER_BUCKET = 6;

  private static final int MAX_INLINE_SLOTS = 8;
  private static final int SPARE_BYTES = Bucket.HEADER_BYTES + 2 * Bucket.POINTER_BYTES;

  /**
   * Keys that come in the order of a scan, as in a restore, crowd the first buckets while the rest
   * are empty. Such a shard doubles, up to this many times the size that its keys would need.
   */
  private static final int MAX_CROWDED_FACTOR = 32;

  private static final int CROWDED_PERCENT = 30;
  private static final int MIN_CROWDED_KEYS = 16;

  /** All of the shard's entries, in either home. */
  long entries;

  /** Of their keys and values. */
  long bytes;

  // What the shard's buckets hold.
  long inlineSlots;
  long pointers;

  /** How often, since the last resize, a bucket has had no room even for a pointer. */
  long refusals;

  // The entries that could be inline, and the others that could be in the region.
  private long smallKeys;
  private long smallBytes;
  private long recordKeys;

  /** Shards grow at different sizes, so that the node's memory grows smoothly. */
  private final double phase;

  private double minFill = SMALL_SHARD_FILL;
  private long peakSlotBytes;

  ShardLoad(int shard) {
    phase = (Integer.reverse(shard) >>> (Integer.SIZE - Shards.BITS)) / (double) Shards.COUNT;
  }

  /** Adds, or with a sign of -1 takes away, an entry that could be inline. */
  void countSmall(int inlineBytes, int sign) {
    smallKeys += sign;
    smallBytes += (long) sign * inlineBytes;
  }

  void countRecord(int sign) {
    recordKeys += sign;
  }

  /** How many entries are cold, and might not be if there were more buckets. */
  private long crowdedOut() {
    return keys() - inlineSlots - pointers;
  }

  /** Whether any entry is cold, though it is not too large for the region. */
  boolean hasColdThatFits() {
    return smallKeys + recordKeys > inlineSlots + pointers;
  }

  /** What it should be resized to, or null if the present size will do. */
  @Nullable BucketArray wanted(ShardLayout present) {
    long buckets = present.buckets();
    long bytes = buckets * present.bucketBytes();
    long displaced = Math.max(smallKeys - inlineSlots, crowdedOut());
    double needed = bytesAt(minFill, present.bucketBytes());
    peakSlotBytes = Math.max(peakSlotBytes, slotBytes());
    if (displaced > MIN_CROWDED_KEYS
        && 100 * displaced > CROWDED_PERCENT * keys()
        && MAX_CROWDED_FACTOR * needed > bytes) {
      return new BucketArray(2 * bytes / bucketBytes() + 1, bucketBytes());
    }
    int allowedPercent = minFill < MIN_FILL ? SMALL_SHARD_DISPLACED_PERCENT : DISPLACED_PERCENT;
    boolean grows =
        keys() > MAX_KEYS_PER_BUCKET * buckets
            || (100 * displaced > allowedPercent * keys() && needed > bytes);
    boolean shrinks =
        bytes > ShardLayout.MIN_PAGE_BYTES
            && 2.5 * needed < bytes
            && 2 * slotBytes() < peakSlotBytes;
    return grows || shrinks ? fitting(bytes) : null;
  }

  /** The shard has taken a new size. */
  void onResize(int bucketBytes) {
    minFill = bucketBytes > Bucket.MIN_BYTES ? MIN_FILL : fill();
    refusals = 0;
    peakSlotBytes = slotBytes();
  }

  /** The first of the shard's sizes that is clearly above what it has, or else what it needs. */
  private BucketArray fitting(long presentBytes) {
    int bucketBytes = bucketBytes();
    double least =
        1.1
            * Math.max(
                Math.min((double) presentBytes, bytesAt(fill(), bucketBytes)),
                bytesAt(0.75, bucketBytes));
    double step = Math.ceil(Math.log(1 + least) / Math.log(GROWTH) - phase) + phase;
    return new BucketArray((long) Math.pow(GROWTH, step) / bucketBytes + 1, bucketBytes);
  }

  /** The bytes of buckets that its slots would fill to this share. */
  private double bytesAt(double fill, int bucketBytes) {
    return Math.max(slotBytes() / fill, (double) keys() * bucketBytes / MAX_KEYS_PER_BUCKET);
  }

  private double fill() {
    return slotBytes() <= SMALL_SHARD_BYTES ? SMALL_SHARD_FILL : MIN_FILL;
  }

  /** Room for a whole number of slots of the mean size. */
  private int bucketBytes() {
    if (slotBytes() <= SMALL_SHARD_BYTES) {
      return Bucket.MIN_BYTES;
    }
    int mean = (int) ((slotBytes() + keys() - 1) / keys());
    int slots = Math.min(MAX_INLINE_SLOTS, (Bucket.MAX_BYTES - SPARE_BYTES) / mean);
    return Math.max(Bucket.MIN_BYTES, BitUtil.align(SPARE_BYTES + slots * mean, Long.BYTES));
  }

  private long keys() {
    return smallKeys + pointersWanted();
  }

  /** An entry that is cold only for want of a record needs no room in a bucket. */
  private long pointersWanted() {
    return Math.min(recordKeys, pointers + refusals);
  }

  private long slotBytes() {
    return smallBytes + pointersWanted() * Bucket.POINTER_BYTES;
  }
}
