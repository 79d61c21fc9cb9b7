package io.batonkv.server.table;

import org.agrona.concurrent.UnsafeBuffer;

/**
 * Goes through one segment's entries in the order of their addresses, which the processor can
 * prefetch, and touches no index. The map must not change meanwhile.
 *
 * <pre>
 *  +------------+-----+--------------+-------+
 *  | key length | key | value length | value |
 *  +------------+-----+--------------+-------+
 * </pre>
 *
 * <p>A length is one byte below 128. Otherwise it is two, the low seven bits first.
 */
final class SegmentReader {
  private final Tier tier;
  private final UnsafeBuffer bytes;
  private int entriesLeftInTier;
  private int chunk;
  private int keyOffset;
  private int keyLength;
  private int valueOffset;
  private int valueLength;

  SegmentReader(Tier tier) {
    this.tier = tier;
    bytes = tier.bytes();
  }

  /** Moves to before the segment's first entry. */
  void open(int segment) {
    tier.first(segment);
    enterTier();
  }

  boolean next() {
    while (entriesLeftInTier == 0) {
      if (!tier.next()) {
        return false;
      }
      enterTier();
    }
    entriesLeftInTier--;
    chunk = tier.nextUsedChunk(chunk);
    int start = tier.chunkOffset(chunk);
    keyLength = lengthAt(start);
    keyOffset = start + bytesOfLength(keyLength);
    valueLength = lengthAt(keyOffset + keyLength);
    valueOffset = keyOffset + keyLength + bytesOfLength(valueLength);
    chunk += tier.chunksFor(valueOffset + valueLength - start);
    return true;
  }

  int keyLength() {
    return keyLength;
  }

  void copyKey(byte[] to, int offset) {
    bytes.getBytes(keyOffset, to, offset, keyLength);
  }

  long valueAddress() {
    return bytes.addressOffset() + valueOffset;
  }

  int valueLength() {
    return valueLength;
  }

  private void enterTier() {
    entriesLeftInTier = tier.entries();
    chunk = 0;
  }

  private int lengthAt(int offset) {
    int low = bytes.getByte(offset);
    return low >= 0 ? low : (low & 0x7f) | (bytes.getByte(offset + 1) << 7);
  }

  private static int bytesOfLength(int length) {
    return length < 128 ? 1 : 2;
  }
}
