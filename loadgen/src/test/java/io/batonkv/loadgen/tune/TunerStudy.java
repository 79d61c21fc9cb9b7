package io.batonkv.loadgen.tune;

import io.batonkv.loadgen.bench.ClientSettings;
import io.batonkv.loadgen.bench.NodeSizing;
import io.batonkv.loadgen.bench.RunSettings;
import io.batonkv.loadgen.bench.Schedule;
import io.batonkv.loadgen.load.Distribution;
import io.batonkv.loadgen.load.Plan;
import io.batonkv.loadgen.load.Workload;
import io.batonkv.loadgen.model.Model;
import io.batonkv.loadgen.model.ModelSettings;
import io.batonkv.loadgen.model.NicProfile;
import io.batonkv.loadgen.report.Trial;
import io.batonkv.server.config.ClientSecurity;
import io.batonkv.server.serve.Settings;
import io.batonkv.transport.connect.Credentials;
import io.batonkv.transport.tls.TlsMode;
import java.io.PrintWriter;
import java.io.Writer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.SplittableRandom;

/**
 * The tuner beside random search, on modelled scenarios. {@code scripts/benchmark tuner} runs it.
 * Every winner is measured again, on the same seeds, which no trial had; one that breaks the limit
 * counts as 0.
 */
public final class TunerStudy {
  private static final int TRIALS = 40;
  private static final int SEEDS = 10;
  private static final double NO_LIMIT = Double.POSITIVE_INFINITY;
  private static final PrintWriter SILENT = new PrintWriter(Writer.nullWriter());

  private record Scenario(RunSettings run, double maxP99Micros) {}

  private final Scenario scenario;
  private final Choices choices;
  private final Map<Map<String, String>, Trial> medians = new HashMap<>();

  private TunerStudy(Scenario scenario) {
    this.scenario = scenario;
    choices = new Choices(goal(0), Model.FABRIC);
  }

  public static void main(String[] args) throws Exception {
    for (String name : args) {
      new TunerStudy(scenario(name)).print(name);
    }
  }

  private static Scenario scenario(String name) {
    return switch (name) {
      case "cache" ->
          new Scenario(run("cx3", 1, 0, "b", 1000, 16, 400, 8, 1, 80_000, 20_000), 3000);
      case "wire" ->
          new Scenario(run("cx5", 4, 0, "a", 40, 96 << 10, 1, 1, 8, 500, 5000), NO_LIMIT);
      case "cpu" ->
          new Scenario(run("cx5", 1, 400, "b", 1300, 3000, 8, 16, 4, 2000, 4000), NO_LIMIT);
      default -> throw new IllegalArgumentException("there is no scenario " + name);
    };
  }

  static RunSettings run(
      String nic,
      int rails,
      long cpuNs,
      String workload,
      int keys,
      int valueBytes,
      int clients,
      int depth,
      long regionMiB,
      long warmupMicros,
      long measuredMicros) {
    Plan plan =
        new Plan(
            Workload.of(workload).mix(),
            Distribution.UNIFORM,
            keys,
            valueBytes,
            clients,
            depth,
            1000 * warmupMicros,
            1000 * measuredMicros,
            Plan.UNLIMITED,
            Plan.CLOSED_LOOP,
            Plan.Arrivals.POISSON,
            0,
            false,
            1);
    return new RunSettings(
        workload,
        plan,
        Schedule.AUTO,
        1,
        List.of(),
        Model.FABRIC,
        Credentials.NONE,
        Duration.ofSeconds(5),
        NodeSizing.fittedTo(plan).regionSize(regionMiB << 20).build(),
        new ModelSettings(NicProfile.of(nic), cpuNs, rails),
        RunSettings.NO_REPLAY,
        false,
        new ClientSettings(
            null,
            false,
            new ClientSecurity(Optional.empty(), TlsMode.AUTO, Optional.empty()),
            true,
            List.of()));
  }

  private void print(String name) throws Exception {
    Trial defaults = again(Map.of());
    System.out.printf("modelled, %s: the defaults give %s%n", name, defaults.describeFigures());
    double[] tuned = new double[SEEDS];
    double[] random = new double[SEEDS];
    List<Trial> drawn = new ArrayList<>();
    for (int seed = 0; seed < SEEDS; seed++) {
      Map<String, String> winner = tune(1000L * seed);
      tuned[seed] = score(winner);
      drawn.add(draw(1000L * seed + 500));
      random[seed] = score(drawn.get(seed).settings());
      System.out.printf(
          "  seed %d: tuner %.0f, random %.0f; %s%n", seed, tuned[seed], random[seed], winner);
    }
    Trial ofAll = Collections.max(drawn, Comparator.comparingDouble(Trial::opsPerSecond));
    double best = score(ofAll.settings());
    System.out.printf(
        "modelled, %s: the best of %d random trials gives %.0f ops/s (%s). Of that: the defaults %.3f,"
            + " %d random trials %.3f, the tuner %.3f (least %.3f)%n",
        name,
        SEEDS * TRIALS,
        best,
        ofAll.describeSettings(),
        defaults.opsPerSecond() / best,
        TRIALS,
        median(random) / best,
        median(tuned) / best,
        Arrays.stream(tuned).min().orElseThrow() / best);
  }

  private Map<String, String> tune(long seed) throws Exception {
    TrialLog log = new TrialLog(null, "");
    Tuning tuning = new Tuning(goal(seed), new OwnBench(scenario.run()), log, SILENT);
    tuning.begin();
    int winner = tuning.search(choices).winner();
    return log.trials().get(winner).settings();
  }

  /** The best of so many random trials. Ten of these are the long random search. */
  private Trial draw(long seed) throws InterruptedException {
    SplittableRandom random = new SplittableRandom(seed);
    Trial best = Trial.failed(Map.of(), "no trial kept the limit");
    for (int i = 0; i < TRIALS; i++) {
      Map<String, String> settings = choices.settingsAt(choices.space.draw(random));
      Trial trial = tuning(seed).measure(settings, i, best.opsPerSecond() / 2);
      if (trial.keeps(scenario.maxP99Micros()) && trial.opsPerSecond() > best.opsPerSecond()) {
        best = trial;
      }
    }
    return best;
  }

  private double score(Map<String, String> settings) throws InterruptedException {
    Trial median = again(settings);
    return median.keeps(scenario.maxP99Micros()) ? median.opsPerSecond() : 0;
  }

  private Trial again(Map<String, String> settings) throws InterruptedException {
    if (!medians.containsKey(settings)) {
      List<Trial> runs = new ArrayList<>();
      for (int i = 1; i <= 3; i++) {
        runs.add(tuning(0).measure(settings, -i, 0));
      }
      medians.put(settings, PairedRuns.median(runs));
    }
    return medians.get(settings);
  }

  private Tuning tuning(long seed) {
    return new Tuning(goal(seed), new OwnBench(scenario.run()), new TrialLog(null, ""), SILENT);
  }

  private Goal goal(long seed) {
    return new Goal(Settings.tunable(), Map.of(), TRIALS, scenario.maxP99Micros(), seed);
  }

  private static double median(double[] values) {
    double[] sorted = Arrays.stream(values).sorted().toArray();
    return (sorted[(sorted.length - 1) / 2] + sorted[sorted.length / 2]) / 2;
  }
}
