package io.batonkv.server.resp;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.SplittableRandom;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Sequences of commands, valid and not, that keep clear of the differences that the manual lists.
 */
final class RandomCommands {
  /** Every time that is given absolutely is later than this, and every other is far earlier. */
  static final long ABSOLUTE_SECONDS = 4_000_000_000L;

  private static final List<String> KEYS =
      List.of(
          "a",
          "b",
          "c",
          "ab",
          "abc",
          "b]",
          "k:1",
          "k:2",
          "k-*",
          "\0\377\r\n",
          "x y",
          "L".repeat(1024));
  private static final List<String> NUMBERS =
      words(
          "0 1 -1 2 7 -5 10 99 007 -0 +3 1.5 9223372036854775807 9223372036854775806 -9223372036854775808 -9223372036854775807 9223372036854775808");
  private static final List<String> FLOATS =
      words(
          "0.1 0.2 -0.3 1e3 1E-5 .5 5. -0.0 3.0e2 1e-20 1e30 123456789.123456789 0x10 0x1.8p-1 inf -Infinity nan 1e5000 1e-5000 0e99999 1.2e4932 1.1e4932 1e-4950 1e . 0x 1f");
  private static final List<String> TEXTS =
      List.of("", " 1", "1 ", "hello", "\r\n", "it's \"q\" \\", "\0", "v".repeat(300));
  private static final List<String> OFFSETS =
      words("0 1 2 5 -1 -2 -5 40 -40 1000 x 16777216 9223372036854775807 -9223372036854775808");
  private static final List<String> JUNK =
      words("NX XX GET KEEPTTL PERSIST EX PXAT IFEQ GT LT REPLACE DB junk");
  private static final List<String> PATTERN_PARTS =
      words("* * ? a b c k : - [ ] ^ \\ [a-c] [^a] [c-a] 1 L");

  private static final List<String> ON_KEYS =
      List.of(
          "GET k",
          "GET k",
          "SET k v",
          "SET k v",
          "SET k n",
          "SET k v o",
          "SET k v o o",
          "SET k n o o o",
          "SETNX k v",
          "SETEX k s v",
          "PSETEX k m v",
          "GETSET k v",
          "GETDEL k",
          "GETEX k",
          "GETEX k o",
          "GETEX k o o",
          "MGET k k k",
          "MSET k v k n k v",
          "MSETNX k v k v",
          "DELIFEQ k v",
          "DELIFEQ k n",
          "INCR k",
          "DECR k",
          "INCRBY k n",
          "DECRBY k n",
          "INCRBYFLOAT k f",
          "INCRBYFLOAT k n",
          "SET k f",
          "APPEND k v",
          "STRLEN k",
          "GETRANGE k i i",
          "SUBSTR k i i",
          "SETRANGE k i v",
          "DEL k",
          "DEL k k k",
          "UNLINK k",
          "UNLINK k k",
          "EXISTS k",
          "EXISTS k k k",
          "TOUCH k k",
          "TYPE k",
          "RENAME k k",
          "RENAMENX k k",
          "COPY k k",
          "COPY k k REPLACE",
          "COPY k k DB n",
          "EXPIRE k s",
          "EXPIRE k s c",
          "PEXPIRE k m",
          "PEXPIRE k m c c",
          "EXPIREAT k S",
          "EXPIREAT k S c",
          "PEXPIREAT k M",
          "PEXPIREAT k M c",
          "TTL k",
          "PTTL k",
          "EXPIRETIME k",
          "PEXPIRETIME k",
          "PERSIST k");
  private static final List<String> LOCAL =
      List.of(
          "PING",
          "PING v",
          "ECHO v",
          "SELECT n",
          "CLIENT SETNAME v",
          "CLIENT GETNAME",
          "CLIENT SETINFO LIB-NAME v",
          "CLIENT NO-EVICT ON",
          "CLIENT NOSUCH",
          "CONFIG GET DATABASES",
          "CONFIG GET NOSUCH",
          "NOSUCH v k",
          "UNWATCH");
  private static final List<String> OUTSIDE_MULTI =
      List.of(
          "KEYS p",
          "KEYS p",
          "KEYS *",
          "DBSIZE",
          "EXEC",
          "DISCARD",
          "HELLO 2",
          "HELLO 3",
          "HELLO n",
          "AUTH v",
          "AUTH default v",
          "RESET",
          "FLUSHDB",
          "FLUSHALL ASYNC",
          "SCAN X",
          "SCAN 0 COUNT 0",
          "SCAN 0 TYPE NOSUCH");

  private final SplittableRandom random;
  private long timesGiven;

  RandomCommands(SplittableRandom random) {
    this.random = random;
  }

  /** A command, or a transaction. It leaves no key watched. */
  List<List<String>> nextEpisode() {
    int dice = random.nextInt(100);
    if (dice >= 5) {
      return List.of(command(dice < 8 ? OUTSIDE_MULTI : dice < 11 ? LOCAL : ON_KEYS));
    }
    List<List<String>> episode = new ArrayList<>();
    if (random.nextBoolean()) {
      episode.add(fill("WATCH k k k"));
      for (int i = random.nextInt(4); i > 0; i--) {
        episode.add(command(random.nextInt(10) == 0 ? LOCAL : ON_KEYS));
      }
    }
    episode.add(fill("MULTI"));
    for (int i = random.nextInt(7); i > 0; i--) {
      int kind = random.nextInt(60);
      episode.add(
          kind == 0
              ? fill(pick(List.of("MULTI", "WATCH k")))
              : command(kind < 6 ? LOCAL : ON_KEYS));
    }
    episode.add(fill(random.nextInt(8) > 0 ? "EXEC" : pick(List.of("DISCARD", "RESET", "EXEC k"))));
    return episode;
  }

  String pattern() {
    return Stream.generate(() -> pick(PATTERN_PARTS))
        .limit(random.nextInt(1, 5))
        .collect(Collectors.joining());
  }

  private List<String> command(List<String> templates) {
    List<String> words = fill(pick(templates));
    int count = words.size();
    switch (random.nextInt(40)) {
      case 0 -> words.add(pick(JUNK));
      case 1 ->
          words
              .subList(count > 1 && !words.get(0).equals("SCAN") ? count - 1 : count, count)
              .clear();
      case 2 ->
          words.set(
              count - 1,
              count > 1 && !words.get(0).equals("CLIENT") ? pick(JUNK) : words.get(count - 1));
      case 3, 4 -> words.set(0, words.get(0).toLowerCase(Locale.ROOT));
      default -> {}
    }
    return words;
  }

  private List<String> fill(String template) {
    List<String> words = new ArrayList<>();
    for (String part : words(template)) {
      switch (part) {
        case "k" -> words.add(pick(KEYS));
        case "v" -> words.add(pick(random.nextBoolean() ? TEXTS : NUMBERS));
        case "n" -> words.add(pick(NUMBERS));
        case "f" ->
            words.add(random.nextBoolean() ? pick(FLOATS) : "" + random.nextDouble(-1e4, 1e4));
        case "i" -> words.add(pick(OFFSETS));
        case "p" -> words.add(pattern());
        case "c" -> words.add(pick(words("NX XX GT LT gt")));
        case "o" ->
            words.addAll(
                fill(
                    pick(
                        List.of(
                            "NX", "XX", "get", "KEEPTTL", "PERSIST", "IFEQ v", "EX s", "px m",
                            "EXAT S", "PXAT M"))));
        case "s", "m", "S", "M" -> words.add(time(part));
        default -> words.add(part);
      }
    }
    return words;
  }

  /** Times to live are long and hours apart, so that no outcome depends on the speed of the run. */
  private String time(String unit) {
    if (random.nextInt(8) == 0) {
      String special =
          switch (unit) {
            case "S", "M" -> "1000";
            default -> "9223372036854775807";
          };
      return pick(List.of("0", "-1", "x", "", "-9223372036854775807", special));
    }
    return Long.toString(
        switch (unit) {
          case "s" -> nextSeconds();
          case "m" -> nextSeconds() * 1000;
          case "S" -> ABSOLUTE_SECONDS + random.nextInt(1, 4);
          default -> ABSOLUTE_SECONDS * 1000 + random.nextInt(2, 8) * 500L - random.nextInt(2);
        });
  }

  private long nextSeconds() {
    return (timesGiven++ * 7919 % 100_000 + 1) * 10_000;
  }

  private String pick(List<String> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  private static List<String> words(String text) {
    return List.of(text.split(" ", -1));
  }
}
