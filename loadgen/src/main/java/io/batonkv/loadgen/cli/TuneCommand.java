package io.batonkv.loadgen.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.batonkv.loadgen.bench.RunSettings;
import io.batonkv.loadgen.report.Tuned;
import io.batonkv.loadgen.report.TunedPage;
import io.batonkv.loadgen.report.TunedReport;
import io.batonkv.loadgen.tune.Bench;
import io.batonkv.loadgen.tune.CommandBench;
import io.batonkv.loadgen.tune.Goal;
import io.batonkv.loadgen.tune.OwnBench;
import io.batonkv.loadgen.tune.TrialLog;
import io.batonkv.loadgen.tune.Tuning;
import io.batonkv.server.config.Counts;
import io.batonkv.server.config.Durations;
import io.batonkv.server.config.ExitStatus;
import io.batonkv.server.config.Printable;
import io.batonkv.server.config.UsageException;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.serve.Setting;
import io.batonkv.server.serve.Settings;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "tune",
    description = {
      "Search a node's settings for the most throughput on a workload, and write them as a config file.",
      "It changes none that bears on durability or safety. Run it again to resume after an interruption."
    })
@SuppressWarnings("NullAway.Init") // Picocli sets the fields.
final class TuneCommand implements Callable<Integer> {
  private static final Path DEFAULT_OUT = Path.of("tuned.properties");

  /** The search's own work grows with the cube of this. */
  private static final int MAX_TRIALS = 300;

  @Spec private CommandSpec spec;
  @Mixin private RunFlags flags;

  @Option(
      names = "--trials",
      paramLabel = "N",
      converter = Trials.class,
      description =
          "The first is of the defaults. Ten more runs then check the winner. Default: 40.")
  private int trials = 40;

  @Option(
      names = "--max-p99",
      paramLabel = "T",
      converter = Durations.Positive.class,
      description = "Only settings with at most this latency count. Default: any.")
  private @Nullable Duration maxP99;

  @Option(
      names = "--settings",
      paramLabel = "NAME",
      split = "\\s*,\\s*",
      splitSynopsisLabel = ",",
      description = "Tune only these. Default: all that have an effect on the fabric.")
  private @Nullable List<String> names;

  @Option(
      names = "--start",
      paramLabel = "COMMAND",
      description = "With --nodes: a shell command that starts them from the file in BATON_CONFIG.")
  private @Nullable String start;

  @Option(
      names = "--stop",
      paramLabel = "COMMAND",
      description = "Stops them. Default: end --start and its children.")
  private @Nullable String stop;

  @Option(
      names = "--out",
      paramLabel = "FILE",
      description = "The file for baton server --config. Default: tuned.properties.")
  private @Nullable Path out;

  @Option(
      names = "--json",
      paramLabel = "FILE",
      description = "Also write the result as JSON; with -, to stdout in place of the summary.")
  private @Nullable Path json;

  @Option(
      names = "--report",
      paramLabel = "FILE.html",
      description = "Also write a page on convergence, and each setting's importance.")
  private @Nullable Path report;

  @Override
  public Integer call() throws Exception {
    CommandLine command = spec.commandLine();
    RunSettings run = flags.settings(Defaults.ofThisMachine());
    Bench bench = bench(run);
    Goal goal = goal(run);
    Path config = config();
    List<Tuned> results = new ArrayList<>();
    Outputs outputs =
        new Outputs()
            .add("--out", config, () -> TunedReport.config(results.get(0)))
            .add("--json", json, () -> TunedReport.json(results.get(0)))
            .add("--report", report, () -> TunedPage.of(results.get(0)));
    TrialLog log =
        new TrialLog(
            Outputs.isPlainFile(config) ? Path.of(config + ".trials") : null, describe(run, goal));
    flags.warnOfIgnoredKeys(command);
    Tuned tuned = new Tuning(goal, bench, log, command.getErr()).run();
    results.add(tuned);
    outputs.finish(
        command.getOut(),
        TunedReport.table(tuned) + "Written to " + Printable.text(config.toString()) + ".\n");
    log.delete();
    return tuned.keepsLimit() ? ExitStatus.DONE : ExitStatus.NEGATIVE;
  }

  private Bench bench(RunSettings run) {
    if (run.clientSettings().peer() != null
        || run.plan().isOpenLoop()
        || run.schedule().needsModel()) {
      throw new UsageException(
          "tune seeks the most that Baton can do: leave out --target, --rate or a workload's target, and the schedules stateless and fixed");
    }
    if (run.ownNode() != null) {
      if (start != null || stop != null) {
        throw new UsageException("--start and --stop need --nodes, to say where the nodes will be");
      }
      return new OwnBench(run);
    }
    if (start == null) {
      throw new UsageException(
          "a setting takes effect when a node starts, so --nodes needs --start: a command that starts them");
    }
    return new CommandBench(run, start, stop);
  }

  /** A setting that has been given as a flag keeps that value. */
  private Goal goal(RunSettings run) {
    NodeSettings own = run.ownNode();
    Map<String, String> held = new LinkedHashMap<>();
    if (own != null && own.find(Settings.REGION_SIZE) != null) {
      held.put(Settings.REGION_SIZE.name(), own.textOf(Settings.REGION_SIZE));
    }
    List<Setting<?>> free = new ArrayList<>(names == null ? Settings.tunable() : named(names));
    for (Setting<?> setting : Settings.tunable()) {
      if (spec.commandLine().getParseResult().hasMatchedOption("--" + setting.name())) {
        free.remove(setting);
        if (own != null) {
          held.put(setting.name(), own.textOf(setting));
        }
      }
    }
    double limit = maxP99 == null ? Double.POSITIVE_INFINITY : (double) maxP99.toNanos() / 1e3;
    return new Goal(free, held, trials, limit, run.plan().seed());
  }

  private static List<Setting<?>> named(List<String> names) {
    List<String> known = Settings.tunable().stream().map(Setting::name).toList();
    List<String> wanted =
        names.stream()
            .map(name -> name.strip().toLowerCase(Locale.ROOT).replaceFirst("^--", ""))
            .toList();
    for (String name : wanted) {
      if (!known.contains(name)) {
        throw new UsageException(
            "--settings: '%s' is not a setting that can be tuned; choose from %s"
                .formatted(name, String.join(", ", known)));
      }
    }
    return Settings.tunable().stream().filter(setting -> wanted.contains(setting.name())).toList();
  }

  /** A file that the user has not named is replaced only if an earlier tuning wrote it. */
  private Path config() throws IOException {
    if (out != null) {
      return out;
    }
    if (Files.isRegularFile(DEFAULT_OUT)) {
      byte[] header = TunedReport.CONFIG_HEADER.getBytes(UTF_8);
      try (InputStream in = Files.newInputStream(DEFAULT_OUT)) {
        if (!Arrays.equals(header, in.readNBytes(header.length))) {
          throw new UsageException(DEFAULT_OUT + " exists, and tune did not write it: give --out");
        }
      }
    }
    return DEFAULT_OUT;
  }

  /** Not the number of trials, which may be raised on resuming. */
  private String describe(RunSettings run, Goal goal) {
    NodeSettings own = run.ownNode();
    return Arrays.asList(
            run.plan(),
            run.schedule(),
            run.fabric(),
            run.nodes(),
            run.model(),
            run.threads(),
            run.timeout(),
            run.replayEntries(),
            run.clientSettings().blocking(),
            run.clientSettings().rdmaAddresses(),
            own == null ? null : own.lease(),
            start,
            goal.settings().stream().map(Setting::name).toList(),
            goal.held(),
            goal.maxP99Micros())
        .toString();
  }

  static final class Trials implements CommandLine.ITypeConverter<Integer> {
    @Override
    public Integer convert(String text) {
      return (int) Counts.parse(text, 1, MAX_TRIALS);
    }
  }
}
