package io.batonkv.protocol.wire;

import java.time.Duration;

/** The sizes of keys and values, and what every fabric must be able to carry. */
public final class Limits {
  public static final int MAX_KEY_BYTES = 1024;
  public static final int MAX_VALUE_BYTES = 16 << 20;

  /** A hundred years, which keeps every sum of a time and a time to live far from overflow. */
  public static final long MAX_TTL_MS = Duration.ofDays(36_500).toMillis();

  /** Read or written. */
  public static final int MAX_TRANSACTION_KEYS = 10_000;

  /** Of a transaction's keys and the values that it writes: 16 MiB of values, and room for keys. */
  public static final int MAX_TRANSACTION_BYTES = MAX_VALUE_BYTES + (512 << 10);

  /** The longest that a transaction can keep others from writing a key while its function runs. */
  public static final long MAX_RESERVATION_MS = 2000;

  public static final int MAX_RAILS = 16;

  /** The longest that one request of a watch waits for a change. */
  public static final long MAX_WAIT_MS = 30_000;

  /** The longest that one request of a backup has writes held back. */
  public static final long MAX_HOLD_MS = 1000;

  /** The most that a client fetches with one one-sided READ. */
  public static final int MAX_READ_BYTES = 256 << 10;

  private Limits() {}

  public static boolean isEntry(int keyBytes, int valueBytes) {
    return keyBytes >= 1
        && keyBytes <= MAX_KEY_BYTES
        && valueBytes >= 0
        && valueBytes <= MAX_VALUE_BYTES;
  }
}
