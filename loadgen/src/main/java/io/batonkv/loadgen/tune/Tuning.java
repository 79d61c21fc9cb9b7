package io.batonkv.loadgen.tune;

import static java.util.Objects.requireNonNull;

import io.batonkv.loadgen.report.Result;
import io.batonkv.loadgen.report.Trial;
import io.batonkv.loadgen.report.Tuned;
import io.batonkv.loadgen.report.Units;
import io.batonkv.server.config.Commands;
import io.batonkv.server.config.Printable;
import io.batonkv.server.config.UsageException;
import java.io.IOException;
import java.io.PrintWriter;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;

/** One tuning from start to end: the defaults, the search, and runs that confirm the winner. */
public final class Tuning {
  private static final int CONFIRMING_PAIRS = 5;

  /**
   * A trial below this share of the best so far stops early. A machine's noise must not reach it.
   */
  private static final double HOPELESS_SHARE = 0.5;

  private final Goal goal;
  private final Bench bench;
  private final TrialLog log;
  private final PrintWriter progress;

  public Tuning(Goal goal, Bench bench, TrialLog log, PrintWriter progress) {
    this.goal = goal;
    this.bench = bench;
    this.log = log;
    this.progress = progress;
  }

  /** A tuning that can never have a result deletes its trials, so that the next starts afresh. */
  public Tuned run() throws Exception {
    Tuned.Ground ground = begin();
    Choices choices;
    try {
      choices = new Choices(goal, ground.fabric());
    } catch (UsageException nothingToTune) {
      log.delete();
      throw nothingToTune;
    }
    printProgress("tuning " + String.join(", ", choices.names()));
    BayesianSearch search = search(choices);
    List<Trial> trials = log.trials();
    if (search.winner() < 0) {
      log.delete();
      throw new IOException("every trial failed, the first because " + trials.get(0).failure());
    }
    PairedRuns runs = confirm(trials.get(search.winner()).settings());
    return new Tuned(
        ground,
        goal.maxP99Micros(),
        goal.held(),
        trials,
        ranked(choices.names(), search.importance()),
        PairedRuns.median(runs.defaults()),
        PairedRuns.median(runs.winner()),
        runs.gain());
  }

  /** If the defaults cannot even run, the fault is in the set-up, and nothing is tried. */
  Tuned.Ground begin() throws Exception {
    Tuned.Ground ground = log.ground();
    if (ground != null) {
      printProgress("resuming after trial " + log.trials().size());
      return ground;
    }
    Result result = bench.run(Map.of(), goal.seed(), 0);
    ground = new Tuned.Ground(result.setup().fabric(), result.setup().figure());
    log.begin(ground, trialOf(Map.of(), result));
    report(log.trials());
    return ground;
  }

  BayesianSearch search(Choices choices) throws IOException, InterruptedException {
    double[] start = requireNonNull(choices.pointOf(Map.of()));
    BayesianSearch search =
        new BayesianSearch(
            choices.space, start, goal.trials(), Double.isFinite(goal.maxP99Micros()), goal.seed());
    for (Trial trial : log.trials()) {
      double[] point = choices.pointOf(trial.settings());
      if (point == null) {
        throw log.refuse("has a trial of settings that this version does not try");
      }
      search.observe(point, outcomeOf(trial));
    }
    for (int done = log.trials().size(); done < goal.trials(); done++) {
      double[] point = search.next();
      Trial trial = measure(choices.settingsAt(point), done, HOPELESS_SHARE * bestSoFar());
      log.add(trial);
      search.observe(point, outcomeOf(trial));
      report(log.trials());
    }
    return search;
  }

  /** Each run has a seed of its own, so that no setting wins by suiting one. */
  Trial measure(Map<String, String> settings, int run, double hopeless)
      throws InterruptedException {
    try {
      return trialOf(settings, bench.run(settings, goal.seed() + run, hopeless));
    } catch (InterruptedException | UsageException e) {
      throw e;
    } catch (OutOfMemoryError e) {
      return Trial.failed(settings, "it ran out of memory");
    } catch (Exception e) {
      return Trial.failed(settings, Commands.reason(e));
    }
  }

  private PairedRuns confirm(Map<String, String> settings) throws InterruptedException {
    List<Trial> defaults = new ArrayList<>();
    List<Trial> winner = settings.isEmpty() ? defaults : new ArrayList<>();
    for (int pair = 0; pair < CONFIRMING_PAIRS; pair++) {
      // Each goes first in turn, so that a drift favours neither.
      for (boolean wins : pair % 2 == 0 ? List.of(false, true) : List.of(true, false)) {
        if (!wins || !settings.isEmpty()) {
          Trial trial = measure(wins ? settings : Map.of(), -1 - pair, 0);
          (wins ? winner : defaults).add(trial);
          printProgress(
              "again, %d of %d, the %s: %s"
                  .formatted(
                      pair + 1,
                      CONFIRMING_PAIRS,
                      wins ? "winner" : "defaults",
                      trial.describeFigures()));
        }
      }
    }
    return new PairedRuns(defaults, winner);
  }

  private double bestSoFar() {
    return log.trials().stream()
        .filter(trial -> trial.keeps(goal.maxP99Micros()))
        .mapToDouble(Trial::opsPerSecond)
        .max()
        .orElse(0);
  }

  private Outcome outcomeOf(Trial trial) {
    if (trial.hasFailed()) {
      return Outcome.FAILED;
    }
    boolean limited = Double.isFinite(goal.maxP99Micros()) && trial.p99Micros() > 0;
    return new Outcome(
        trial.opsPerSecond(), limited ? Math.log(trial.p99Micros() / goal.maxP99Micros()) : 0);
  }

  private void report(List<Trial> trials) {
    Trial trial = trials.get(trials.size() - 1);
    printProgress(
        "trial %d of %d: %s%s; best %s; %s"
            .formatted(
                trials.size(),
                goal.trials(),
                trial.describeFigures(),
                trial.hasFailed() || trial.keeps(goal.maxP99Micros()) ? "" : ", over the limit",
                Units.count(Math.round(bestSoFar())),
                trial.describeSettings()));
  }

  private void printProgress(String line) {
    progress.println(Printable.text(line));
  }

  private static Trial trialOf(Map<String, String> settings, Result result) {
    if (result.faults().any()) {
      return Trial.failed(settings, result.faults().example());
    }
    if (result.ops() == 0) {
      return Trial.failed(settings, "no operation ended in the measured time");
    }
    return new Trial(
        settings, result.opsPerSecond(), result.latency().p99(), result.stoppedEarly(), "");
  }

  private static Map<String, Double> ranked(List<String> names, double[] shares) {
    Map<String, Double> ranked = new LinkedHashMap<>();
    IntStream.range(0, shares.length)
        .boxed()
        .sorted(Comparator.comparingDouble(i -> -shares[i]))
        .forEach(i -> ranked.put(names.get(i), shares[i]));
    return ranked;
  }
}
