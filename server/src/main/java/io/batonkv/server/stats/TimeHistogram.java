package io.batonkv.server.stats;

import java.util.Arrays;
import java.util.concurrent.atomic.AtomicLongArray;
import java.util.stream.LongStream;

/**
 * Counts times in fixed buckets, whose bounds are 1, 2, 3, 5 and 7 times each power of ten from 1
 * us to 70 s. So the histograms of workers, nodes and moments can be added and subtracted.
 * Thread-safe.
 */
public final class TimeHistogram {
  private static final long[] BOUNDS_NS =
      LongStream.iterate(1000, decade -> 10 * decade)
          .limit(8)
          .flatMap(decade -> LongStream.of(1, 2, 3, 5, 7).map(step -> step * decade))
          .toArray();

  /** The last bucket has all that is beyond the bounds. */
  public static final int BUCKETS = BOUNDS_NS.length + 1;

  /** The sum follows the buckets. A double never wraps, however many requests wait at once. */
  private static final int SUM = BUCKETS;

  private final AtomicLongArray cells = new AtomicLongArray(BUCKETS + 1);

  /** The longest time that counts in a bucket. */
  public static double boundNs(int bucket) {
    return bucket < BOUNDS_NS.length ? (double) BOUNDS_NS[bucket] : Double.POSITIVE_INFINITY;
  }

  /** Counts a time for so many events, of which it may be a sample. */
  public void record(long timeNs, int events) {
    int found = Arrays.binarySearch(BOUNDS_NS, timeNs);
    cells.getAndAdd(found < 0 ? -found - 1 : found, events);
    long sum;
    do {
      sum = cells.get(SUM);
    } while (!cells.compareAndSet(
        SUM,
        sum,
        Double.doubleToRawLongBits(Double.longBitsToDouble(sum) + (double) timeNs * events)));
  }

  public Reading read() {
    long[] counts = new long[BUCKETS];
    Arrays.setAll(counts, cells::get);
    return new Reading(counts, Double.longBitsToDouble(cells.get(SUM)));
  }

  /** A histogram's counts at one moment, or between two. */
  public static final class Reading {
    public static final Reading EMPTY = new Reading(new long[BUCKETS], 0);

    private final long[] counts;
    private final double sumNs;

    private Reading(long[] counts, double sumNs) {
      this.counts = counts;
      this.sumNs = sumNs;
    }

    public Reading plus(Reading other) {
      return combine(other, 1);
    }

    public Reading since(Reading earlier) {
      return combine(earlier, -1);
    }

    public long[] counts() {
      return counts.clone();
    }

    public long count() {
      return LongStream.of(counts).sum();
    }

    public double sumNs() {
      return sumNs;
    }

    /** Zero if it is empty. */
    public double meanNs() {
      return count() == 0 ? 0 : sumNs / (double) count();
    }

    /**
     * The lowest bound that this share of the times do not exceed, or the highest bound of all.
     * Zero if it is empty.
     */
    public long quantileNs(double share) {
      double left = Math.max(1, share * (double) count());
      for (int bucket = 0; bucket < BUCKETS; bucket++) {
        left -= (double) counts[bucket];
        if (left <= 0) {
          return BOUNDS_NS[Math.min(bucket, BOUNDS_NS.length - 1)];
        }
      }
      return 0;
    }

    private Reading combine(Reading other, int sign) {
      long[] combined = new long[BUCKETS];
      Arrays.setAll(combined, bucket -> counts[bucket] + sign * other.counts[bucket]);
      return new Reading(combined, sumNs + sign * other.sumNs);
    }
  }
}
