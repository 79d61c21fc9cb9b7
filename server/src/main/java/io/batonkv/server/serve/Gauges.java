package io.batonkv.server.serve;

import com.codahale.metrics.MetricRegistry;
import io.batonkv.server.stats.TimeHistogram;
import io.prometheus.metrics.model.snapshots.Labels;
import java.util.function.BooleanSupplier;
import java.util.function.LongSupplier;
import java.util.function.Supplier;

/** Declares each metric once, for both JMX and Prometheus. Names are given as JMX has them. */
public final class Gauges {
  private static final String MICROS = "_micros";

  private final MetricRegistry registry;
  private final String prefix;
  private final String familyPrefix;
  private final Labels labels;

  public Gauges(MetricRegistry registry) {
    this(registry, "", "", Labels.EMPTY);
  }

  private Gauges(MetricRegistry registry, String prefix, String familyPrefix, Labels labels) {
    this.registry = registry;
    this.prefix = prefix;
    this.familyPrefix = familyPrefix;
    this.labels = labels;
  }

  /** For the metrics under {@code group.value}. Prometheus gets the value as a label. */
  public Gauges labelled(String group, String label, String value) {
    return new Gauges(registry, group + "." + value, group, Labels.of(label, value));
  }

  /** One that rises and falls. */
  public void level(String name, String help, LongSupplier source) {
    add(name, help, false, source);
  }

  /** One that counts from the node's start. */
  public void count(String name, String help, LongSupplier source) {
    add(name, help, true, source);
  }

  public void flag(String name, String help, BooleanSupplier source) {
    level(name, help, () -> source.getAsBoolean() ? 1 : 0);
  }

  /** A histogram of times. Its name ends in {@code micros}. */
  void times(String name, String help, Supplier<TimeHistogram.Reading> source) {
    registry.register(
        MetricRegistry.name(prefix, name),
        new DescribedHistogram(familyOf(name, help, true), labels, source));
  }

  /** Takes out the metrics of a {@link #labelled} group. */
  void remove(String... names) {
    for (String name : names) {
      registry.remove(MetricRegistry.name(prefix, name));
    }
  }

  private void add(String name, String help, boolean cumulative, LongSupplier source) {
    registry.register(
        MetricRegistry.name(prefix, name),
        new DescribedGauge(familyOf(name, help, cumulative), labels, source));
  }

  private DescribedGauge.Family familyOf(String name, String help, boolean cumulative) {
    // Prometheus keeps the suffix _count for histograms, and wants times in seconds.
    String exported =
        MetricRegistry.name("baton", familyPrefix, name)
            .replace('.', '_')
            .replaceFirst("_count$", "");
    return new DescribedGauge.Family(
        exported.replace(MICROS, "_seconds"),
        help,
        cumulative,
        exported.endsWith(MICROS) ? 1e6 : 1);
  }
}
