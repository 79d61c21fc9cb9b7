package io.batonkv.server.resp;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.util.Arrays;

/** The words of one command, its name first, as a view of bytes that lie elsewhere. */
final class RespArguments {
  /** What {@link #parseInteger} returns for text that is no integer, and for the lowest one. */
  static final long NO_INTEGER = Long.MIN_VALUE;

  static final int QUOTED_BYTES = 128;

  private static final byte[] NO_BYTES = {};
  private static final int FIRST_CAPACITY = 8;
  private static final int KEPT_CAPACITY = 256;

  private byte[] array = NO_BYTES;
  private int base;
  private int count;

  /** For each word, its offset from the base and then its length. */
  private int[] spans = new int[2 * FIRST_CAPACITY];

  /** Reads digits as Valkey does: with no plus sign, no leading zero and no space. */
  static long parseInteger(byte[] text, int from, int to) {
    boolean negative = from < to && text[from] == '-';
    int first = negative ? from + 1 : from;
    if (first == to || (text[first] == '0' && to - from > 1)) {
      return NO_INTEGER;
    }
    long sum = 0;
    for (int i = first; i < to; i++) {
      int digit = text[i] - '0';
      if (digit < 0 || digit > 9 || sum > (Long.MAX_VALUE - digit) / 10) {
        return NO_INTEGER;
      }
      sum = sum * 10 + digit;
    }
    return negative ? -sum : sum;
  }

  /** As above, for the whole range of a long. */
  static long integerOf(byte[] text, int from, int to) {
    long value = parseInteger(text, from, to);
    if (value == NO_INTEGER
        && (to - from != 20 || !new String(text, from, 20, ISO_8859_1).equals("" + value))) {
      throw new RespError(RespError.NOT_AN_INTEGER);
    }
    return value;
  }

  int count() {
    return count;
  }

  byte[] array() {
    return array;
  }

  int offset(int word) {
    assert word < count;
    return base + spans[2 * word];
  }

  int length(int word) {
    return spans[2 * word + 1];
  }

  byte[] bytes(int word) {
    return Arrays.copyOfRange(array, offset(word), offset(word) + length(word));
  }

  /** Latin-1 gives each byte a character of its own, so a reply can quote it exactly. */
  String text(int word) {
    return new String(array, offset(word), length(word), ISO_8859_1);
  }

  /** The word for an error to quote, which is cut as Valkey cuts it. */
  String quote(int word) {
    return quote(word, QUOTED_BYTES);
  }

  String quote(int word, int maxBytes) {
    int length = 0;
    while (length < Math.min(maxBytes, length(word)) && array[offset(word) + length] != 0) {
      length++;
    }
    return new String(array, offset(word), length, ISO_8859_1);
  }

  long integer(int word) {
    return integerOf(array, offset(word), offset(word) + length(word));
  }

  /** As {@link #parseInteger}. */
  long tryInteger(int word) {
    return parseInteger(array, offset(word), offset(word) + length(word));
  }

  /** Whether the word is this one, which is in lower case, in either case. */
  boolean is(int word, String lowerCase) {
    if (length(word) != lowerCase.length()) {
      return false;
    }
    int at = offset(word);
    for (int i = 0; i < lowerCase.length(); i++) {
      int c = array[at + i];
      if ((c >= 'A' && c <= 'Z' ? c + ('a' - 'A') : c) != lowerCase.charAt(i)) {
        return false;
      }
    }
    return true;
  }

  /** About what a {@link #copy} takes of the heap. */
  int footprint() {
    return 96 + 8 * count + end();
  }

  /** The same words, in memory of their own. */
  RespArguments copy() {
    RespArguments copy = new RespArguments();
    copy.array = Arrays.copyOfRange(array, base, base + end());
    copy.spans = Arrays.copyOf(spans, 2 * count);
    copy.count = count;
    return copy;
  }

  void moveTo(byte[] array, int base) {
    this.array = array;
    this.base = base;
  }

  void add(int offsetFromBase, int length) {
    if (2 * count == spans.length) {
      spans = Arrays.copyOf(spans, 4 * count);
    }
    spans[2 * count] = offsetFromBase;
    spans[2 * count++ + 1] = length;
  }

  void clear() {
    array = NO_BYTES;
    count = 0;
    if (spans.length > 2 * KEPT_CAPACITY) {
      spans = new int[2 * FIRST_CAPACITY];
    }
  }

  private int end() {
    return spans[2 * count - 2] + spans[2 * count - 1];
  }
}
