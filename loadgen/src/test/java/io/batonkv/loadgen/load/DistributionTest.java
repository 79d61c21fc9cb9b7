package io.batonkv.loadgen.load;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Arrays;
import java.util.SplittableRandom;
import java.util.function.LongUnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class DistributionTest {
  private static final int KEYS = 100;
  private static final int DRAWS = 500_000;

  @Test
  void latestFollowsZipfsLawFromTheNewestKeyDown() {
    int[] counts = counts(Distribution.LATEST, KEYS / 2);
    double total = IntStream.rangeClosed(1, KEYS).mapToDouble(r -> Math.pow(r, -0.99)).sum();
    for (int rank = 1; rank <= KEYS; rank++) {
      double expected = DRAWS * Math.pow(rank, -0.99) / total;
      assertEquals(expected, counts[KEYS - rank], 4 * Math.sqrt(expected), "rank " + rank);
    }
  }

  @Test
  void zipfianHasTheSameFrequenciesScatteredOverAllKeys() {
    int[] scattered = counts(Distribution.ZIPFIAN, KEYS);
    int[] ordered = counts(Distribution.LATEST, KEYS);
    assertNotEquals(ordered[KEYS - 1], scattered[0]);
    Arrays.sort(scattered);
    Arrays.sort(ordered);
    assertArrayEquals(ordered, scattered);
  }

  @Test
  void uniformFavoursNoKey() {
    for (int count : counts(Distribution.UNIFORM, KEYS)) {
      assertEquals(5000, count, 300);
    }
  }

  @ParameterizedTest
  @EnumSource
  void aSeedFixesTheChoicesAndTheyStayWithinAGrowingCount(Distribution distribution) {
    LongUnaryOperator one = distribution.chooser(1, new SplittableRandom(5));
    LongUnaryOperator other = distribution.chooser(1, new SplittableRandom(5));
    for (long keys = 1; keys < 4_000_000_000L; keys += 1 + keys / 100) {
      long key = one.applyAsLong(keys);
      assertEquals(key, other.applyAsLong(keys));
      assertTrue(key >= 0 && key < keys, key + " of " + keys);
    }
  }

  private static int[] counts(Distribution distribution, int loaded) {
    LongUnaryOperator chooser = distribution.chooser(loaded, new SplittableRandom(1));
    int[] counts = new int[KEYS];
    for (int i = 0; i < DRAWS; i++) {
      counts[(int) chooser.applyAsLong(KEYS)]++;
    }
    return counts;
  }
}
