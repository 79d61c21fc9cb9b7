package io.batonkv.server.engine;

import java.nio.ByteBuffer;

/** A 64-bit integer as ASCII digits, the form in which counters are stored. Allocates nothing. */
final class Decimal {
  /** The length of the lowest one. */
  static final int MAX_BYTES = 20;

  private final ByteBuffer digits = ByteBuffer.allocate(MAX_BYTES);
  private long value;

  ByteBuffer digits() {
    return digits;
  }

  long value() {
    return value;
  }

  /**
   * Reads the first bytes of {@link #digits} into {@link #value}; false if they are no such
   * integer.
   */
  boolean parse(int length) {
    boolean negative = length > 0 && digits.get(0) == '-';
    int first = negative ? 1 : 0;
    // Summed below zero, where there is room for one more.
    long sum = 0;
    for (int i = first; i < length; i++) {
      int digit = digits.get(i) - '0';
      if (digit < 0 || digit > 9 || sum < (Long.MIN_VALUE + digit) / 10) {
        return false;
      }
      sum = sum * 10 - digit;
    }
    value = negative ? sum : -sum;
    return length > first && (negative || sum != Long.MIN_VALUE);
  }

  /** Whether the integer that has been parsed begins as 07 or -0 do. */
  boolean hasLeadingZero(int length) {
    return length > 1 && digits.get(digits.get(0) == '-' ? 1 : 0) == '0';
  }

  /** Writes a number at the end of {@link #digits}, and returns where it starts. */
  int format(long number) {
    int at = MAX_BYTES;
    long rest = number;
    do {
      digits.put(--at, (byte) ('0' + Math.abs(rest % 10)));
      rest /= 10;
    } while (rest != 0);
    if (number < 0) {
      digits.put(--at, (byte) '-');
    }
    return at;
  }
}
