package io.batonkv.server.serve;

import com.codahale.metrics.MetricRegistry;
import io.batonkv.server.stats.TimeHistogram;
import io.prometheus.metrics.instrumentation.jvm.JvmBufferPoolMetrics;
import io.prometheus.metrics.instrumentation.jvm.JvmGarbageCollectorMetrics;
import io.prometheus.metrics.instrumentation.jvm.JvmMemoryMetrics;
import io.prometheus.metrics.instrumentation.jvm.ProcessMetrics;
import io.prometheus.metrics.model.registry.MultiCollector;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import io.prometheus.metrics.model.snapshots.ClassicHistogramBuckets;
import io.prometheus.metrics.model.snapshots.CounterSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot;
import io.prometheus.metrics.model.snapshots.HistogramSnapshot;
import io.prometheus.metrics.model.snapshots.MetricSnapshot;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;

/**
 * Shows a node's registry to Prometheus. The stock bridge from Dropwizard would make every count a
 * gauge.
 */
final class PrometheusExport implements MultiCollector {
  private final MetricRegistry metrics;

  private PrometheusExport(MetricRegistry metrics) {
    this.metrics = metrics;
  }

  /** With the JVM's metrics, except those of threads, which pause every thread to be read. */
  static PrometheusRegistry of(MetricRegistry metrics) {
    PrometheusRegistry registry = new PrometheusRegistry();
    registry.register(new PrometheusExport(metrics));
    JvmMemoryMetrics.builder().register(registry);
    JvmBufferPoolMetrics.builder().register(registry);
    JvmGarbageCollectorMetrics.builder().register(registry);
    ProcessMetrics.builder().register(registry);
    return registry;
  }

  @Override
  public MetricSnapshots collect() {
    MetricSnapshots.Builder all = MetricSnapshots.builder();
    metrics.getGauges().values().stream()
        .map(DescribedGauge.class::cast)
        .collect(Collectors.groupingBy(DescribedGauge::family))
        .forEach(
            (family, readings) ->
                all.metricSnapshot(
                    family.cumulative() ? counter(family, readings) : gauge(family, readings)));
    metrics.getHistograms().values().stream()
        .map(DescribedHistogram.class::cast)
        .collect(Collectors.groupingBy(each -> each.family))
        .forEach((family, members) -> all.metricSnapshot(histogram(family, members)));
    return all.build();
  }

  private static MetricSnapshot histogram(
      DescribedGauge.Family family, List<DescribedHistogram> members) {
    double[] bounds = new double[TimeHistogram.BUCKETS];
    Arrays.setAll(bounds, bucket -> TimeHistogram.boundNs(bucket) / 1e9);
    HistogramSnapshot.Builder histogram =
        HistogramSnapshot.builder().name(family.name()).help(family.help());
    for (DescribedHistogram each : members) {
      TimeHistogram.Reading times = each.source.get();
      histogram.dataPoint(
          HistogramSnapshot.HistogramDataPointSnapshot.builder()
              .labels(each.labels)
              .classicHistogramBuckets(ClassicHistogramBuckets.of(bounds, times.counts()))
              .sum(times.sumNs() / 1e9)
              .build());
    }
    return histogram.build();
  }

  private static MetricSnapshot counter(
      DescribedGauge.Family family, List<DescribedGauge> readings) {
    CounterSnapshot.Builder counter =
        CounterSnapshot.builder().name(family.name()).help(family.help());
    for (DescribedGauge each : readings) {
      counter.dataPoint(
          CounterSnapshot.CounterDataPointSnapshot.builder()
              .labels(each.labels())
              .value(each.inBaseUnit())
              .build());
    }
    return counter.build();
  }

  private static MetricSnapshot gauge(DescribedGauge.Family family, List<DescribedGauge> readings) {
    GaugeSnapshot.Builder gauge = GaugeSnapshot.builder().name(family.name()).help(family.help());
    for (DescribedGauge each : readings) {
      gauge.dataPoint(
          GaugeSnapshot.GaugeDataPointSnapshot.builder()
              .labels(each.labels())
              .value(each.inBaseUnit())
              .build());
    }
    return gauge.build();
  }
}
