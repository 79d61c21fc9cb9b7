package io.batonkv.server.cli;

import io.batonkv.client.Entry;
import io.batonkv.server.config.ExitStatus;
import io.batonkv.server.config.Printable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
    name = "scan",
    description = {
      "Print entries in no order, one a line: the key, a tab and the value.",
      "Backslashes, control characters and bytes that are not UTF-8 are escaped."
    })
final class ScanCommand extends DataCommand {
  @Parameters(arity = "0..1", paramLabel = "PREFIX", description = "Only keys that start so.")
  private String prefix = "";

  @Override
  Action prepare() {
    byte[] prefixBytes = prefix(prefix);
    return (client, out) -> {
      for (Entry entry : client.scan(prefixBytes)) {
        out.line(Printable.bytes(entry.key()) + "\t" + Printable.bytes(entry.value()));
      }
      return ExitStatus.DONE;
    };
  }
}
