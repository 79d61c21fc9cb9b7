package io.batonkv.server.resp;

import static io.batonkv.server.resp.TransactionKeys.NEVER;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.Objects.requireNonNullElse;

import io.batonkv.protocol.wire.Limits;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** The commands on values. Each throws, if at all, before it writes a key. */
final class StringCommands {
  private static final byte[] EMPTY = {};

  private StringCommands() {}

  /** The options of SET and GETEX. One may be repeated, but excludes the others of its group. */
  private static final class Options {
    String condition = "";
    int comparedWord;
    boolean get;

    String expiry = "";
    @Nullable ExpiryUnit unit;
    int timeWord;

    Options(RespArguments words, boolean set) {
      for (int i = set ? 3 : 2; i < words.count(); i++) {
        boolean hasNext = i + 1 < words.count();
        ExpiryUnit named = ExpiryUnit.named(words, i);
        if (set && (words.is(i, "nx") || words.is(i, "xx"))) {
          condition = choose(condition, words.is(i, "nx") ? "nx" : "xx");
        } else if (set && words.is(i, "ifeq") && hasNext && condition.isEmpty()) {
          condition = "ifeq";
          comparedWord = ++i;
        } else if (set && words.is(i, "get")) {
          get = true;
        } else if (words.is(i, set ? "keepttl" : "persist")) {
          expiry = choose(expiry, "untimed");
        } else if (named != null && hasNext) {
          expiry = choose(expiry, named.name());
          unit = named;
          timeWord = ++i;
        } else {
          throw RespError.syntax();
        }
      }
    }

    long deadlineMs(CommandContext c) {
      return unit == null ? NEVER : unit.positiveDeadlineMs(c, timeWord);
    }

    private static String choose(String before, String now) {
      if (!before.isEmpty() && !before.equals(now)) {
        throw RespError.syntax();
      }
      return now;
    }
  }

  static void get(CommandContext c) {
    c.out().bulk(c.keys().get(c.key()));
  }

  static void mget(CommandContext c) {
    c.out().array(c.words().count() - 1);
    for (int i = 1; i < c.words().count(); i++) {
      c.out().bulk(c.keys().get(c.words().bytes(i)));
    }
  }

  static void set(CommandContext c) {
    Options options = new Options(c.words(), true);
    long deadlineMs = options.deadlineMs(c);
    byte[] key = c.key();
    byte[] old = c.keys().get(key);
    boolean holds =
        switch (options.condition) {
          case "nx" -> old == null;
          case "xx" -> old != null;
          case "ifeq" -> Arrays.equals(old, c.words().bytes(options.comparedWord));
          default -> true;
        };
    if (holds && options.unit != null) {
      c.keys().putUntil(key, c.words().bytes(2), deadlineMs);
    } else if (holds) {
      c.keys()
          .put(
              key, c.words().bytes(2), options.expiry.isEmpty() ? NEVER : c.keys().deadlineMs(key));
    }
    if (options.get) {
      c.out().bulk(old);
    } else {
      SimpleCommand.Form.OK_OR_NIL.write(c.out(), holds, 0);
    }
  }

  static void setex(CommandContext c, ExpiryUnit unit) {
    c.keys().putUntil(c.key(), c.words().bytes(3), unit.positiveDeadlineMs(c, 2));
    c.out().ok();
  }

  static void getset(CommandContext c) {
    get(c);
    c.keys().put(c.key(), c.words().bytes(2), NEVER);
  }

  static void getdel(CommandContext c) {
    get(c);
    c.keys().delete(c.key());
  }

  static void getex(CommandContext c) {
    Options options = new Options(c.words(), false);
    long deadlineMs = options.deadlineMs(c);
    byte[] key = c.key();
    byte[] value = c.keys().get(key);
    c.out().bulk(value);
    if (value != null && options.unit != null) {
      c.keys().putUntil(key, value, deadlineMs);
    } else if (value != null && !options.expiry.isEmpty() && c.keys().deadlineMs(key) != NEVER) {
      c.keys().put(key, value, NEVER);
    }
  }

  static void mset(CommandContext c) {
    checkPairs(c);
    putPairs(c);
    c.out().ok();
  }

  static void msetnx(CommandContext c) {
    checkPairs(c);
    boolean free = true;
    for (int i = 1; i < c.words().count(); i += 2) {
      free &= !c.keys().has(c.words().bytes(i));
    }
    if (free) {
      putPairs(c);
    }
    c.out().flag(free);
  }

  static void delifeq(CommandContext c) {
    c.out()
        .flag(Arrays.equals(c.keys().get(c.key()), c.words().bytes(2)) && c.keys().delete(c.key()));
  }

  static void decrby(CommandContext c) {
    long delta = c.words().integer(2);
    if (delta == Long.MIN_VALUE) {
      throw new RespError("ERR decrement would overflow");
    }
    increment(c, -delta);
  }

  static void increment(CommandContext c, long delta) {
    byte[] old = c.keys().get(c.key());
    long sum;
    try {
      sum = Math.addExact(old == null ? 0 : RespArguments.integerOf(old, 0, old.length), delta);
    } catch (ArithmeticException e) {
      throw new RespError(RespError.OVERFLOW);
    }
    c.keys().update(c.key(), Long.toString(sum).getBytes(ISO_8859_1));
    c.out().integer(sum);
  }

  static void incrbyfloat(CommandContext c) {
    TransactionKeys.checkKey(c.key());
    byte[] sum =
        LongDouble.sum(
            requireNonNullElse(c.keys().get(c.key()), new byte[] {'0'}),
            c.words().bytes(2),
            c::spend);
    c.keys().update(c.key(), sum);
    c.out().bulk(sum);
  }

  static void strlen(CommandContext c) {
    c.out().integer(valueOrEmpty(c).length);
  }

  static void getrange(CommandContext c) {
    long start = c.words().integer(2);
    long end = c.words().integer(3);
    byte[] value = valueOrEmpty(c);
    long first = Math.max(0, start < 0 ? value.length + start : start);
    long last = Math.min(value.length - 1, Math.max(0, end < 0 ? value.length + end : end));
    boolean none = first > last || (start < 0 && start > end);
    c.out().bulk(none ? EMPTY : Arrays.copyOfRange(value, (int) first, (int) last + 1));
  }

  static void append(CommandContext c) {
    overwrite(c, valueOrEmpty(c).length, 2);
  }

  static void setrange(CommandContext c) {
    long offset = c.words().integer(2);
    if (offset < 0) {
      throw new RespError("ERR offset is out of range");
    } else if (c.words().length(3) == 0) {
      strlen(c);
    } else {
      overwrite(c, offset, 3);
    }
  }

  private static void overwrite(CommandContext c, long offset, int word) {
    int length = c.words().length(word);
    if (offset > Limits.MAX_VALUE_BYTES - length) {
      throw new RespError("ERR string exceeds maximum allowed size (proto-max-bulk-len)");
    }
    TransactionKeys.checkKey(c.key());
    byte[] old = valueOrEmpty(c);
    int newLength = Math.max(old.length, (int) offset + length);
    c.spend(newLength);
    byte[] value = Arrays.copyOf(old, newLength);
    System.arraycopy(c.words().array(), c.words().offset(word), value, (int) offset, length);
    c.keys().update(c.key(), value);
    c.out().integer(value.length);
  }

  private static byte[] valueOrEmpty(CommandContext c) {
    return requireNonNullElse(c.keys().get(c.key()), EMPTY);
  }

  private static void checkPairs(CommandContext c) {
    if (c.words().count() % 2 == 0) {
      throw RespError.arity(c.name());
    }
    for (int i = 1; i < c.words().count(); i += 2) {
      TransactionKeys.checkKey(c.words().bytes(i));
    }
  }

  private static void putPairs(CommandContext c) {
    for (int i = 1; i < c.words().count(); i += 2) {
      c.keys().put(c.words().bytes(i), c.words().bytes(i + 1), NEVER);
    }
  }
}
