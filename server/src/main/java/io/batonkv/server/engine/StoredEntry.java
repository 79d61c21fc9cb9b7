package io.batonkv.server.engine;

import org.agrona.concurrent.UnsafeBuffer;

/**
 * A flyweight over one entry in a tier, as Chronicle lays it out.
 *
 * <pre>
 *  +------------+-----+--------------+-------+
 *  | key length | key | value length | value |
 *  +------------+-----+--------------+-------+
 * </pre>
 *
 * <p>A length is one byte below 128. Otherwise it is two, the low seven bits first.
 */
final class StoredEntry {
  private final UnsafeBuffer tier;
  private int start;
  private int keyOffset;
  private int keyLength;
  private int valueOffset;
  private int valueLength;

  StoredEntry(UnsafeBuffer tier) {
    this.tier = tier;
  }

  StoredEntry moveTo(int offset) {
    start = offset;
    keyLength = lengthAt(offset);
    keyOffset = offset + bytesOfLength(keyLength);
    valueLength = lengthAt(keyOffset + keyLength);
    valueOffset = keyOffset + keyLength + bytesOfLength(valueLength);
    return this;
  }

  int bytes() {
    return valueOffset + valueLength - start;
  }

  int keyLength() {
    return keyLength;
  }

  boolean hasKey(UnsafeBuffer key, int length) {
    if (length != keyLength) {
      return false;
    }
    int i = 0;
    for (; i + Long.BYTES <= length; i += Long.BYTES) {
      if (key.getLong(i) != tier.getLong(keyOffset + i)) {
        return false;
      }
    }
    for (; i < length; i++) {
      if (key.getByte(i) != tier.getByte(keyOffset + i)) {
        return false;
      }
    }
    return true;
  }

  void copyKey(byte[] to, int offset) {
    tier.getBytes(keyOffset, to, offset, keyLength);
  }

  long valueAddress() {
    return tier.addressOffset() + valueOffset;
  }

  int valueLength() {
    return valueLength;
  }

  private int lengthAt(int offset) {
    int low = tier.getByte(offset);
    return low >= 0 ? low : (low & 0x7f) | (tier.getByte(offset + 1) << 7);
  }

  private static int bytesOfLength(int length) {
    return length < 128 ? 1 : 2;
  }
}
