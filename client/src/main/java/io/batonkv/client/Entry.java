package io.batonkv.client;

/** A key as it was read, with its value and version. The arrays are the caller's to keep. */
public final class Entry {
  private final byte[] key;
  private final byte[] value;
  private final long version;

  Entry(byte[] key, byte[] value, long version) {
    this.key = key;
    this.value = value;
    this.version = version;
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
