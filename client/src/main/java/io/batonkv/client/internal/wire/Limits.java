package io.batonkv.client.internal.wire;

import java.time.Duration;

/** The sizes of keys and values. */
public final class Limits {
  public static final int MAX_KEY_BYTES = 1024;
  public static final int MAX_VALUE_BYTES = 16 << 20;

  /** A hundred years, which keeps every sum of a time and a time to live far from overflow. */
  public static final long MAX_TTL_MS = Duration.ofDays(36_500).toMillis();

  private Limits() {}

  public static boolean isEntry(int keyBytes, int valueBytes) {
    return keyBytes >= 1
        && keyBytes <= MAX_KEY_BYTES
        && valueBytes >= 0
        && valueBytes <= MAX_VALUE_BYTES;
  }
}
