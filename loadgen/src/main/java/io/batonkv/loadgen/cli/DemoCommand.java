package io.batonkv.loadgen.cli;

import io.batonkv.loadgen.report.Explanation;
import io.batonkv.loadgen.report.Result;
import io.batonkv.loadgen.report.TableReport;
import io.batonkv.loadgen.run.Run;
import io.batonkv.server.cli.support.ExitStatus;
import java.util.concurrent.Callable;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

@Command(name = "demo", description = "Start a node, load it, run it briefly and explain.")
@SuppressWarnings("NullAway.Init") // Picocli sets the field.
final class DemoCommand implements Callable<Integer> {
  private static final String[] RUN_FLAGS = {
    "--clients=4", "--keys=10000", "--duration=3s", "--verify"
  };

  @Spec private CommandSpec spec;

  @Override
  public Integer call() throws Exception {
    RunFlags flags = new RunFlags();
    Loadgen.parser(flags).parseArgs(RUN_FLAGS);
    CommandLine command = spec.commandLine();
    Result result = Run.execute(flags.settings(Defaults.ofThisMachine()), command.getErr());
    command.getOut().print(TableReport.of(result) + "\n" + Explanation.of(result));
    return result.faults().any() ? ExitStatus.NEGATIVE : ExitStatus.DONE;
  }
}
