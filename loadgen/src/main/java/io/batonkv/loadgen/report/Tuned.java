package io.batonkv.loadgen.report;

import java.util.List;
import java.util.Map;

/**
 * How a tuning ended.
 *
 * @param maxP99Micros infinite if there was no limit
 * @param held settings that were the same in every trial, and on which the result depends
 * @param importance by setting, its share in what moved throughput; the greatest first
 * @param defaults the medians of measuring them again, after the search
 * @param winner likewise
 */
public record Tuned(
    Ground ground,
    double maxP99Micros,
    Map<String, String> held,
    List<Trial> trials,
    Map<String, Double> importance,
    Trial defaults,
    Trial winner,
    Gain gain) {

  /** What the trials ran on. */
  public record Ground(String fabric, Figure figure) {}

  /** The winner's throughput over that of the defaults, with its 95% confidence interval. */
  public record Gain(double ratio, double low, double high) {
    public static final Gain NONE = new Gain(1, 1, 1);

    public boolean isWithinNoise() {
      return low <= 1 && high >= 1;
    }
  }

  public boolean keepsLimit() {
    return recommended().keeps(maxP99Micros);
  }

  /** The defaults, unless the winner has shown that it is faster, or nearer to the limit. */
  Trial recommended() {
    if (defaults.keeps(maxP99Micros)) {
      return winner.keeps(maxP99Micros) && gain.low() > 1 ? winner : defaults;
    }
    return !winner.hasFailed()
            && (defaults.hasFailed() || winner.p99Micros() < defaults.p99Micros())
        ? winner
        : defaults;
  }
}
