package io.batonkv.protocol.region;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.protocol.wire.Hash;
import io.batonkv.protocol.wire.Shards;
import java.net.ProtocolException;
import java.nio.ByteBuffer;

/**
 * Where things are in a region: each shard's buckets in turn, and then the records. A node greets
 * every client with it.
 *
 * @param size twice the bytes of the buckets, whatever the records have; zero on a node with no
 *     region
 * @param nonce drawn at each start, so that nothing from an earlier one verifies
 */
public record RegionLayout(long size, long nonce) {
  /** Leaves every shard at least one bucket. */
  public static final long MIN_BYTES = 2L * Shards.COUNT * Bucket.BYTES;

  public static final long MAX_BYTES = 1L << 40;

  public static RegionLayout decode(ByteBuffer greeting) throws ProtocolException {
    if (greeting.remaining() != 2 * Long.BYTES) {
      throw new ProtocolException("a greeting of " + greeting.remaining() + " bytes");
    }
    long size = greeting.getLong();
    if (size != 0 && (size < MIN_BYTES || size > MAX_BYTES)) {
      throw new ProtocolException("a greeting with a region of " + size + " bytes");
    }
    return new RegionLayout(size, greeting.getLong());
  }

  public ByteBuffer encode() {
    return ByteBuffer.allocate(2 * Long.BYTES)
        .order(LITTLE_ENDIAN)
        .putLong(size)
        .putLong(nonce)
        .flip();
  }

  private long bucketsPerShard() {
    return size / MIN_BYTES;
  }

  public long firstBucketOf(int shard) {
    return shard * bucketsPerShard() * Bucket.BYTES;
  }

  public long bucketOf(long keyHash) {
    long index = ((keyHash & 0xFFFFFFFFL) * bucketsPerShard()) >>> 32;
    return firstBucketOf(Shards.of(keyHash)) + index * Bucket.BYTES;
  }

  public long recordsStart() {
    return firstBucketOf(Shards.COUNT);
  }

  /** What seeds the seal of the bucket or record at a place. */
  public long seed(long epoch, long place) {
    return Hash.mix(nonce + epoch) ^ place;
  }
}
