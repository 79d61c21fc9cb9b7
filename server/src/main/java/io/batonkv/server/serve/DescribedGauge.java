package io.batonkv.server.serve;

import com.codahale.metrics.Gauge;
import io.prometheus.metrics.model.snapshots.Labels;
import java.util.function.LongSupplier;

/** A Dropwizard gauge that knows how Prometheus should see it. */
record DescribedGauge(Family family, Labels labels, LongSupplier source) implements Gauge<Long> {
  /**
   * What readings that differ only in their labels share.
   *
   * @param divisor brings a value to the unit in the name
   */
  record Family(String name, String help, boolean cumulative, double divisor) {}

  @Override
  public Long getValue() {
    return source.getAsLong();
  }

  double inBaseUnit() {
    return (double) source.getAsLong() / family.divisor();
  }
}
