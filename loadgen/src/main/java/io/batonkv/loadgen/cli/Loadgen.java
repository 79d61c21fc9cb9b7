package io.batonkv.loadgen.cli;

import io.batonkv.loadgen.load.Distribution;
import io.batonkv.loadgen.load.PeerAddress;
import io.batonkv.loadgen.load.Workload;
import io.batonkv.loadgen.report.Provenance;
import io.batonkv.server.config.Commands;
import io.batonkv.server.config.Counts;
import io.batonkv.server.config.Logging;
import java.io.IOException;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.ScopeType;

/** The entry point of {@code baton-loadgen}. */
@Command(
    name = "baton-loadgen",
    description = "Puts load on Baton, checks the answers and reports the speed.",
    versionProvider = Commands.Version.class,
    scope = ScopeType.INHERIT,
    sortOptions = false,
    abbreviateSynopsis = true,
    footer = "%nExit status: 0 done, 1 errors or wrong answers, 2 wrong usage, 3 could not run.",
    subcommands = {
      DemoCommand.class,
      RunCommand.class,
      SweepCommand.class,
      CompareCommand.class,
      TuneCommand.class,
      CheckCommand.class,
      YcsbCommand.class
    })
public final class Loadgen {
  Loadgen() {}

  public static void main(String[] args) {
    Commands.ignoreLocale();
    Logging.quiet();
    System.exit(Commands.execute(parser(new Loadgen()), args));
  }

  /** No flag comes from a variable: a forgotten BATON_NODES must not aim a load at real data. */
  static CommandLine parser(Object command) {
    return Commands.parser(command)
        .registerConverter(Integer.class, new Counts())
        .registerConverter(int.class, new Counts())
        .registerConverter(Workload.class, Workload::of)
        .registerConverter(PeerAddress.class, PeerAddress::parse)
        .registerConverter(Distribution.class, Distribution::parse);
  }

  /** Of the command line that is being run. */
  static Provenance provenance(CommandSpec command) throws IOException {
    return Provenance.of(command.root().commandLine().getParseResult().originalArgs());
  }
}
