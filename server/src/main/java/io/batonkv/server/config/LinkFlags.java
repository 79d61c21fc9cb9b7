package io.batonkv.server.config;

import io.batonkv.protocol.map.NodeAddresses;
import io.batonkv.transport.connect.DialSettings;
import java.nio.file.Path;
import java.time.Duration;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;

/**
 * The flags that say how to reach a node, but for {@code --fabric}, whose choices depend on the
 * command. Those not given are null.
 */
public final class LinkFlags {
  @Option(
      names = "--nodes",
      paramLabel = "HOST:PORT,...",
      converter = Nodes.class,
      description = "The nodes to try, in order.")
  private @Nullable String nodes;

  @Option(
      names = "--secret-file",
      paramLabel = "FILE",
      description = "The secret that the node was started with.")
  private @Nullable Path secretFile;

  @Option(
      names = "--timeout",
      paramLabel = "T",
      converter = Timeout.class,
      description = "For connecting, and for each call. Default: 5s.")
  private @Nullable Duration timeout;

  public @Nullable String nodes() {
    return nodes;
  }

  public byte @Nullable [] secret() {
    return secretFile == null ? null : SecretFile.read(secretFile);
  }

  public @Nullable Duration timeout() {
    return timeout;
  }

  /** Checks a list of addresses. */
  public static final class Nodes implements ITypeConverter<String> {
    @Override
    public String convert(String text) {
      UsageException.check(() -> NodeAddresses.parse(text));
      return text;
    }
  }

  static final class Timeout implements ITypeConverter<Duration> {
    @Override
    public Duration convert(String text) {
      Duration timeout = Durations.parse(text);
      if (!DialSettings.allowsTimeout(timeout)) {
        throw new UsageException("'" + text + "' is out of range: use 1ms to 365d");
      }
      return timeout;
    }
  }
}
