package io.batonkv.server.history;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.protocol.wire.Hash;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * A Bloom filter of prefixes, which rules out most keys that have none of them in one pass over the
 * key's first bytes.
 */
final class PrefixFilter {
  private static final int BITS = 18;
  private static final long MULTIPLIER = 0x9E3779B97F4A7C15L;

  private final long[] set = new long[(1 << BITS) / Long.SIZE];

  /** Of the prefixes, each once, shortest first. */
  private int[] lengths = {};

  void add(byte[] prefix) {
    ByteBuffer bytes = ByteBuffer.wrap(prefix).order(LITTLE_ENDIAN);
    int words = prefix.length & -Long.BYTES;
    int bit = bitOf(addWords(0, bytes, 0, words), bytes, words, prefix.length);
    set[bit / Long.SIZE] |= 1L << bit;
    if (Arrays.binarySearch(lengths, prefix.length) < 0) {
      lengths =
          IntStream.concat(IntStream.of(lengths), IntStream.of(prefix.length)).sorted().toArray();
    }
  }

  /** The buffer must be little-endian. */
  boolean mayHavePrefixOf(ByteBuffer key, int offset, int length) {
    long hash = 0;
    int hashed = offset;
    for (int i = 0; i < lengths.length && lengths[i] <= length; i++) {
      int words = offset + (lengths[i] & -Long.BYTES);
      hash = addWords(hash, key, hashed, words);
      hashed = words;
      int bit = bitOf(hash, key, words, offset + lengths[i]);
      if ((set[bit / Long.SIZE] & 1L << bit) != 0) {
        return true;
      }
    }
    return false;
  }

  private static long addWords(long hash, ByteBuffer bytes, int from, int to) {
    long sum = hash;
    for (int at = from; at < to; at += Long.BYTES) {
      sum = Long.rotateLeft((sum + bytes.getLong(at)) * MULTIPLIER, Integer.SIZE);
    }
    return sum;
  }

  /** Ends a hash with the bytes that fill no word. */
  private static int bitOf(long hash, ByteBuffer bytes, int from, int to) {
    long end = 1L << (Byte.SIZE * (to - from));
    long rest = end;
    if (from + Long.BYTES <= bytes.limit()) {
      rest |= bytes.getLong(from) & (end - 1);
    } else {
      for (int at = from; at < to; at++) {
        rest |= Byte.toUnsignedLong(bytes.get(at)) << (Byte.SIZE * (at - from));
      }
    }
    return (int) (Hash.mix(hash + rest) >>> (Long.SIZE - BITS));
  }
}
