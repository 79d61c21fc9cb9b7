package io.batonkv.loadgen.report;

import java.util.Arrays;

/** The median and the range of a figure that was measured several times. */
public record Spread(double min, double median, double max) {
  /** There must be a value. */
  public static Spread of(double[] values) {
    double[] sorted = Arrays.stream(values).sorted().toArray();
    int last = sorted.length - 1;
    return new Spread(sorted[0], (sorted[last / 2] + sorted[(last + 1) / 2]) / 2, sorted[last]);
  }
}
