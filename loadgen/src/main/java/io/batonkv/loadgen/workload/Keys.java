package io.batonkv.loadgen.workload;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;

/** The bytes of key number n: {@code user} and twelve digits, so that a person can type one. */
public final class Keys {
  public static final int BYTES = 16;

  /** The most keys that a run loads. */
  public static final int MAX_LOADED = 1_000_000_000;

  private static final int PREFIX = 'u' << 24 | 's' << 16 | 'e' << 8 | 'r';
  private static final int ZEROS = 0x30303030;

  private Keys() {}

  /** Writes at index 0, and leaves the position and limit alone. */
  public static void write(long key, ByteBuffer to) {
    // In words, since this is part of every latency that --blocking measures.
    put(to, 0, PREFIX, fourDigits(key / 100_000_000));
    put(to, Long.BYTES, fourDigits(key / 10_000), fourDigits(key));
  }

  /** The last four, with the first of them in the highest byte. */
  private static int fourDigits(long number) {
    int rest = (int) (number % 10_000);
    return ZEROS
        | (rest / 1000) << 24
        | (rest / 100 % 10) << 16
        | (rest / 10 % 10) << 8
        | rest % 10;
  }

  private static void put(ByteBuffer to, int at, int first, int second) {
    long word = (long) first << Integer.SIZE | second;
    to.putLong(at, to.order() == ByteOrder.BIG_ENDIAN ? word : Long.reverseBytes(word));
  }

  public static String name(long key) {
    byte[] bytes = new byte[BYTES];
    write(key, ByteBuffer.wrap(bytes));
    return new String(bytes, StandardCharsets.US_ASCII);
  }
}
