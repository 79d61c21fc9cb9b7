package io.batonkv.loadgen.cli;

import io.batonkv.loadgen.report.JsonReport;
import io.batonkv.loadgen.report.Result;
import io.batonkv.loadgen.report.TableReport;
import io.batonkv.loadgen.run.Run;
import io.batonkv.loadgen.run.RunSettings;
import io.batonkv.server.cli.support.Commands;
import io.batonkv.server.cli.support.ExitStatus;
import io.batonkv.server.cli.support.UsageException;
import io.batonkv.server.cli.support.UserFiles;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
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
      "Without --nodes it starts a node of its own. With it, it overwrites user000000000000 and up."
    })
@SuppressWarnings("NullAway.Init") // Picocli sets the fields.
final class RunCommand implements Callable<Integer> {
  private static final Path STDOUT = Path.of("-");

  @Spec private CommandSpec spec;
  @Mixin private RunFlags flags;

  @Option(
      names = "--json",
      paramLabel = "FILE",
      description = "Also write the result as JSON; with -, to stdout in place of the table.")
  private @Nullable Path json;

  @Override
  public Integer call() throws Exception {
    CommandLine command = spec.commandLine();
    RunSettings settings = flags.settings(Defaults.ofThisMachine());
    if (json != null && !json.equals(STDOUT)) {
      checkWritable(json);
    }
    List<String> ignored = flags.workload().ignoredKeys();
    if (!ignored.isEmpty()) {
      Commands.complain(command, "these keys have no effect here: " + String.join(", ", ignored));
    }
    Result result = Run.execute(settings, command.getErr());
    command.getOut().print(STDOUT.equals(json) ? JsonReport.of(result) : TableReport.of(result));
    command.getOut().flush();
    if (json != null && !json.equals(STDOUT)) {
      write(json, JsonReport.of(result));
    }
    return result.faults().any() ? ExitStatus.NEGATIVE : ExitStatus.DONE;
  }

  /** Before the run, so that a typing mistake does not cost its result. */
  private static void checkWritable(Path file) {
    Path directory = file.toAbsolutePath().resolveSibling("");
    boolean writable =
        Files.exists(file)
            ? Files.isWritable(file) && !Files.isDirectory(file)
            : Files.isWritable(directory) && Files.isDirectory(directory);
    if (!writable) {
      throw new UsageException(
          "--json: cannot write " + file + ": name a file in a writable directory that exists");
    }
  }

  private static void write(Path file, String text) throws IOException {
    try {
      Files.writeString(file, text);
    } catch (IOException e) {
      throw new IOException("cannot write " + file + ": " + UserFiles.reason(e), e);
    }
  }
}
