package io.batonkv.server.cli;

import io.batonkv.protocol.map.NodeAddresses;
import io.batonkv.server.config.ExitStatus;
import io.batonkv.server.config.LinkFlags;
import io.batonkv.server.ops.AdminClient;
import io.batonkv.transport.connect.DialSettings;
import io.batonkv.transport.connect.Secret;
import java.io.IOException;
import java.util.List;
import java.util.Objects;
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
    byte[] secret = link.secret();
    try (AdminClient admin =
        new AdminClient(
            NodeAddresses.parse(Objects.requireNonNullElse(link.nodes(), NodeAddresses.DEFAULT)),
            secret == null ? Secret.NONE : Secret.of(secret),
            Objects.requireNonNullElse(link.timeout(), DialSettings.DEFAULT_TIMEOUT))) {
      Stdout out = new Stdout();
      for (String line : run(admin)) {
        out.line(line);
      }
      out.flush();
      return ExitStatus.DONE;
    }
  }
}
