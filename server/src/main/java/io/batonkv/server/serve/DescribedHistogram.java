package io.batonkv.server.serve;

import static java.util.concurrent.TimeUnit.MINUTES;

import com.codahale.metrics.Histogram;
import com.codahale.metrics.SlidingWindowReservoir;
import com.codahale.metrics.Snapshot;
import com.codahale.metrics.UniformSnapshot;
import io.batonkv.server.stats.TimeHistogram;
import io.prometheus.metrics.model.snapshots.Labels;
import java.util.Arrays;
import java.util.function.Supplier;

/**
 * A Dropwizard histogram of microseconds that only shows a {@link TimeHistogram}, and knows how
 * Prometheus should see that.
 */
final class DescribedHistogram extends Histogram {
  private static final long WINDOW_NS = MINUTES.toNanos(1);

  /** A snapshot is so many evenly spaced quantiles. */
  private static final int POINTS = 1000;

  final DescribedGauge.Family family;
  final Labels labels;
  final Supplier<TimeHistogram.Reading> source;

  // Earlier readings, a window or more apart. The lock guards them.
  private TimeHistogram.Reading older = TimeHistogram.Reading.EMPTY;
  private TimeHistogram.Reading newer = TimeHistogram.Reading.EMPTY;
  private long newerAtNs = System.nanoTime();

  DescribedHistogram(
      DescribedGauge.Family family, Labels labels, Supplier<TimeHistogram.Reading> source) {
    super(new SlidingWindowReservoir(1));
    this.family = family;
    this.labels = labels;
    this.source = source;
  }

  @Override
  public long getCount() {
    return source.get().count();
  }

  /** For a reporter that asks at least once a minute, it covers the last minute or two. */
  @Override
  public synchronized Snapshot getSnapshot() {
    TimeHistogram.Reading now = source.get();
    if (System.nanoTime() - newerAtNs >= WINDOW_NS) {
      older = newer;
      newer = now;
      newerAtNs = System.nanoTime();
    }
    TimeHistogram.Reading recent = now.since(older);
    long[] micros = new long[recent.count() == 0 ? 0 : POINTS];
    Arrays.setAll(micros, i -> recent.quantileNs((i + 1.0) / POINTS) / 1000);
    return new UniformSnapshot(micros) {
      @Override
      public double getMean() {
        return recent.meanNs() / 1000;
      }
    };
  }
}
