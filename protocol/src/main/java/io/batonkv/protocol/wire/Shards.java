package io.batonkv.protocol.wire;

/** Keys fall into a fixed number of shards, by the top bits of their hash. */
public final class Shards {
  public static final int BITS = 8;

  public static final int COUNT = 1 << BITS;

  private Shards() {}

  public static int of(long keyHash) {
    return (int) (keyHash >>> (Long.SIZE - BITS));
  }
}
