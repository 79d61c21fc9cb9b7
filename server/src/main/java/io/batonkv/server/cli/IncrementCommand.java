package io.batonkv.server.cli;

import io.batonkv.server.config.ExitStatus;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    name = "incr",
    description = "Add to a decimal integer, and print the sum. An absent key counts as 0.")
final class IncrementCommand extends DataCommand {
  @Parameters(paramLabel = "KEY")
  private String key = "";

  @Option(names = "--by", paramLabel = "N", description = "May be negative. Default: 1.")
  private long by = 1;

  @Override
  Action prepare() {
    byte[] keyBytes = key(key);
    return (client, out) -> {
      out.line(Long.toString(client.increment(keyBytes, by)));
      return ExitStatus.DONE;
    };
  }
}
