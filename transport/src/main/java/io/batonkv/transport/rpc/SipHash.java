package io.batonkv.transport.rpc;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.nio.ByteBuffer;

/**
 * SipHash-2-4 (Aumasson and Bernstein, 2012), a keyed hash made for short messages. The JDK's MACs
 * allocate, and cost more than a GET does.
 */
public final class SipHash {
  private static final int COMPRESSION_ROUNDS = 2;
  private static final int FINAL_ROUNDS = 4;

  private final long k0;
  private final long k1;

  /** The key has 16 bytes. */
  public SipHash(byte[] key) {
    ByteBuffer words = ByteBuffer.wrap(key).order(LITTLE_ENDIAN);
    k0 = words.getLong();
    k1 = words.getLong();
  }

  /** The buffer is little-endian. */
  public long of(ByteBuffer buffer, int offset, int length) {
    long v0 = k0 ^ 0x736f6d6570736575L;
    long v1 = k1 ^ 0x646f72616e646f6dL;
    long v2 = k0 ^ 0x6c7967656e657261L;
    long v3 = k1 ^ 0x7465646279746573L;
    int whole = length / Long.BYTES;
    // After the whole words comes one with the rest and the length, and then the finalisation.
    for (int i = 0; i <= whole + 1; i++) {
      long word = 0;
      if (i < whole) {
        word = buffer.getLong(offset + i * Long.BYTES);
      } else if (i == whole) {
        word = lastWord(buffer, offset, length);
      } else {
        v2 ^= 0xff;
      }
      v3 ^= word;
      for (int round = i <= whole ? COMPRESSION_ROUNDS : FINAL_ROUNDS; round > 0; round--) {
        v0 += v1;
        v2 += v3;
        v1 = Long.rotateLeft(v1, 13) ^ v0;
        v3 = Long.rotateLeft(v3, 16) ^ v2;
        v0 = Long.rotateLeft(v0, 32) + v3;
        v2 += v1;
        v1 = Long.rotateLeft(v1, 17) ^ v2;
        v3 = Long.rotateLeft(v3, 21) ^ v0;
        v2 = Long.rotateLeft(v2, 32);
      }
      v0 ^= word;
    }
    return v0 ^ v1 ^ v2 ^ v3;
  }

  private static long lastWord(ByteBuffer buffer, int offset, int length) {
    long word = (long) length << 56;
    int from = length & -Long.BYTES;
    for (int i = from; i < length; i++) {
      word |= Byte.toUnsignedLong(buffer.get(offset + i)) << (Byte.SIZE * (i - from));
    }
    return word;
  }
}
