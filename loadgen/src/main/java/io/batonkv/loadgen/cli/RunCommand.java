package io.batonkv.loadgen.cli;

import io.batonkv.loadgen.bench.Run;
import io.batonkv.loadgen.bench.RunSettings;
import io.batonkv.loadgen.report.HtmlReport;
import io.batonkv.loadgen.report.JsonReport;
import io.batonkv.loadgen.report.Result;
import io.batonkv.loadgen.report.TableReport;
import io.batonkv.server.config.ExitStatus;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
    name = "run",
    description = {
      "Load keys, run a workload on them and report.",
      "With --nodes or --target it uses the keys baton~0000000000 and up. Otherwise it starts a node."
    })
@SuppressWarnings("NullAway.Init") // Picocli sets the fields.
final class RunCommand implements Callable<Integer> {

  @Spec private CommandSpec spec;
  @Mixin private RunFlags flags;

  @Option(
      names = "--json",
      paramLabel = "FILE",
      description = "Also write the result as JSON; with -, to stdout in place of the table.")
  private @Nullable Path json;

  @Option(
      names = "--report",
      paramLabel = "FILE.html",
      description = "Also write a page of charts.")
  private @Nullable Path report;

  @Override
  public Integer call() throws Exception {
    CommandLine command = spec.commandLine();
    RunSettings settings = flags.settings(Defaults.ofThisMachine());
    List<Result> results = new ArrayList<>();
    Outputs outputs =
        new Outputs()
            .add("--json", json, () -> JsonReport.of(results.get(0)))
            .add("--report", report, () -> HtmlReport.of(results, List.of()));
    flags.warnOfIgnoredKeys(command);
    Result result = Run.execute(settings, command.getErr());
    results.add(result);
    outputs.finish(command.getOut(), TableReport.of(result));
    return result.faults().any() ? ExitStatus.NEGATIVE : ExitStatus.DONE;
  }
}
