package io.batonkv.server.resp;

import io.batonkv.protocol.wire.Limits;
import java.util.Arrays;

/**
 * A pattern of KEYS, SCAN or CONFIG GET: {@code *}, {@code ?}, {@code [a-z]}, {@code [^a]} and
 * {@code \}.
 */
final class Glob {
  private static final int MAX_BYTES = 4 * Limits.MAX_KEY_BYTES;
  private static final int NO_MATCH = -1;

  private final byte[] pattern;

  Glob(byte[] pattern) {
    if (pattern.length > MAX_BYTES) {
      throw new RespError(
          "ERR the pattern has " + pattern.length + " bytes, and Baton's most is " + MAX_BYTES);
    }
    this.pattern = pattern;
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

  /** Only the latest star ever takes more, so the time is at most the product of the lengths. */
  boolean matches(byte[] text) {
    int at = 0;
    int afterStar = NO_MATCH;
    int starEnd = 0;
    for (int i = 0; i < text.length; ) {
      if (at < pattern.length && pattern[at] == '*') {
        afterStar = ++at;
        starEnd = i;
        continue;
      }
      at = at < pattern.length ? matchOne(at, text[i++]) : NO_MATCH;
      if (at == NO_MATCH && afterStar == NO_MATCH) {
        return false;
      } else if (at == NO_MATCH) {
        at = afterStar;
        i = ++starEnd;
      }
    }
    while (at < pattern.length && pattern[at] == '*') {
      at++;
    }
    return at == pattern.length;
  }

  /** Returns where the pattern goes on, if its element at this offset matches the byte. */
  private int matchOne(int at, byte c) {
    if (pattern[at] == '[') {
      return matchClass(at + 1, c);
    } else if (pattern[at] == '\\' && at + 1 < pattern.length) {
      return pattern[at + 1] == c ? at + 2 : NO_MATCH;
    }
    return pattern[at] == '?' || pattern[at] == c ? at + 1 : NO_MATCH;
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
    return found == negated ? NO_MATCH : Math.min(at + 1, pattern.length);
  }
}
