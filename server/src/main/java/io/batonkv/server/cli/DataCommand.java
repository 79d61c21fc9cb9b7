package io.batonkv.server.cli;

import io.batonkv.client.BatonClient;
import io.batonkv.server.config.Commands;
import io.batonkv.server.config.ExitStatus;
import java.io.IOException;
import java.util.concurrent.Callable;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Spec;

/** A subcommand that makes one connection, does one thing with it, and ends. */
@SuppressWarnings("NullAway.Init") // Picocli sets the fields.
abstract class DataCommand implements Callable<Integer> {
  /** What to do once connected. Returns the exit status. */
  interface Action {
    int run(BatonClient client, Stdout out) throws IOException;
  }

  @Spec private CommandSpec spec;
  @Mixin private KeyArguments keys;
  @Mixin private ClientFlags flags;

  /** Checks the arguments, so that wrong usage is reported whether or not a node is there. */
  abstract Action prepare();

  @Override
  public final Integer call() throws IOException {
    Action action = prepare();
    try (BatonClient client = flags.connect()) {
      Stdout out = new Stdout();
      int status = action.run(client, out);
      out.flush();
      return status;
    } catch (IOException e) {
      if (Stdout.isPipe()) {
        return ExitStatus.DONE;
      }
      throw new IOException("cannot write the result: " + e.getMessage(), e);
    }
  }

  final byte[] key(String argument) {
    return keys.key(argument);
  }

  final byte[] prefix(String argument) {
    return keys.prefix(argument);
  }

  final int absent(String key) {
    Commands.complain(spec.commandLine(), keys.describeAbsent(key));
    return ExitStatus.NEGATIVE;
  }
}
