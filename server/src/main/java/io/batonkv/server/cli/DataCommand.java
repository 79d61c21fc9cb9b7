package io.batonkv.server.cli;

import io.batonkv.client.BatonClient;
import io.batonkv.client.internal.wire.Limits;
import io.batonkv.server.cli.support.Commands;
import io.batonkv.server.cli.support.ExitStatus;
import io.batonkv.server.cli.support.UsageException;
import java.io.IOException;
import java.util.Locale;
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

  static byte[] key(String argument) {
    return keyPart("key", argument, 1);
  }

  static byte[] keyPart(String name, String argument, int minBytes) {
    byte[] bytes = Arguments.bytes("the " + name, argument);
    if (bytes.length < minBytes || bytes.length > Limits.MAX_KEY_BYTES) {
      throw new UsageException(
          String.format(
              Locale.ROOT,
              "the %s has %,d bytes; it must have %d to %,d",
              name,
              bytes.length,
              minBytes,
              Limits.MAX_KEY_BYTES));
    }
    return bytes;
  }

  final int absent(String key) {
    Commands.complain(spec.commandLine(), "key '" + key + "' is absent");
    return ExitStatus.NEGATIVE;
  }
}
