package io.batonkv.loadgen.workload;

import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;

/** The bytes of key number n: {@code user} and twelve digits, so that a person can type one. */
public final class Keys {
  public static final int BYTES = 16;

  /** The most keys that a run loads. */
  public static final int MAX_LOADED = 1_000_000_000;

  private static final byte[] PREFIX = {'u', 's', 'e', 'r'};

  private Keys() {}

  /** Writes at index 0, and leaves the position and limit alone. */
  public static void write(long key, ByteBuffer to) {
    to.put(0, PREFIX);
    long rest = key;
    for (int i = BYTES - 1; i >= PREFIX.length; i--) {
      to.put(i, (byte) ('0' + rest % 10));
      rest /= 10;
    }
  }

  public static String name(long key) {
    byte[] bytes = new byte[BYTES];
    write(key, ByteBuffer.wrap(bytes));
    return new String(bytes, StandardCharsets.US_ASCII);
  }
}
