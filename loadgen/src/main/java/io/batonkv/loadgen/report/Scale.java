package io.batonkv.loadgen.report;

import java.util.List;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;

/** Maps values to the share of an axis that lies below them, and knows round values to mark. */
record Scale(boolean logarithmic, double low, double high, List<Double> ticks) {
  private static final int MOST_STEPS = 5;

  /** From zero, so that heights compare truly. */
  static Scale linear(double max) {
    double top = max > 0 ? max : 1;
    double power = Math.pow(10, Math.floor(Math.log10(top / MOST_STEPS)));
    double step =
        DoubleStream.of(1, 2, 5)
            .map(times -> times * power)
            .filter(size -> size * MOST_STEPS >= top)
            .findFirst()
            .orElse(10 * power);
    int steps = (int) Math.ceil(top / step);
    return new Scale(
        false, 0, steps * step, IntStream.rangeClosed(0, steps).mapToObj(i -> i * step).toList());
  }

  /** Whole powers of ten, around values that are above zero. */
  static Scale decades(double min, double max) {
    int first = (int) Math.floor(Math.log10(min));
    int last = Math.max(first + 1, (int) Math.ceil(Math.log10(max)));
    List<Double> ticks = IntStream.rangeClosed(first, last).mapToObj(i -> Math.pow(10, i)).toList();
    return new Scale(true, Math.pow(10, first), Math.pow(10, last), ticks);
  }

  /** Marked at the values themselves, which are in order and at least two. */
  static Scale through(List<Double> values, boolean logarithmic) {
    return new Scale(logarithmic, values.get(0), values.get(values.size() - 1), values);
  }

  double share(double value) {
    return logarithmic
        ? Math.log(value / low) / Math.log(high / low)
        : (value - low) / (high - low);
  }
}
