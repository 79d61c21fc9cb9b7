package io.batonkv.server.monitor;

import com.codahale.metrics.MetricRegistry;
import io.prometheus.metrics.instrumentation.jvm.JvmBufferPoolMetrics;
import io.prometheus.metrics.instrumentation.jvm.JvmGarbageCollectorMetrics;
import io.prometheus.metrics.instrumentation.jvm.JvmMemoryMetrics;
import io.prometheus.metrics.instrumentation.jvm.ProcessMetrics;
import io.prometheus.metrics.model.registry.MultiCollector;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import io.prometheus.metrics.model.snapshots.CounterSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot;
import io.prometheus.metrics.model.snapshots.MetricSnapshot;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.util.List;
import java.util.stream.Collectors;

/**
 * Shows a node's registry to Prometheus. The stock bridge from Dropwizard would make every count a
 * gauge.
 */
final class Exposition implements MultiCollector {
  private final MetricRegistry metrics;

  private Exposition(MetricRegistry metrics) {
    this.metrics = metrics;
  }

  /** With the JVM's metrics, except those of threads, which pause every thread to be read. */
  static PrometheusRegistry of(MetricRegistry metrics) {
    PrometheusRegistry registry = new PrometheusRegistry();
    registry.register(new Exposition(metrics));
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
        .map(Reading.class::cast)
        .collect(Collectors.groupingBy(Reading::family))
        .forEach(
            (family, readings) ->
                all.metricSnapshot(
                    family.cumulative() ? counter(family, readings) : gauge(family, readings)));
    return all.build();
  }

  private static MetricSnapshot counter(Reading.Family family, List<Reading> readings) {
    CounterSnapshot.Builder counter =
        CounterSnapshot.builder().name(family.name()).help(family.help());
    for (Reading each : readings) {
      counter.dataPoint(
          CounterSnapshot.CounterDataPointSnapshot.builder()
              .labels(each.labels())
              .value(each.inBaseUnit())
              .build());
    }
    return counter.build();
  }

  private static MetricSnapshot gauge(Reading.Family family, List<Reading> readings) {
    GaugeSnapshot.Builder gauge = GaugeSnapshot.builder().name(family.name()).help(family.help());
    for (Reading each : readings) {
      gauge.dataPoint(
          GaugeSnapshot.GaugeDataPointSnapshot.builder()
              .labels(each.labels())
              .value(each.inBaseUnit())
              .build());
    }
    return gauge.build();
  }
}
