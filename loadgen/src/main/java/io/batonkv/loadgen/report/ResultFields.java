package io.batonkv.loadgen.report;

import java.math.BigDecimal;
import java.math.RoundingMode;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * A result by the names that JSON and CSV give it, which are a promise to users' scripts. A value
 * is a string, a boolean, a number, more fields, or in JSON a list of fields.
 */
final class ResultFields {
  private final Map<String, Object> values = new LinkedHashMap<>();

  static ResultFields of(Result result) {
    Result.Setup setup = result.setup();
    Latency latency = result.latency();
    ResultFields fields =
        new ResultFields()
            .add("fabric", setup.fabric())
            .add("simulated", setup.figure() == Figure.MODELLED)
            .add("figure", setup.figure().label())
            .add("workload", setup.workload())
            .add("clients", setup.clients())
            .add("depth", setup.depth())
            .add("valueSize", setup.valueBytes())
            .add("schedule", setup.schedule())
            .add("ops", result.ops())
            .add("opsPerSecond", result.opsPerSecond())
            .add("errors", result.faults().errors())
            .add("misses", result.gets().misses())
            .add("verifyFailures", result.faults().verifyFailures())
            .add(
                "latencyMicros",
                new ResultFields()
                    .add("p50", latency.p50())
                    .add("p99", latency.p99())
                    .add("p999", latency.p999())
                    .add("max", latency.max()))
            .add("oneSidedGetShare", result.gets().oneSidedShare())
            .add("readsPerGet", result.gets().readsPerGet())
            .add("fairness", result.fairness())
            .add("linksPerMilli", result.turns().linksPerMilli())
            .add("window", result.turns().window())
            .add("turns", result.turns().count())
            .add(
                "turnWaitMicros",
                new ResultFields()
                    .add("p50", result.turns().waits().p50())
                    .add("p99", result.turns().waits().p99())
                    .add("max", result.turns().waits().max()));
    fields.addOptional(result);
    // Last, so that the columns of a CSV keep their places.
    fields.add("target", setup.target()).add("blocking", setup.blocking());
    if (result.cache() instanceof Result.Modelled model) {
      fields.add("rails", model.rails());
    }
    if (result.point() != null) {
      fields.addPoint(result.point());
    }
    fields
        .add("readBytesPerGet", result.gets().readBytesPerGet())
        .add("datagramShare", result.datagramShare())
        .add("thinkMicros", (double) setup.thinkNs() / 1e3);
    if (result.cache() instanceof Result.Modelled model) {
      fields.add("timeline", model.timeline().stream().map(ResultFields::of).toList());
    }
    return fields;
  }

  private static ResultFields of(Result.Interval interval) {
    return new ResultFields()
        .add("opsPerSecond", interval.opsPerSecond())
        .add("datagramShare", interval.datagramShare())
        .add("missRatio", interval.missRatio())
        .add("window", interval.window());
  }

  private void addPoint(SweepPoint point) {
    add("varied", point.varied())
        .add("runs", point.runs())
        .add(
            "spread",
            new ResultFields()
                .add("opsPerSecond", range(point.opsPerSecond()))
                .add("p99Micros", range(point.p99Micros())))
        .add("command", point.provenance().command())
        .add("version", point.provenance().version())
        .add("host", point.provenance().host());
  }

  private static ResultFields range(Spread spread) {
    return new ResultFields().add("min", spread.min()).add("max", spread.max());
  }

  private void addOptional(Result result) {
    if (result.setup().maxWaitNs() > 0) {
      add("maxWaitMicros", (double) result.setup().maxWaitNs() / 1e3);
    }
    if (result.cache() instanceof Result.Modelled model) {
      add("nic", model.nic()).add("missRatio", model.missRatio());
    } else if (result.cache() instanceof Result.Replayed replay) {
      add(
          "replay",
          new ResultFields().add("entries", replay.entries()).add("missRatio", replay.missRatio()));
    }
    Result.Rate rate = result.rate();
    if (rate != null) {
      add(
          "rate",
          new ResultFields()
              .add("target", rate.target())
              .add("kept", rate.kept())
              .add("unsent", rate.unsent()));
    }
  }

  /** Nested fields are a map here, and fractions a {@link BigDecimal}. */
  Map<String, Object> values() {
    return values;
  }

  ResultFields add(String name, Object value) {
    values.put(name, plain(value));
    return this;
  }

  private static Object plain(Object value) {
    if (value instanceof ResultFields nested) {
      return nested.values;
    } else if (value instanceof List<?> items) {
      return items.stream().map(ResultFields::plain).toList();
    }
    return value instanceof Double fraction ? rounded(fraction) : value;
  }

  /** A fraction always has a decimal point and never an exponent, so a field keeps one type. */
  private static BigDecimal rounded(double fraction) {
    BigDecimal rounded =
        BigDecimal.valueOf(fraction).setScale(4, RoundingMode.HALF_EVEN).stripTrailingZeros();
    return rounded.setScale(Math.max(1, rounded.scale()), RoundingMode.UNNECESSARY);
  }
}
