package io.batonkv.loadgen.load;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * Values that prove themselves, so that a reader needs no record of what was written.
 *
 * <pre>
 *   +---------------------------------+--------------------------------------------+
 *   | stamp: half the value, 8 B most | bytes that follow from key, stamp, length  |
 *   +---------------------------------+--------------------------------------------+
 * </pre>
 *
 * Each write has its own stamp, so a mix of two writes, or another key's value, passes only by
 * chance: once in 256 for each byte after the stamp that it has wrong.
 */
public final class VerifiableValues {
  /** Odd and near 2^64 divided by the golden ratio: its multiples are spread evenly. */
  private static final long STEP = 0x9E3779B97F4A7C15L;

  private VerifiableValues() {}

  /** Fills the first {@code length} bytes, and leaves the position and limit alone. */
  public static void write(long key, long stamp, ByteBuffer to, int length) {
    int stampBytes = stampBytes(length);
    put(to, 0, stampBytes, stamp);
    long state = seed(key, low(stamp, stampBytes), length);
    for (int at = stampBytes; at < length; at += Long.BYTES) {
      state += STEP;
      put(to, at, Math.min(Long.BYTES, length - at), scramble(state));
    }
  }

  /** Whether these bytes are one whole value that {@link #write} made for this key. */
  public static boolean isIntact(long key, ByteBuffer from, int offset, int length) {
    int stampBytes = stampBytes(length);
    long state = seed(key, stampOf(from, offset, length), length);
    for (int at = stampBytes; at < length; at += Long.BYTES) {
      state += STEP;
      int bytes = Math.min(Long.BYTES, length - at);
      if (get(from, offset + at, bytes) != low(scramble(state), bytes)) {
        return false;
      }
    }
    return true;
  }

  /** As much of the stamp as a value of that length holds. */
  public static long stampOf(ByteBuffer from, int offset, int length) {
    return get(from, offset, stampBytes(length));
  }

  private static int stampBytes(int length) {
    return Math.min(Long.BYTES, length / 2);
  }

  private static long seed(long key, long stamp, int length) {
    return scramble(scramble(key * STEP + length) + stamp);
  }

  /** The finalizer of SplitMix64: every input bit changes about half of the output bits. */
  private static long scramble(long word) {
    long mixed = (word ^ (word >>> 30)) * 0xBF58476D1CE4E5B9L;
    mixed = (mixed ^ (mixed >>> 27)) * 0x94D049BB133111EBL;
    return mixed ^ (mixed >>> 31);
  }

  private static long low(long word, int bytes) {
    return bytes == Long.BYTES ? word : word & ((1L << (8 * bytes)) - 1);
  }

  private static void put(ByteBuffer to, int at, int bytes, long word) {
    if (bytes == Long.BYTES) {
      to.putLong(at, littleEndian(to, word));
      return;
    }
    for (int i = 0; i < bytes; i++) {
      to.put(at + i, (byte) (word >>> (8 * i)));
    }
  }

  private static long get(ByteBuffer from, int at, int bytes) {
    if (bytes == Long.BYTES) {
      return littleEndian(from, from.getLong(at));
    }
    long word = 0;
    for (int i = 0; i < bytes; i++) {
      word |= (from.get(at + i) & 0xFFL) << (8 * i);
    }
    return word;
  }

  /** The buffer may be the transport's, so its byte order is not ours to set. */
  private static long littleEndian(ByteBuffer buffer, long word) {
    return buffer.order() == ByteOrder.LITTLE_ENDIAN ? word : Long.reverseBytes(word);
  }
}
