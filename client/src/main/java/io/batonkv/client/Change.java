package io.batonkv.client;

import java.time.Instant;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** A committed change to a key, as a {@link Watch} reports it. The arrays are the caller's. */
public final class Change {
  private final byte[] key;
  private final byte @Nullable [] value;
  private final long version;
  private final long expiresAtMs;

  Change(byte[] key, byte @Nullable [] value, long version, long expiresAtMs) {
    this.key = key;
    this.value = value;
    this.version = version;
    this.expiresAtMs = expiresAtMs;
  }

  public byte[] key() {
    return key;
  }

  /** The new value, or null if the key was deleted, has expired or was evicted. */
  public byte @Nullable [] value() {
    return value;
  }

  /** The new entry's version. A removal has one too, so each change of a key has a higher one. */
  public long version() {
    return version;
  }

  /** The expiry that the entry was written with. Empty if it had none, and for a removal. */
  public Optional<Instant> expiresAt() {
    return expiresAtMs == 0 ? Optional.empty() : Optional.of(Instant.ofEpochMilli(expiresAtMs));
  }

  @Override
  public String toString() {
    return "Change[key of "
        + key.length
        + " B, "
        + (value == null ? "removed" : "value of " + value.length + " B")
        + ", version "
        + version
        + "]";
  }
}
