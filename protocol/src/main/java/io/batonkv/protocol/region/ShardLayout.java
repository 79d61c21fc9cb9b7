package io.batonkv.protocol.region;

import io.batonkv.protocol.wire.Hash;
import io.batonkv.protocol.wire.Shards;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.stream.LongStream;

/**
 * Where one shard's buckets are. They lie in pages of one size, anywhere in the region, and divide
 * the keys' positions evenly and in order. Immutable: a shard that grows gets a new one.
 *
 * <pre>
 *  0       1                 2              4            8       12
 *  | shard | log2 page bytes | bucket bytes | generation | pages | each page's place / 512 (4) ...
 * </pre>
 *
 * <p>The generation seeds the buckets' seals. So a client that has an old layout fails to verify
 * what it READs, even if a bucket for other keys lies at that place.
 */
public final class ShardLayout {
  /** One more than the highest position. */
  public static final long POSITIONS = 1L << Integer.SIZE;

  public static final int MIN_PAGE_BYTES = 512;

  private static final int MAX_PAGE_SHIFT = 21;
  private static final int HEADER_BYTES = 12;

  private final int shard;
  private final int generation;
  private final int pageBytes;
  private final int bucketBytes;
  private final int bucketsPerPage;
  private final long[] pages;
  private final long nonce;
  private final long salt;

  private ShardLayout(
      long nonce, int shard, int generation, int pageBytes, int bucketBytes, long[] pages) {
    this.nonce = nonce;
    this.shard = shard;
    this.generation = generation;
    this.pageBytes = pageBytes;
    this.bucketBytes = bucketBytes;
    this.pages = pages;
    bucketsPerPage = pageBytes / bucketBytes;
    salt = Hash.mix(Hash.mix(nonce + 1 + shard) + generation);
  }

  /** Every shard starts in a page of its own at the start of the region. */
  static ShardLayout first(long nonce, int shard) {
    long[] pages = {firstPageOf(shard)};
    return new ShardLayout(nonce, shard, 0, MIN_PAGE_BYTES, Bucket.MIN_BYTES, pages);
  }

  public static long firstPageOf(int shard) {
    return (long) shard * MIN_PAGE_BYTES;
  }

  /** The 32 bits of a key's hash that follow those of its shard. */
  public static long positionOf(long keyHash) {
    return keyHash << Shards.BITS >>> Integer.SIZE;
  }

  /** The lowest hash that has this shard and position. */
  public static long firstHashAt(int shard, long position) {
    return (((long) shard << Integer.SIZE) + position) << (Integer.SIZE - Shards.BITS);
  }

  /** The next generation, in other pages. It keeps the array. */
  public ShardLayout successor(int pageBytes, int bucketBytes, long[] pages) {
    return new ShardLayout(nonce, shard, generation + 1, pageBytes, bucketBytes, pages);
  }

  public int shard() {
    return shard;
  }

  public int pageBytes() {
    return pageBytes;
  }

  public int bucketBytes() {
    return bucketBytes;
  }

  public long buckets() {
    return (long) pages.length * bucketsPerPage;
  }

  public LongStream pages() {
    return LongStream.of(pages);
  }

  /** The place of the bucket that has a position. */
  public long placeOf(long position) {
    long scaled = position * pages.length;
    long inPage = (Integer.toUnsignedLong((int) scaled) * bucketsPerPage) >>> Integer.SIZE;
    return pages[(int) (scaled >>> Integer.SIZE)] + inPage * bucketBytes;
  }

  /** The first position of the bucket that has this one. */
  public long startOfBucket(long position) {
    return firstPositionOf((position * buckets()) >>> Integer.SIZE);
  }

  /** The first position after the bucket that has this one. */
  public long endOfBucket(long position) {
    return firstPositionOf(((position * buckets()) >>> Integer.SIZE) + 1);
  }

  /** What seeds the seal of the bucket at a place. */
  public long seed(long place) {
    return salt ^ place;
  }

  int encodedBytes() {
    return HEADER_BYTES + pages.length * Integer.BYTES;
  }

  void encode(ByteBuffer out) {
    out.put((byte) shard).put((byte) Integer.numberOfTrailingZeros(pageBytes));
    out.putShort((short) bucketBytes).putInt(generation).putInt(pages.length);
    pages().forEach(place -> out.putInt((int) (place / MIN_PAGE_BYTES)));
  }

  static ShardLayout decode(long nonce, ByteBuffer in) throws ProtocolException {
    if (in.remaining() < HEADER_BYTES) {
      throw new ProtocolException("a shard's layout of " + in.remaining() + " bytes");
    }
    int shard = Byte.toUnsignedInt(in.get());
    int pageShift = Byte.toUnsignedInt(in.get());
    int bucketBytes = in.getShort();
    int generation = in.getInt();
    int count = in.getInt();
    if (pageShift > MAX_PAGE_SHIFT
        || 1 << pageShift < MIN_PAGE_BYTES
        || bucketBytes < Bucket.MIN_BYTES
        || bucketBytes > Bucket.MAX_BYTES
        || count < 1
        || count > in.remaining() / Integer.BYTES) {
      throw new ProtocolException(
          "a layout of %d pages of 2^%d bytes, with buckets of %d"
              .formatted(count, pageShift, bucketBytes));
    }
    long[] pages = new long[count];
    Arrays.setAll(pages, i -> Integer.toUnsignedLong(in.getInt()) * MIN_PAGE_BYTES);
    return new ShardLayout(nonce, shard, generation, 1 << pageShift, bucketBytes, pages);
  }

  private long firstPositionOf(long bucket) {
    return (bucket * POSITIONS + buckets() - 1) / buckets();
  }
}
