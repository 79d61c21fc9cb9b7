package io.batonkv.server.config;

import java.math.BigInteger;
import java.util.Locale;
import java.util.regex.Pattern;
import picocli.CommandLine.ITypeConverter;

/** Whole numbers within limits. As a converter, it takes any positive {@code int}. */
public final class Counts implements ITypeConverter<Integer> {
  private static final Pattern WHOLE = Pattern.compile("[+-]?\\d+(_\\d{3})*");

  @Override
  public Integer convert(String text) {
    return (int) parse(text, 1, Integer.MAX_VALUE);
  }

  public static long parse(String text, long min, long max) {
    String digits = text.strip();
    if (!WHOLE.matcher(digits).matches()) {
      throw new UsageException("'" + text + "' is not a whole number: write digits only");
    }
    BigInteger count = new BigInteger(digits.replace("_", ""));
    if (count.compareTo(BigInteger.valueOf(min)) < 0
        || count.compareTo(BigInteger.valueOf(max)) > 0) {
      throw new UsageException(
          String.format(Locale.ROOT, "%s is out of range: use %,d to %,d", digits, min, max));
    }
    return count.longValue();
  }
}
