package io.batonkv.server.cli;

import static java.util.Objects.requireNonNull;

import io.batonkv.server.config.Commands;
import io.batonkv.server.config.FlagDefaults;
import io.batonkv.server.config.Logging;
import java.util.List;
import java.util.Map;
import picocli.CommandLine;
import picocli.CommandLine.Command;
import picocli.CommandLine.ScopeType;

/** The entry point of {@code baton}. */
@Command(
    name = "baton",
    description = "A key-value store on RDMA.",
    versionProvider = Commands.Version.class,
    scope = ScopeType.INHERIT,
    sortOptions = false,
    abbreviateSynopsis = true,
    footer =
        "%nExit status: 0 done, 1 key absent, condition not met or check failed, 2 wrong usage, 3 could not do it.",
    subcommands = {
      ServerCommand.class,
      DoctorCommand.class,
      ClusterCommand.class,
      UserCommand.class,
      ViewCommand.Stats.class,
      ViewCommand.Clients.class,
      ViewCommand.Slow.class,
      DataCommand.Get.class,
      DataCommand.Put.class,
      DataCommand.Delete.class,
      DataCommand.Increment.class,
      ExpiryCommand.Expire.class,
      ExpiryCommand.Persist.class,
      ExpiryCommand.Remaining.class,
      DataCommand.Scan.class,
      WatchCommand.class,
      DataCommand.Range.class,
      FileCommand.ToFile.class,
      FileCommand.FromFile.class,
      SalvageCommand.class
    })
public final class Baton {
  private Baton() {}

  public static void main(String[] args) {
    Commands.ignoreLocale();
    // Before the parser is made: that loads classes with loggers, which fixes the log's format.
    if (args.length > 0 && args[0].equals("server")) {
      Logging.forNode();
    } else {
      Logging.quiet();
    }
    System.exit(Commands.execute(parser(System.getenv()), args));
  }

  public static CommandLine parser(Map<String, String> environment) {
    CommandLine parser = Commands.parser(new Baton());
    for (String name : List.of("server", "doctor")) {
      ServerFlags.addTo(requireNonNull(parser.getSubcommands().get(name)).getCommandSpec());
    }
    return parser.setDefaultValueProvider(new FlagDefaults(environment, ClientFlags.NAMES));
  }
}
