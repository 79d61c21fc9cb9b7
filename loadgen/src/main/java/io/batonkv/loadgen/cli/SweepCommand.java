package io.batonkv.loadgen.cli;

import io.batonkv.loadgen.bench.Run;
import io.batonkv.loadgen.bench.RunSettings;
import io.batonkv.loadgen.report.Chart;
import io.batonkv.loadgen.report.CsvReport;
import io.batonkv.loadgen.report.HtmlReport;
import io.batonkv.loadgen.report.JsonReport;
import io.batonkv.loadgen.report.Provenance;
import io.batonkv.loadgen.report.Result;
import io.batonkv.loadgen.report.SweepPoint;
import io.batonkv.loadgen.report.SweepTable;
import io.batonkv.loadgen.report.TableReport;
import io.batonkv.server.config.Commands;
import io.batonkv.server.config.ExitStatus;
import io.batonkv.server.config.Printable;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "sweep",
    description = {
      "Do a run for each combination of some settings, and compare them.",
      "--clients, --depth, --value-size, --schedule, --max-wait, --nic and --rails take comma lists."
    })
@SuppressWarnings("NullAway.Init") // Picocli sets the fields.
final class SweepCommand implements Callable<Integer> {
  @Spec private CommandSpec spec;
  @Mixin private RunFlags flags;

  @Option(
      names = "--vary",
      paramLabel = "NAME=A,B",
      description =
          "Also vary a setting of the run's own node, such as spin=0,50us, or one of workload,"
              + " distribution, keys, rate, arrivals, threads, fabric and node-cpu. Repeatable.")
  private List<String> vary = new ArrayList<>();

  @Option(
      names = "--repeat",
      paramLabel = "N",
      description = "Run each point so often, and report medians and ranges. Default: 1.")
  private int repeat = 1;

  @Option(
      names = "--json",
      paramLabel = "FILE",
      description =
          "Also write the results as a JSON array; with -, to stdout in place of the table.")
  private @Nullable Path json;

  @Option(names = "--csv", paramLabel = "FILE", description = "Likewise, as CSV.")
  private @Nullable Path csv;

  @Option(
      names = "--report",
      paramLabel = "FILE.html",
      description = "Also write a page of charts.")
  private @Nullable Path report;

  @Option(
      names = "--chart",
      paramLabel = "FILE.svg",
      description = "Also write the main chart alone: throughput beside p99.9.")
  private @Nullable Path chart;

  // Both by the number of the point.
  private final Map<Integer, List<Result>> runs = new HashMap<>();
  private final Map<Integer, Result> summaries = new TreeMap<>();

  private final List<String> failures = new ArrayList<>();

  @Override
  public Integer call() throws IOException {
    CommandLine command = spec.commandLine();
    List<Variations.Point> points =
        new Variations(flags, vary, command.getParseResult()).points(Defaults.ofThisMachine());
    Outputs outputs =
        new Outputs()
            .add("--json", json, () -> JsonReport.of(results()))
            .add("--csv", csv, () -> CsvReport.of(results()))
            .add("--report", report, () -> HtmlReport.of(results(), failures))
            .add("--chart", chart, () -> Chart.headline(results()));
    flags.warnOfIgnoredKeys(command);
    Provenance provenance = Loadgen.provenance(spec);
    // Whole passes, so that a change in the machine's speed falls on all points alike.
    for (int pass = 0; pass < repeat; pass++) {
      for (int i = 0; i < points.size(); i++) {
        Variations.Point point = points.get(i);
        String name =
            "point "
                + (i + 1)
                + " of "
                + points.size()
                + (point.name().isEmpty() ? "" : " (" + point.name() + ")")
                + (repeat == 1 ? "" : ", run " + (pass + 1) + " of " + repeat);
        Result result = run(name, point, pass);
        if (result != null) {
          List<Result> ofPoint = runs.computeIfAbsent(i, first -> new ArrayList<>());
          ofPoint.add(result);
          summaries.put(i, SweepPoint.summarize(ofPoint, provenance, point.varied()));
          save(outputs);
        }
      }
    }
    if (!summaries.isEmpty()) {
      outputs.finish(command.getOut(), SweepTable.of(results()));
    }
    if (!failures.isEmpty()) {
      Commands.complain(
          command,
          failures.size() + " of " + (long) points.size() * repeat + " runs could not be made");
      return ExitStatus.COULD_NOT;
    }
    return results().stream().anyMatch(result -> result.faults().any())
        ? ExitStatus.NEGATIVE
        : ExitStatus.DONE;
  }

  private List<Result> results() {
    return List.copyOf(summaries.values());
  }

  /** Null if it failed. Each pass has a seed of its own, or the model would only repeat itself. */
  private @Nullable Result run(String name, Variations.Point point, int pass) {
    PrintWriter err = spec.commandLine().getErr();
    err.println(Printable.text(name));
    RunSettings settings = point.settings();
    try {
      Result result =
          Run.execute(
              settings.with(settings.plan().seed() + pass, settings.ownNode()),
              point.ownNodes(),
              err);
      err.println(TableReport.summary(result));
      return result;
    } catch (OutOfMemoryError e) {
      fail(name + " ran out of memory: ask for less, or raise -Xmx in BATON_JAVA_OPTS");
    } catch (Exception e) {
      fail(name + " failed: " + Commands.reason(e));
    }
    return null;
  }

  /** After each run, so that neither a later failure nor a signal loses it. */
  private void save(Outputs outputs) {
    try {
      outputs.save();
    } catch (IOException e) {
      // The points to come are still worth their table, and the last write fails the command.
      Commands.complain(spec.commandLine(), Commands.reason(e));
    }
  }

  private void fail(String why) {
    failures.add(why);
    Commands.complain(spec.commandLine(), why);
  }
}
