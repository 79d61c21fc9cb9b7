package io.batonkv.loadgen.report;

import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;
import org.jspecify.annotations.Nullable;

/**
 * What a sweep adds to a result.
 *
 * @param varied the values of {@code --vary} at this point, by name and as the user wrote them
 * @param runs how often the point was run, which is what the spreads are of
 */
public record SweepPoint(
    Provenance provenance,
    Map<String, String> varied,
    int runs,
    Spread opsPerSecond,
    Spread p99Micros) {

  /**
   * One result for the runs of a point. It is the run with the median throughput, or the slower of
   * the middle two. But each latency is the median over all runs, and the faults are their sum.
   */
  public static Result summarize(
      List<Result> runs, Provenance provenance, Map<String, String> varied) {
    Result middle =
        runs.stream()
            .sorted(Comparator.comparingDouble(Result::opsPerSecond))
            .toList()
            .get((runs.size() - 1) / 2);
    Spread p99 = spread(runs, run -> run.latency().p99());
    return new Result(
        middle.setup(),
        middle.elapsedNs(),
        middle.stoppedEarly(),
        middle.ops(),
        new Latency(
            spread(runs, run -> run.latency().p50()).median(),
            p99.median(),
            spread(runs, run -> run.latency().p999()).median(),
            spread(runs, run -> run.latency().max()).median()),
        middle.fairness(),
        middle.gets(),
        new Result.Faults(
            runs.stream().mapToLong(run -> run.faults().errors()).sum(),
            first(runs, Result.Faults::firstError),
            runs.stream().mapToLong(run -> run.faults().verifyFailures()).sum(),
            first(runs, Result.Faults::firstVerifyFailure)),
        middle.rate(),
        middle.turns(),
        middle.cache(),
        new SweepPoint(provenance, varied, runs.size(), spread(runs, Result::opsPerSecond), p99));
  }

  private static Spread spread(List<Result> runs, ToDoubleFunction<Result> figure) {
    return Spread.of(runs.stream().mapToDouble(figure).toArray());
  }

  private static @Nullable String first(
      List<Result> runs, Function<Result.Faults, @Nullable String> example) {
    return runs.stream()
        .map(run -> example.apply(run.faults()))
        .filter(Objects::nonNull)
        .findFirst()
        .orElse(null);
  }
}
