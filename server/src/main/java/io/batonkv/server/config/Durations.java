package io.batonkv.server.config;

import java.math.BigDecimal;
import java.math.RoundingMode;
import java.time.Duration;
import java.util.Locale;
import java.util.concurrent.TimeUnit;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import picocli.CommandLine.ITypeConverter;

/** Durations as people write them. Only 0 may lack a unit: 10 could be seconds or milliseconds. */
public final class Durations {
  private static final Pattern DURATION =
      Pattern.compile("(\\d+(?:\\.\\d+)?)\\h*(ns|us|\u00b5s|ms|s|sec|m|min|h|d)");

  /** Small enough that adding a few durations to a clock reading in nanoseconds cannot overflow. */
  private static final long MAX_DAYS = 10_000;

  private Durations() {}

  public static Duration parse(String text) {
    String spelt = text.strip().toLowerCase(Locale.ROOT);
    if (spelt.equals("0")) {
      return Duration.ZERO;
    }
    Matcher duration = DURATION.matcher(spelt);
    if (!duration.matches()) {
      throw new UsageException(
          "'"
              + text
              + "' is not a duration: write a number, not below 0, and a unit (us, ms, s, m, h or"
              + " d), such as 500ms or 10s");
    }
    BigDecimal nanos =
        new BigDecimal(duration.group(1))
            .multiply(BigDecimal.valueOf(unit(duration.group(2)).toNanos(1)));
    if (nanos.compareTo(BigDecimal.valueOf(TimeUnit.DAYS.toNanos(MAX_DAYS))) > 0) {
      throw new UsageException("'" + text + "' is too long: the most is " + MAX_DAYS + "d");
    }
    return Duration.ofNanos(nanos.setScale(0, RoundingMode.UP).longValueExact());
  }

  /** The exact duration, in a form that {@link #parse} takes. */
  public static String spell(Duration duration) {
    long nanos = duration.toNanos();
    String name =
        Stream.of("h", "m", "s", "ms", "us")
            .filter(each -> nanos % unit(each).toNanos(1) == 0)
            .findFirst()
            .orElse("ns");
    return nanos == 0 ? "0" : nanos / unit(name).toNanos(1) + name;
  }

  private static TimeUnit unit(String name) {
    return switch (name) {
      case "ns" -> TimeUnit.NANOSECONDS;
      case "us", "\u00b5s" -> TimeUnit.MICROSECONDS;
      case "ms" -> TimeUnit.MILLISECONDS;
      case "s", "sec" -> TimeUnit.SECONDS;
      case "m", "min" -> TimeUnit.MINUTES;
      case "h" -> TimeUnit.HOURS;
      default -> TimeUnit.DAYS;
    };
  }

  /** For flags, such as time-outs, where 0 has no meaning. */
  public static final class Positive implements ITypeConverter<Duration> {
    @Override
    public Duration convert(String text) {
      Duration duration = parse(text);
      if (duration.isZero()) {
        throw new UsageException("'" + text + "' is too short: it must be above 0");
      }
      return duration;
    }
  }
}
