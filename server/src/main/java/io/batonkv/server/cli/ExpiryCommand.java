package io.batonkv.server.cli;

import io.batonkv.client.Entry;
import io.batonkv.server.config.Durations;
import io.batonkv.server.config.ExitStatus;
import java.time.Duration;
import java.time.Instant;
import java.util.Optional;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

/**
 * The subcommands that set, clear and show a key's expiry. None changes its value or its version.
 */
abstract class ExpiryCommand extends DataCommand {
  @Parameters(index = "0", paramLabel = "KEY")
  String key = "";

  @Command(name = "expire", description = "Have a key expire after T.")
  static final class Expire extends ExpiryCommand {
    @Parameters(
        index = "1",
        paramLabel = "T",
        converter = Durations.Positive.class,
        description = "Such as 500ms or 10s.")
    private Duration ttl = Duration.ZERO;

    @Override
    Action prepare() {
      byte[] keyBytes = key(key);
      return (client, out) -> client.expire(keyBytes, ttl) ? ExitStatus.DONE : absent(key);
    }
  }

  @Command(name = "persist", description = "Have a key never expire.")
  static final class Persist extends ExpiryCommand {
    @Override
    Action prepare() {
      byte[] keyBytes = key(key);
      return (client, out) -> client.persist(keyBytes) ? ExitStatus.DONE : absent(key);
    }
  }

  @Command(name = "ttl", description = "Print how long a key has left, such as 59873ms, or none.")
  static final class Remaining extends ExpiryCommand {
    @Override
    Action prepare() {
      byte[] keyBytes = key(key);
      return (client, out) -> {
        Entry entry = client.getEntry(keyBytes);
        if (entry == null) {
          return absent(key);
        }
        Optional<Instant> end = entry.expiresAt();
        out.line(
            end.isEmpty()
                ? "none"
                : Math.max(0, Duration.between(nodeTime(), end.get()).toMillis()) + "ms");
        return ExitStatus.DONE;
      };
    }
  }
}
