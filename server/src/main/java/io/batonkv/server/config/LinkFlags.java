package io.batonkv.server.config;

import io.batonkv.protocol.map.NodeAddresses;
import io.batonkv.transport.connect.DialSettings;
import io.batonkv.transport.tls.TlsMode;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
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
      description = "A user's secret, or the nodes' own.")
  private @Nullable Path secretFile;

  @Option(
      names = "--tls",
      paramLabel = "MODE",
      converter = Mode.class,
      description = "auto (the default) asks for TLS beyond loopback; or always, or off.")
  private TlsMode tls = TlsMode.AUTO;

  @Option(
      names = "--tls-ca",
      paramLabel = "FILE",
      description = "The authority that must have issued the node's certificate.")
  private @Nullable Path authority;

  @Option(
      names = "--timeout",
      paramLabel = "T",
      converter = Timeout.class,
      description = "For connecting, and for each call. Default: 5s.")
  private @Nullable Duration timeout;

  private @Nullable ClientSecurity security;

  public @Nullable String nodes() {
    return nodes;
  }

  /** The files are read only once, because they may be pipes. */
  public ClientSecurity security() {
    if (security == null) {
      security =
          new ClientSecurity(
              Optional.ofNullable(secretFile).map(SecretFile::read),
              tls,
              Optional.ofNullable(authority).map(file -> PemFile.certificates("--tls-ca", file)));
    }
    return security;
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

  static final class Mode implements ITypeConverter<TlsMode> {
    @Override
    public TlsMode convert(String text) {
      return UsageException.check(() -> TlsMode.parse(text));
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
