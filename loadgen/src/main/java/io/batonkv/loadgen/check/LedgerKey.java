package io.batonkv.loadgen.check;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.Serializable;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.IntStream;

/**
 * One of a {@link Ledger}'s keys, such as {@code ledger-000012-c}. The first few are accounts,
 * whose balances add up to zero. The rest are notes, which hold no money and so may be written
 * blindly.
 */
record LedgerKey(int ledger, int index) implements Serializable {
  static final String PREFIX = "ledger-";
  static final int ACCOUNTS = 6;
  static final int COUNT = 10;

  private static final Pattern NAME = Pattern.compile(PREFIX + "(\\d{6})-([a-j])");

  /** In the order of their bytes. */
  static List<LedgerKey> allOf(int ledger) {
    return IntStream.range(0, COUNT).mapToObj(index -> new LedgerKey(ledger, index)).toList();
  }

  static LedgerKey parse(byte[] bytes) {
    String text = new String(bytes, US_ASCII);
    Matcher name = NAME.matcher(text);
    if (!name.matches()) {
      throw new IllegalArgumentException("nobody wrote the key " + text);
    }
    return new LedgerKey(Integer.parseInt(name.group(1)), name.group(2).charAt(0) - 'a');
  }

  static String nameOf(int ledger) {
    return String.format(Locale.ROOT, "%s%06d", PREFIX, ledger);
  }

  char letter() {
    return (char) ('a' + index);
  }

  byte[] bytes() {
    return toString().getBytes(US_ASCII);
  }

  @Override
  public String toString() {
    return nameOf(ledger) + "-" + letter();
  }
}
