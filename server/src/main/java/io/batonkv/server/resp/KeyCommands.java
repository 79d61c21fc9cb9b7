package io.batonkv.server.resp;

import static io.batonkv.server.resp.TransactionKeys.NEVER;
import static java.util.Objects.requireNonNull;

import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Predicate;

/** The commands on keys and their deadlines. Each throws, if at all, before it writes a key. */
final class KeyCommands {
  private static final List<String> EXPIRE_OPTIONS = List.of("nx", "xx", "gt", "lt");

  private KeyCommands() {}

  static void exists(CommandContext c) {
    count(c, c.keys()::has);
  }

  static void del(CommandContext c) {
    count(c, c.keys()::delete);
  }

  static void type(CommandContext c) {
    c.out().status(c.keys().has(c.key()) ? "string" : "none");
  }

  static void rename(CommandContext c) {
    move(c, true);
    c.out().ok();
  }

  static void renamenx(CommandContext c) {
    c.out().flag(move(c, false));
  }

  static void copy(CommandContext c) {
    RespArguments words = c.words();
    boolean replace = false;
    for (int i = 3; i < words.count(); i++) {
      if (words.is(i, "replace")) {
        replace = true;
      } else if (words.is(i, "db") && ++i < words.count()) {
        ConnectionCommands.checkDatabase(words.integer(i));
      } else {
        throw RespError.syntax();
      }
    }
    if (Arrays.equals(c.key(), words.bytes(2))) {
      throw new RespError("ERR source and destination objects are the same");
    }
    c.out().flag(copyEntry(c, replace));
  }

  static void ttl(CommandContext c, ExpiryUnit unit) {
    long deadlineMs = c.keys().deadlineMs(c.key());
    if (deadlineMs == NEVER) {
      c.out().integer(c.keys().has(c.key()) ? -1 : -2);
    } else {
      c.out().integer(unit.tell(deadlineMs, c.keys().nowMs));
    }
  }

  static void expire(CommandContext c, ExpiryUnit unit) {
    Set<String> options = expireOptions(c.words());
    long deadlineMs = unit.deadlineMs(c, 2);
    byte[] key = c.key();
    byte[] value = c.keys().get(key);
    long oldMs = c.keys().deadlineMs(key);
    if (value == null
        || (options.contains("nx") && oldMs != NEVER)
        || (options.contains("xx") && oldMs == NEVER)
        || (options.contains("gt") && deadlineMs <= oldMs)
        || (options.contains("lt") && oldMs != NEVER && deadlineMs >= oldMs)) {
      c.out().flag(false);
    } else {
      c.keys().putUntil(key, value, deadlineMs);
      c.out().flag(true);
    }
  }

  static void persist(CommandContext c) {
    byte[] key = c.key();
    boolean expires = c.keys().deadlineMs(key) != NEVER;
    if (expires) {
      c.keys().put(key, requireNonNull(c.keys().get(key)), NEVER);
    }
    c.out().flag(expires);
  }

  private static Set<String> expireOptions(RespArguments words) {
    Set<String> options = new HashSet<>();
    for (int i = 3; i < words.count(); i++) {
      int word = i;
      options.add(
          EXPIRE_OPTIONS.stream()
              .filter(option -> words.is(word, option))
              .findAny()
              .orElseThrow(() -> new RespError("ERR Unsupported option " + words.quote(word))));
    }
    if (options.contains("nx") && options.size() > 1) {
      throw new RespError("ERR NX and XX, GT or LT options at the same time are not compatible");
    } else if (options.contains("gt") && options.contains("lt")) {
      throw new RespError("ERR GT and LT options at the same time are not compatible");
    }
    return options;
  }

  private static void count(CommandContext c, Predicate<byte[]> action) {
    int count = 0;
    for (int i = 1; i < c.words().count(); i++) {
      count += action.test(c.words().bytes(i)) ? 1 : 0;
    }
    c.out().integer(count);
  }

  private static boolean move(CommandContext c, boolean replace) {
    if (!c.keys().has(c.key())) {
      throw new RespError("ERR no such key");
    }
    return !Arrays.equals(c.key(), c.words().bytes(2))
        && copyEntry(c, replace)
        && c.keys().delete(c.key());
  }

  private static boolean copyEntry(CommandContext c, boolean replace) {
    byte[] value = c.keys().get(c.key());
    byte[] target = c.words().bytes(2);
    if (value == null || (!replace && c.keys().has(target))) {
      return false;
    }
    c.keys().put(target, value, c.keys().deadlineMs(c.key()));
    return true;
  }
}
