package io.batonkv.server.cli;

import io.batonkv.server.config.ExitStatus;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(name = "del", description = "Remove a key.")
final class DeleteCommand extends DataCommand {
  @Parameters(paramLabel = "KEY")
  private String key = "";

  @Override
  Action prepare() {
    byte[] keyBytes = key(key);
    return (client, out) -> client.delete(keyBytes) ? ExitStatus.DONE : absent(key);
  }
}
