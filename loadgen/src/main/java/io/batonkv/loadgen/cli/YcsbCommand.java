package io.batonkv.loadgen.cli;

import io.batonkv.loadgen.ycsb.YcsbRun;
import io.batonkv.server.config.Commands;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;
import picocli.CommandLine.Unmatched;

@Command(
    name = "ycsb",
    description = {
      "Run YCSB's own client against running nodes.",
      "Other arguments are YCSB's: -load, -t, -P FILE, -p NAME=VALUE, -threads N, -target OPS, -s and -l LABEL. -p baton.nodes=HOST:PORT,... names the nodes; the default is 127.0.0.1:7400."
    })
@SuppressWarnings("NullAway.Init") // Picocli sets the fields.
final class YcsbCommand implements Runnable {
  @Spec private CommandSpec spec;
  @Unmatched private List<String> arguments = new ArrayList<>();

  @Option(
      names = "--workload",
      paramLabel = "W",
      description = "a to f: the properties of that core workload, which -P and -p override. ")
  private @Nullable String workload;

  @Override
  public void run() {
    YcsbRun.run(workload, arguments, why -> Commands.complain(spec.commandLine(), why));
  }
}
