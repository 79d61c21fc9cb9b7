package io.batonkv.loadgen.report;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.Locale;

/** Numbers for people, the same in every locale. */
public final class Units {
  private static final MathContext THREE_DIGITS = new MathContext(3);

  private Units() {}

  public static String count(long count) {
    return String.format(Locale.ROOT, "%,d", count);
  }

  public static String percent(double share) {
    return String.format(Locale.ROOT, "%.1f%%", 100 * share);
  }

  /** In the unit that leaves few digits. */
  public static String time(double micros) {
    if (micros < 1e3) {
      return String.format(Locale.ROOT, "%.1f us", micros);
    }
    return micros < 1e6
        ? String.format(Locale.ROOT, "%.2f ms", micros / 1e3)
        : String.format(Locale.ROOT, "%.2f s", micros / 1e6);
  }

  /** As {@link #time}, with no trailing zeros. */
  public static String shortTime(double micros) {
    if (micros < 1e3) {
      return digits(micros) + " us";
    }
    return micros < 1e6 ? digits(micros / 1e3) + " ms" : digits(micros / 1e6) + " s";
  }

  /** In thousands or millions. */
  public static String shortCount(double count) {
    if (count < 1e3) {
      return digits(count);
    }
    return count < 1e6 ? digits(count / 1e3) + "k" : digits(count / 1e6) + "M";
  }

  private static String digits(double value) {
    return BigDecimal.valueOf(value).round(THREE_DIGITS).stripTrailingZeros().toPlainString();
  }
}
