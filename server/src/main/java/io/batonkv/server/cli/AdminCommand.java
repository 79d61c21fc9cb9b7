package io.batonkv.server.cli;

import io.batonkv.server.config.ExitStatus;
import io.batonkv.server.config.LinkFlags;
import io.batonkv.server.ops.AdminClient;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.Callable;
import picocli.CommandLine.Mixin;

/** A subcommand that asks a cluster's leader. */
@SuppressWarnings("NullAway.Init") // Picocli sets the field.
abstract class AdminCommand implements Callable<Integer> {
  @Mixin private LinkFlags link;

  /** Returns the lines of the result. */
  abstract List<String> run(AdminClient admin) throws IOException;

  @Override
  public final Integer call() throws IOException {
    try (AdminClient admin = ClientFlags.admin(link, link.secret())) {
      Stdout out = new Stdout();
      for (String line : run(admin)) {
        out.line(line);
      }
      out.flush();
      return ExitStatus.DONE;
    }
  }
}
