package io.batonkv.server.config;

import java.math.BigDecimal;
import java.math.BigInteger;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import picocli.CommandLine.ITypeConverter;

/**
 * Sizes in bytes, as people write them. Every unit is a power of 1,024, as in the JVM's own flags,
 * so {@code 4k}, {@code 4KB} and {@code 4KiB} are all 4,096.
 */
public final class Sizes implements ITypeConverter<Long> {
  private static final String PREFIXES = "KMGT";
  private static final Pattern SIZE =
      Pattern.compile("(\\d+)\\h*B?|(\\d+(?:\\.\\d+)?)\\h*([KMGT])(?:I?B|I)?");

  @Override
  public Long convert(String text) {
    return parse(text);
  }

  public static long parse(String text) {
    Matcher size = SIZE.matcher(text.strip().toUpperCase(Locale.ROOT));
    if (!size.matches()) {
      throw new UsageException(
          "'" + text + "' is not a size: write one such as 64, 4k, 4KiB or 2GB, not below 0");
    }
    BigInteger bytes =
        size.group(1) != null
            ? new BigInteger(size.group(1))
            : new BigDecimal(size.group(2))
                .multiply(BigDecimal.valueOf(1L << (10 * (PREFIXES.indexOf(size.group(3)) + 1))))
                .toBigInteger();
    if (bytes.bitLength() >= Long.SIZE) {
      throw new UsageException("'" + text + "' is too large: a size is below 2^63 bytes");
    }
    return bytes.longValue();
  }

  /** The exact size, in a form that {@link #parse} takes. */
  public static String spell(long bytes) {
    int power =
        bytes == 0 ? 0 : Math.min(PREFIXES.length(), Long.numberOfTrailingZeros(bytes) / 10);
    return (bytes >> (10 * power)) + (power == 0 ? "" : PREFIXES.charAt(power - 1) + "iB");
  }

  /** In the largest unit that fits, to one decimal place where it is not whole. */
  public static String format(long bytes) {
    int power = Math.min(PREFIXES.length(), (63 - Long.numberOfLeadingZeros(bytes | 1)) / 10);
    if (power == 0) {
      return bytes + " B";
    }
    long unit = 1L << (10 * power);
    String number =
        bytes % unit == 0
            ? Long.toString(bytes / unit)
            : String.format(Locale.ROOT, "%.1f", (double) bytes / unit);
    return number + " " + PREFIXES.charAt(power - 1) + "iB";
  }
}
