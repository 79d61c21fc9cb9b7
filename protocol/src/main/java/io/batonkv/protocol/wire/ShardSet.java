package io.batonkv.protocol.wire;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.BitSet;

/** A set of shards on the wire: a bit for each, the lowest first. */
public final class ShardSet {
  public static final int BYTES = Shards.COUNT / Byte.SIZE;

  private ShardSet() {}

  /** Returns the offset just past it. */
  public static int put(ByteBuffer to, int at, BitSet shards) {
    to.put(at, Arrays.copyOf(shards.toByteArray(), BYTES));
    return at + BYTES;
  }

  public static BitSet read(ByteBuffer buffer, int at) {
    return BitSet.valueOf(buffer.slice(at, BYTES));
  }

  /** The shard by which a request for the set is routed, or -1 if the set is empty. */
  public static int lowest(ByteBuffer buffer, int at) {
    return read(buffer, at).nextSetBit(0);
  }
}
