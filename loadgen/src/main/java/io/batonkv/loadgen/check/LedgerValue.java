package io.batonkv.loadgen.check;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What a ledger's key holds. Its bytes end in filler, which shows a torn value and takes some
 * values out of their buckets.
 *
 * @param stamp names the write: {@code 41.2} is the second run of the function of call 41
 */
record LedgerValue(String stamp, long balance) implements Serializable {
  static final LedgerValue ABSENT = new LedgerValue("absent", 0);

  private static final LedgerValue GARBLED = new LedgerValue("garbled", 0);
  private static final int MAX_FILLER_BYTES = 400;
  private static final Pattern HEAD = Pattern.compile("([0-9.]+) (-?[0-9]{1,18}) ");

  static LedgerValue parse(byte @Nullable [] bytes) {
    if (bytes == null) {
      return ABSENT;
    }
    Matcher head = HEAD.matcher(new String(bytes, US_ASCII));
    if (!head.lookingAt()) {
      return GARBLED;
    }
    LedgerValue value = new LedgerValue(head.group(1), Long.parseLong(head.group(2)));
    return Arrays.equals(bytes, value.bytes()) ? value : GARBLED;
  }

  boolean isAbsent() {
    return equals(ABSENT);
  }

  byte[] bytes() {
    String head = stamp + " " + balance + " ";
    SplittableRandom random = new SplittableRandom(head.hashCode());
    byte[] bytes = new byte[head.length() + random.nextInt(MAX_FILLER_BYTES)];
    random.nextBytes(bytes);
    return ByteBuffer.wrap(bytes).put(head.getBytes(US_ASCII)).array();
  }

  @Override
  public String toString() {
    return balance == 0 ? stamp : stamp + "($" + balance + ")";
  }
}
