package io.batonkv.protocol.region;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.protocol.wire.Hash;
import io.batonkv.protocol.wire.Shards;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;

/**
 * Where the buckets of every shard are, in the region of one start of one node. The node keeps the
 * original. A client keeps a copy, and gets the changes to it with each lease:
 *
 * <pre>
 *  | version (8) | the {@link ShardLayout} of each shard that has changed ...
 * </pre>
 *
 * <p>Any thread may look a shard up with no lock. What it gets may be out of date, which only makes
 * its READs fail to verify.
 */
public final class RegionLayout {
  /** The start of every region holds each shard's first page. */
  public static final long FIRST_PAGES_BYTES = ShardLayout.firstPageOf(Shards.COUNT);

  public static final long MAX_BYTES = 1L << 40;

  private final long nonce;
  private final ShardLayout[] shards = new ShardLayout[Shards.COUNT];
  private final long[] changedIn = new long[Shards.COUNT];
  private long version;

  /** The nonce is drawn at each start of a node, so that nothing from an earlier one verifies. */
  public RegionLayout(long nonce) {
    this.nonce = nonce;
    Arrays.setAll(shards, shard -> ShardLayout.first(nonce, shard));
  }

  public long nonce() {
    return nonce;
  }

  public ShardLayout of(int shard) {
    return shards[shard];
  }

  /** What seeds the seal of the record at a place. */
  public long recordSeed(long place) {
    return nonce ^ place;
  }

  /** The {@link Seal}'s mask for a shard in this epoch. */
  public long mask(long epoch) {
    return Hash.mix(nonce + epoch);
  }

  /** Counts the changes that it has. */
  public synchronized long version() {
    return version;
  }

  /** On the node, once all of the layout's buckets are filled and sealed. */
  public synchronized void publish(ShardLayout layout) {
    shards[layout.shard()] = layout;
    changedIn[layout.shard()] = ++version;
  }

  /** On the node: what a client lacks that has this version. */
  public synchronized ByteBuffer changesSince(long known) {
    List<ShardLayout> changed =
        known == version
            ? List.of()
            : Stream.of(shards).filter(each -> changedIn[each.shard()] > known).toList();
    int bytes = Long.BYTES + changed.stream().mapToInt(ShardLayout::encodedBytes).sum();
    ByteBuffer out = ByteBuffer.allocate(bytes).order(LITTLE_ENDIAN).putLong(version);
    changed.forEach(each -> each.encode(out));
    return out.flip();
  }

  /** On a client: takes the changes since a version that it has had, unless it has newer ones. */
  public synchronized void learn(ByteBuffer buffer, int offset, int length)
      throws ProtocolException {
    if (length < Long.BYTES) {
      throw new ProtocolException("a region's layout of " + length + " bytes");
    }
    if (buffer.getLong(offset) > version) {
      ByteBuffer in = buffer.slice(offset, length).order(LITTLE_ENDIAN);
      long newer = in.getLong();
      while (in.hasRemaining()) {
        ShardLayout layout = ShardLayout.decode(nonce, in);
        shards[layout.shard()] = layout;
      }
      version = newer;
    }
  }
}
