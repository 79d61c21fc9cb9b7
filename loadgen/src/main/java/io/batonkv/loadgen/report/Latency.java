package io.batonkv.loadgen.report;

import org.HdrHistogram.Histogram;

/** Percentiles of latency, in microseconds; all 0 when nothing completed. */
public record Latency(double p50, double p99, double p999, double max) {
  public static Latency of(Histogram nanos) {
    return new Latency(
        micros(nanos, 50), micros(nanos, 99), micros(nanos, 99.9), nanos.getMaxValue() / 1e3);
  }

  private static double micros(Histogram nanos, double percentile) {
    return nanos.getValueAtPercentile(percentile) / 1e3;
  }
}
