package io.batonkv.loadgen.cli;

import io.batonkv.loadgen.bench.Run;
import io.batonkv.loadgen.bench.RunSettings;
import io.batonkv.loadgen.report.Chart;
import io.batonkv.loadgen.report.CsvReport;
import io.batonkv.loadgen.report.HtmlReport;
import io.batonkv.loadgen.report.JsonReport;
import io.batonkv.loadgen.report.Result;
import io.batonkv.loadgen.report.SweepTable;
import io.batonkv.loadgen.report.TableReport;
import io.batonkv.server.config.Commands;
import io.batonkv.server.config.ExitStatus;
import io.batonkv.server.config.Printable;
import java.io.IOException;
import java.io.PrintWriter;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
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

  private final List<Result> results = new ArrayList<>();
  private final List<String> failures = new ArrayList<>();

  @Override
  public Integer call() throws IOException {
    CommandLine command = spec.commandLine();
    Map<String, RunSettings> points = flags.points(Defaults.ofThisMachine());
    Outputs outputs =
        new Outputs()
            .add("--json", json, () -> JsonReport.of(results))
            .add("--csv", csv, () -> CsvReport.of(results))
            .add("--report", report, () -> HtmlReport.of(results, failures))
            .add("--chart", chart, () -> Chart.headline(results));
    flags.warnOfIgnoredKeys(command);
    int number = 0;
    for (Map.Entry<String, RunSettings> point : points.entrySet()) {
      String name =
          "point "
              + ++number
              + " of "
              + points.size()
              + (point.getKey().isEmpty() ? "" : " (" + point.getKey() + ")");
      run(name, point.getValue(), outputs);
    }
    if (!results.isEmpty()) {
      outputs.finish(command.getOut(), SweepTable.of(results));
    }
    if (!failures.isEmpty()) {
      Commands.complain(
          command, failures.size() + " of " + points.size() + " points could not be run");
      return ExitStatus.COULD_NOT;
    }
    return results.stream().anyMatch(result -> result.faults().any())
        ? ExitStatus.NEGATIVE
        : ExitStatus.DONE;
  }

  /** Saves after each point, so that neither a later failure nor a signal loses it. */
  private void run(String name, RunSettings settings, Outputs outputs) {
    PrintWriter err = spec.commandLine().getErr();
    err.println(Printable.text(name));
    Result result;
    try {
      result = Run.execute(settings, err);
    } catch (OutOfMemoryError e) {
      fail(name + " ran out of memory: ask for less, or raise -Xmx in BATON_JAVA_OPTS");
      return;
    } catch (Exception e) {
      fail(name + " failed: " + Commands.reason(e));
      return;
    }
    results.add(result);
    err.println(TableReport.summary(result));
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
