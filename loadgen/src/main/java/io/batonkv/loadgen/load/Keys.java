package io.batonkv.loadgen.load;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.regex.Pattern;

/**
 * The bytes of key number n: {@code baton~} and ten digits. A person can type one, every store
 * takes it, and no application has reason to use that prefix.
 */
public final class Keys {
  public static final int BYTES = 16;

  /** The most keys that a run loads. */
  public static final int MAX_LOADED = 1_000_000_000;

  private static final long PREFIX =
      ByteBuffer.wrap("baton~\0\0".getBytes(StandardCharsets.US_ASCII)).getLong();
  private static final Pattern NAME = Pattern.compile("baton~[0-9]{10}");
  private static final long ZEROS = 0x30303030_30303030L;

  private Keys() {}

  /** Writes at index 0, and leaves the position and limit alone. */
  public static void write(long key, ByteBuffer to) {
    // In words, since this is part of every latency that --blocking measures.
    put(to, 0, PREFIX | (eightDigits(key / 100_000_000) & 0xFFFFL));
    put(to, Long.BYTES, eightDigits(key % 100_000_000));
  }

  /**
   * The first of them in the highest byte. Each step splits every group of digits in two at once,
   * dividing by a multiplication that is exact for its range.
   */
  private static long eightDigits(long number) {
    long fours = ((number / 10_000) << 32) | (number % 10_000);
    long hundreds = ((fours * 5243) >>> 19) & 0x0000007F_0000007FL;
    long twos = (hundreds << 16) | (fours - 100 * hundreds);
    long tens = ((twos * 103) >>> 10) & 0x000F000F_000F000FL;
    return ZEROS | (tens << 8) | (twos - 10 * tens);
  }

  private static void put(ByteBuffer to, int at, long word) {
    to.putLong(at, to.order() == ByteOrder.BIG_ENDIAN ? word : Long.reverseBytes(word));
  }

  /** The number of a key, or -1 if it is no load's. */
  static long numberOf(byte[] key) {
    String name = new String(key, StandardCharsets.US_ASCII);
    return NAME.matcher(name).matches()
        ? Long.parseLong(name.substring(name.indexOf('~') + 1))
        : -1;
  }

  public static String name(long key) {
    byte[] bytes = new byte[BYTES];
    write(key, ByteBuffer.wrap(bytes));
    return new String(bytes, StandardCharsets.US_ASCII);
  }
}
