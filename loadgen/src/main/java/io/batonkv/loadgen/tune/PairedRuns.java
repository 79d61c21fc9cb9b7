package io.batonkv.loadgen.tune;

import io.batonkv.loadgen.report.Trial;
import io.batonkv.loadgen.report.Tuned;
import java.util.Arrays;
import java.util.List;
import java.util.function.ToDoubleFunction;
import org.hipparchus.distribution.continuous.TDistribution;

/** Runs of the defaults and of the winner, in pairs, none of which had a part in choosing it. */
record PairedRuns(List<Trial> defaults, List<Trial> winner) {
  private static final double UPPER_QUANTILE = 0.975;

  /** Settings that failed in any run count as failed. */
  static Trial median(List<Trial> runs) {
    return runs.stream()
        .filter(Trial::hasFailed)
        .findFirst()
        .orElseGet(
            () ->
                new Trial(
                    runs.get(0).settings(),
                    median(runs, Trial::opsPerSecond),
                    median(runs, Trial::p99Micros),
                    false,
                    ""));
  }

  /** Ratios are taken within a pair, since a machine's speed wanders. */
  Tuned.Gain gain() {
    if (median(defaults).hasFailed() || median(winner).hasFailed()) {
      return Tuned.Gain.NONE;
    }
    int pairs = defaults.size();
    double[] logs = new double[pairs];
    Arrays.setAll(
        logs, i -> Math.log(winner.get(i).opsPerSecond() / defaults.get(i).opsPerSecond()));
    double mean = Arrays.stream(logs).sum() / pairs;
    double variance =
        Arrays.stream(logs).map(log -> (log - mean) * (log - mean)).sum() / (pairs - 1);
    double margin =
        new TDistribution(pairs - 1).inverseCumulativeProbability(UPPER_QUANTILE)
            * Math.sqrt(variance / pairs);
    return new Tuned.Gain(Math.exp(mean), Math.exp(mean - margin), Math.exp(mean + margin));
  }

  private static double median(List<Trial> runs, ToDoubleFunction<Trial> figure) {
    return runs.stream().mapToDouble(figure).sorted().toArray()[runs.size() / 2];
  }
}
