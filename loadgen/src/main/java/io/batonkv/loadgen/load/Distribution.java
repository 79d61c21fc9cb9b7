package io.batonkv.loadgen.load;

import io.batonkv.server.config.Spelling;
import java.util.List;
import java.util.function.LongUnaryOperator;
import java.util.random.RandomGenerator;

/** How often each key is chosen. */
public enum Distribution {
  /** All alike. */
  UNIFORM,
  /** The key of rank r in proportion to 1 / r^0.99, with the ranks scattered over the keys. */
  ZIPFIAN,
  /** As Zipfian, with the newest key first in rank. */
  LATEST;

  /** A prime above any count of keys, so that multiplying by it permutes them. */
  private static final long SCATTER = 2_654_435_761L;

  public static Distribution parse(String text) {
    return Spelling.choose(text, List.of(values()));
  }

  /**
   * For a run that has {@code loadedKeys} before any insert. Given how many keys there are now, the
   * chooser returns the number of one. It is not thread-safe.
   */
  public LongUnaryOperator chooser(long loadedKeys, RandomGenerator random) {
    ZipfianRanks ranks = new ZipfianRanks(random);
    return switch (this) {
      case UNIFORM -> random::nextLong;
      case LATEST -> keys -> keys - 1 - ranks.next(keys);
      case ZIPFIAN ->
          keys -> {
            // Inserted keys take the coldest ranks, so that the hot keys stay the same ones.
            long rank = ranks.next(keys);
            return rank < loadedKeys ? (rank + 1) * SCATTER % loadedKeys : rank;
          };
    };
  }
}
