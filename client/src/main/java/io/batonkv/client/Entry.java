package io.batonkv.client;

import java.time.Instant;
import java.util.Optional;

/**
 * A key as it was read, with its value, version and expiry. The arrays are the caller's to keep.
 */
public final class Entry {
  private final byte[] key;
  private final byte[] value;
  private final long version;
  private final long expiresAtMs;

  Entry(byte[] key, byte[] value, long version, long expiresAtMs) {
    this.key = key;
    this.value = value;
    this.version = version;
    this.expiresAtMs = expiresAtMs;
  }

  public byte[] key() {
    return key;
  }

  public byte[] value() {
    return value;
  }

  /** Positive. A key's versions only grow, even across a delete. */
  public long version() {
    return version;
  }

  /**
   * When the entry expires, by the clocks of most of the cluster's nodes. Empty if it never does.
   */
  public Optional<Instant> expiresAt() {
    return expiresAtMs == 0 ? Optional.empty() : Optional.of(Instant.ofEpochMilli(expiresAtMs));
  }

  @Override
  public String toString() {
    return "Entry[key of "
        + key.length
        + " B, value of "
        + value.length
        + " B, version "
        + version
        + "]";
  }
}
