package io.batonkv.protocol.wire;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** A key with its value, version and expiry, as a view of bytes that lie elsewhere. Reusable. */
public final class Item {
  private ByteBuffer keyBuffer = ByteBuffer.allocate(0);
  private int keyOffset;
  private int keyLength;
  private ByteBuffer valueBuffer = keyBuffer;
  private int valueOffset;
  private int valueLength;
  private long version;
  private long expiresAtMs;

  /** A view of the array, with no value. */
  public static Item ofKey(byte[] key) {
    return new Item().key(ByteBuffer.wrap(key).order(ByteOrder.LITTLE_ENDIAN), 0, key.length);
  }

  public Item key(ByteBuffer buffer, int offset, int length) {
    keyBuffer = buffer;
    keyOffset = offset;
    keyLength = length;
    return this;
  }

  public Item value(ByteBuffer buffer, int offset, int length) {
    valueBuffer = buffer;
    valueOffset = offset;
    valueLength = length;
    return this;
  }

  /** The expiry is on the node's clock, and zero for never. */
  public Item stamp(long version, long expiresAtMs) {
    this.version = version;
    this.expiresAtMs = expiresAtMs;
    return this;
  }

  public long keyHash() {
    return Hash.ofKey(keyBuffer, keyOffset, keyLength);
  }

  public ByteBuffer keyBuffer() {
    return keyBuffer;
  }

  public int keyOffset() {
    return keyOffset;
  }

  public int keyLength() {
    return keyLength;
  }

  public ByteBuffer valueBuffer() {
    return valueBuffer;
  }

  public int valueOffset() {
    return valueOffset;
  }

  public int valueLength() {
    return valueLength;
  }

  public long version() {
    return version;
  }

  public long expiresAtMs() {
    return expiresAtMs;
  }

  public boolean hasKeyOf(Item other) {
    return other.hasKey(keyBuffer, keyOffset, keyLength);
  }

  /** A copy of the key. */
  public byte[] keyBytes() {
    byte[] key = new byte[keyLength];
    keyBuffer.get(keyOffset, key);
    return key;
  }

  public void copyKey(ByteBuffer to, int at) {
    to.put(at, keyBuffer, keyOffset, keyLength);
  }

  /** Copies the key, and the value right behind it. */
  public void copyKeyAndValue(ByteBuffer to, int at) {
    copyKey(to, at);
    if (valueLength > 0) {
      to.put(at + keyLength, valueBuffer, valueOffset, valueLength);
    }
  }

  public boolean hasKey(ByteBuffer buffer, int offset, int length) {
    if (length != keyLength) {
      return false;
    }
    int i = 0;
    for (; i + Long.BYTES <= length; i += Long.BYTES) {
      if (buffer.getLong(offset + i) != keyBuffer.getLong(keyOffset + i)) {
        return false;
      }
    }
    for (; i < length; i++) {
      if (buffer.get(offset + i) != keyBuffer.get(keyOffset + i)) {
        return false;
      }
    }
    return true;
  }
}
