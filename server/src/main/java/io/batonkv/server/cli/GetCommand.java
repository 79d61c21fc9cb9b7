package io.batonkv.server.cli;

import io.batonkv.server.config.ExitStatus;
import io.batonkv.server.config.Printable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
    name = "get",
    description = "Print a value: its exact bytes, or on a terminal as one escaped line.")
final class GetCommand extends DataCommand {
  @Parameters(paramLabel = "KEY")
  private String key = "";

  @Override
  Action prepare() {
    byte[] keyBytes = key(key);
    return (client, out) -> {
      byte[] value = client.get(keyBytes);
      if (value == null) {
        return absent(key);
      }
      if (Stdout.isTerminal()) {
        out.line(Printable.bytes(value));
      } else {
        out.write(value);
      }
      return ExitStatus.DONE;
    };
  }
}
