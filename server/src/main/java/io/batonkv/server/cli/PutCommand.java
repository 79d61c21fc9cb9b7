package io.batonkv.server.cli;

import io.batonkv.protocol.wire.Limits;
import io.batonkv.server.config.Durations;
import io.batonkv.server.config.ExitStatus;
import io.batonkv.server.config.UsageException;
import io.batonkv.server.config.UserFiles;
import java.nio.file.Path;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(name = "put", description = "Set a key to VALUE, or else to all of --file or stdin.")
final class PutCommand extends DataCommand {
  @Parameters(index = "0", paramLabel = "KEY")
  private String key = "";

  @Parameters(
      index = "1",
      arity = "0..1",
      paramLabel = "VALUE",
      description = "Put -- before a key or value that starts with a dash.")
  private @Nullable String value;

  @Option(names = "--file", paramLabel = "FILE", description = "Take the value from this file.")
  private @Nullable Path file;

  @Option(
      names = "--ttl",
      paramLabel = "T",
      converter = Durations.Positive.class,
      description = "Expire the key after this long, such as 500ms or 10s.")
  private @Nullable Duration ttl;

  @Override
  Action prepare() {
    byte[] keyBytes = key(key);
    byte[] valueBytes = value();
    return (client, out) -> {
      if (ttl == null) {
        client.put(keyBytes, valueBytes);
      } else {
        client.put(keyBytes, valueBytes, ttl);
      }
      return ExitStatus.DONE;
    };
  }

  private byte[] value() {
    if (value != null && file != null) {
      throw new UsageException("give VALUE or --file, not both");
    }
    if (value != null) {
      return KeyArguments.utf8("the value", value);
    }
    return file != null && !UserFiles.isStandardStream(file)
        ? UserFiles.read("value file", file, Limits.MAX_VALUE_BYTES)
        : UserFiles.readStdin("the value", Limits.MAX_VALUE_BYTES);
  }
}
