package io.batonkv.protocol.wire;

/**
 * A place in one shard's changes to the keys under one prefix. It follows from the shard's log
 * alone, so it means the same on every copy.
 *
 * <pre>
 *  63         48        32        0
 *  | origin   | chain   | count   |
 * </pre>
 *
 * <p>The origin is drawn when a store begins to keep those changes, and tells them from another
 * store's. The count numbers them, and may wrap. The chain is a hash of them all, which tells them
 * from those that took their numbers after the store had lost its latest writes.
 */
public final class WatchPosition {
  private static final long ORIGIN = 0xFFFFL << 48;
  private static final long CHAIN = 0xFFFFL << 32;
  private static final long COUNT = 0xFFFF_FFFFL;

  private WatchPosition() {}

  /** The position before the first change. */
  public static long first(long seed) {
    return Hash.mix(seed) & ~COUNT;
  }

  /** The position after one more change. */
  public static long next(long position, long version, long expiresAtMs) {
    long chain = Hash.mix(position ^ Hash.mix(version + expiresAtMs));
    return (position & ORIGIN) | (chain & CHAIN) | ((position + 1) & COUNT);
  }

  public static boolean haveOneOrigin(long one, long other) {
    return ((one ^ other) & ORIGIN) == 0;
  }

  /** How many changes lead from one position to the other. It is negative if that is earlier. */
  public static int distance(long from, long to) {
    return (int) (to - from);
  }
}
