package io.batonkv.server.resp;

import io.batonkv.protocol.wire.Limits;
import java.util.Arrays;
import java.util.BitSet;

/**
 * A pattern of KEYS, SCAN or CONFIG GET: {@code *}, {@code ?}, {@code [a-z]}, {@code [^a]} and
 * {@code \}.
 *
 * <p>Each part other than a star is an <i>element</i>, and matches one byte. A match follows all
 * ways through the pattern at once, as a set of bits: bit n says that the text so far can end after
 * n elements. So no pattern makes it read a byte twice.
 */
final class Glob {
  private static final int MAX_BYTES = 4 * Limits.MAX_KEY_BYTES;

  private final byte[] pattern;
  private final int elements;

  /** Bit n is set if a star follows n elements. */
  private final long[] stars;

  /** For each byte that has been met, bit n is set if the nth element matches it. */
  private final long[][] matching = new long[1 << Byte.SIZE][];

  Glob(byte[] pattern) {
    if (pattern.length > MAX_BYTES) {
      throw new RespError(
          "ERR the pattern has " + pattern.length + " bytes, and Baton's most is " + MAX_BYTES);
    }
    this.pattern = pattern;
    BitSet starred = new BitSet();
    int count = 0;
    for (int at = 0; at < pattern.length; ) {
      if (pattern[at] == '*') {
        starred.set(count);
        at++;
      } else {
        count++;
        at = Math.abs(matchOne(at, (byte) 0));
      }
    }
    elements = count;
    stars = Arrays.copyOf(starred.toLongArray(), count / Long.SIZE + 1);
  }

  /** What every match begins with. */
  byte[] prefix() {
    int length = 0;
    while (length < Math.min(pattern.length, Limits.MAX_KEY_BYTES)
        && "*?[\\".indexOf(pattern[length]) < 0) {
      length++;
    }
    return Arrays.copyOf(pattern, length);
  }

  boolean matches(byte[] text) {
    if (text.length < elements) {
      return false;
    }
    long[] ways = new long[stars.length];
    ways[0] = 1;
    for (byte c : text) {
      long[] matched = elementsMatching(c);
      long carry = 0;
      for (int i = 0; i < ways.length; i++) {
        long before = ways[i];
        ways[i] = ((before << 1 | carry) & matched[i]) | (before & stars[i]);
        carry = before >>> (Long.SIZE - 1);
      }
    }
    return (ways[elements / Long.SIZE] & 1L << (elements % Long.SIZE)) != 0;
  }

  private long[] elementsMatching(byte c) {
    long[] bits = matching[Byte.toUnsignedInt(c)];
    if (bits == null) {
      BitSet found = new BitSet();
      for (int at = 0, count = 0; at < pattern.length; ) {
        if (pattern[at] == '*') {
          at++;
        } else {
          int end = matchOne(at, c);
          found.set(++count, end > 0);
          at = Math.abs(end);
        }
      }
      bits = Arrays.copyOf(found.toLongArray(), stars.length);
      matching[Byte.toUnsignedInt(c)] = bits;
    }
    return bits;
  }

  /** Returns the end of the element at this offset, negated unless it matches the byte. */
  private int matchOne(int at, byte c) {
    if (pattern[at] == '[') {
      return matchClass(at + 1, c);
    } else if (pattern[at] == '\\' && at + 1 < pattern.length) {
      return pattern[at + 1] == c ? at + 2 : -(at + 2);
    }
    return pattern[at] == '?' || pattern[at] == c ? at + 1 : -(at + 1);
  }

  /** A class that is never closed runs to the end of the pattern. */
  private int matchClass(int start, byte c) {
    boolean negated = start < pattern.length && pattern[start] == '^';
    boolean found = false;
    int at = negated ? start + 1 : start;
    while (at < pattern.length && pattern[at] != ']') {
      if (pattern[at] == '\\' && at + 1 < pattern.length) {
        found |= pattern[at + 1] == c;
        at += 2;
      } else if (at + 2 < pattern.length && pattern[at + 1] == '-') {
        found |=
            Math.min(pattern[at], pattern[at + 2]) <= c
                && c <= Math.max(pattern[at], pattern[at + 2]);
        at += 3;
      } else {
        found |= pattern[at++] == c;
      }
    }
    int end = Math.min(at + 1, pattern.length);
    return found == negated ? -end : end;
  }
}
