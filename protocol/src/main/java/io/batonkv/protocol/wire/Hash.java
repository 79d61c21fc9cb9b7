package io.batonkv.protocol.wire;

import java.nio.ByteBuffer;

/**
 * The XXH64 algorithm. It places keys and proves the region's contents, so it can never change.
 *
 * <p>It is written here because every place in the region has a seed of its own. hash4j and
 * Zero-Allocation Hashing allocate an object for each seed, and lz4-java is slower on keys.
 */
public final class Hash {
  private static final long P1 = 0x9E3779B185EBCA87L;
  private static final long P2 = 0xC2B2AE3D27D4EB4FL;
  private static final long P3 = 0x165667B19E3779F9L;
  private static final long P4 = 0x85EBCA77C2B2AE63L;
  private static final long P5 = 0x27D4EB2F165667C5L;
  private static final int STRIPE_BYTES = 32;

  private Hash() {}

  public static long ofKey(ByteBuffer buffer, int offset, int length) {
    return of(buffer, offset, length, 0);
  }

  public static long of(ByteBuffer buffer, int offset, int length, long seed) {
    int stripedBytes = length & -STRIPE_BYTES;
    long hash =
        length + (stripedBytes == 0 ? seed + P5 : stripes(buffer, offset, stripedBytes, seed));
    int at = offset + stripedBytes;
    int end = offset + length;
    for (; end - at >= Long.BYTES; at += Long.BYTES) {
      hash = Long.rotateLeft(hash ^ round(0, buffer.getLong(at)), 27) * P1 + P4;
    }
    if (end - at >= Integer.BYTES) {
      hash = Long.rotateLeft(hash ^ (Integer.toUnsignedLong(buffer.getInt(at)) * P1), 23) * P2 + P3;
      at += Integer.BYTES;
    }
    for (; at < end; at++) {
      hash = Long.rotateLeft(hash ^ (Byte.toUnsignedLong(buffer.get(at)) * P5), 11) * P1;
    }
    return mix(hash);
  }

  /** A bijection in which every bit of the input affects every bit of the output. */
  public static long mix(long value) {
    long mixed = (value ^ (value >>> 33)) * P2;
    mixed = (mixed ^ (mixed >>> 29)) * P3;
    return mixed ^ (mixed >>> 32);
  }

  private static long stripes(ByteBuffer buffer, int offset, int length, long seed) {
    long a = seed + P1 + P2;
    long b = seed + P2;
    long c = seed;
    long d = seed - P1;
    for (int at = offset; at < offset + length; at += STRIPE_BYTES) {
      a = round(a, buffer.getLong(at));
      b = round(b, buffer.getLong(at + 8));
      c = round(c, buffer.getLong(at + 16));
      d = round(d, buffer.getLong(at + 24));
    }
    long sum =
        Long.rotateLeft(a, 1)
            + Long.rotateLeft(b, 7)
            + Long.rotateLeft(c, 12)
            + Long.rotateLeft(d, 18);
    return fold(fold(fold(fold(sum, a), b), c), d);
  }

  private static long round(long accumulator, long input) {
    return Long.rotateLeft(accumulator + input * P2, 31) * P1;
  }

  private static long fold(long hash, long accumulator) {
    return (hash ^ round(0, accumulator)) * P1 + P4;
  }
}
