package io.batonkv.loadgen.load;

import java.util.random.RandomGenerator;

/**
 * Draws ranks exactly by Zipf's law, with Hörmann and Derflinger's rejection-inversion: a point is
 * drawn under the continuous curve x^-s and kept if it lies within its rank's true weight. It needs
 * no table and no sum over the keys, so their count can be huge and can grow.
 */
final class ZipfianRanks {
  private static final double EXPONENT = 0.99;
  private static final double RISE = 1 - EXPONENT;
  private static final double FIRST_AREA = area(1.5) - 1;

  /** A point no further than this below its rank is always kept, which saves two powers. */
  private static final double SURELY_KEPT = 2 - point(area(2.5) - weight(2));

  private final RandomGenerator random;
  private long count;
  private double lastArea;

  ZipfianRanks(RandomGenerator random) {
    this.random = random;
  }

  /** From 0, the most frequent, to {@code ranks - 1}. */
  long next(long ranks) {
    if (ranks != count) {
      count = ranks;
      lastArea = area((double) ranks + 0.5);
    }
    while (true) {
      double area = FIRST_AREA + random.nextDouble() * (lastArea - FIRST_AREA);
      double point = point(area);
      double rank = Math.max(1, Math.min((double) ranks, Math.rint(point)));
      if (rank - point <= SURELY_KEPT || area >= area(rank + 0.5) - weight(rank)) {
        return (long) rank - 1;
      }
    }
  }

  /** Of a rank that counts from 1. */
  static double weight(double rank) {
    return Math.pow(rank, -EXPONENT);
  }

  /** The integral of the weight from 1 to the point. */
  private static double area(double point) {
    return (Math.pow(point, RISE) - 1) / RISE;
  }

  /**
   * The inverse of {@link #area}. The power is 1 / RISE, a hundred, which squaring reaches sooner.
   */
  private static double point(double area) {
    double base = 1 + area * RISE;
    double second = base * base;
    double fifth = second * second * base;
    double tenth = fifth * fifth;
    double twentyFifth = tenth * tenth * fifth;
    double fiftieth = twentyFifth * twentyFifth;
    return fiftieth * fiftieth;
  }
}
