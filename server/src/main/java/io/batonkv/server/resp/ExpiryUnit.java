package io.batonkv.server.resp;

import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * The four ways to give or tell a key's <i>deadline</i>: the last millisecond in which it lives.
 */
enum ExpiryUnit {
  EX(1000, true),
  PX(1, true),
  EXAT(1000, false),
  PXAT(1, false);

  private final long unitMs;
  private final boolean relative;

  ExpiryUnit(long unitMs, boolean relative) {
    this.unitMs = unitMs;
    this.relative = relative;
  }

  /** The one that this option of SET or GETEX names, if any. */
  static @Nullable ExpiryUnit named(RespArguments words, int word) {
    for (ExpiryUnit unit : values()) {
      if (words.is(word, unit.name().toLowerCase(Locale.ROOT))) {
        return unit;
      }
    }
    return null;
  }

  /** The deadline that a word gives, which may be long past. */
  long deadlineMs(CommandContext c, int word) {
    try {
      long ms = Math.multiplyExact(c.words().integer(word), unitMs);
      return relative ? Math.addExact(ms, c.keys().nowMs) : ms;
    } catch (ArithmeticException e) {
      throw invalid(c);
    }
  }

  /** The same, for the commands that take only a positive number. */
  long positiveDeadlineMs(CommandContext c, int word) {
    if (c.words().integer(word) <= 0) {
      throw invalid(c);
    }
    return deadlineMs(c, word);
  }

  long tell(long deadlineMs, long nowMs) {
    return (Math.max(0, relative ? deadlineMs - nowMs : deadlineMs) + unitMs / 2) / unitMs;
  }

  private static RespError invalid(CommandContext c) {
    return new RespError("ERR invalid expire time in '" + c.name() + "' command");
  }
}
