package io.batonkv.loadgen.cli;

import static java.util.Objects.requireNonNullElse;

import io.batonkv.loadgen.model.Model;
import io.batonkv.server.cli.support.SecretFile;
import io.batonkv.server.cli.support.UsageException;
import io.batonkv.transport.connect.DialSettings;
import io.batonkv.transport.connect.NodeAddresses;
import io.batonkv.transport.connect.Secret;
import java.net.InetSocketAddress;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;

/** The flags that say what a run aims at: a real node over some fabric, or the model. */
final class TargetFlags {
  @Option(
      names = "--nodes",
      paramLabel = "HOST:PORT,...",
      description = "The nodes to try, in order.")
  private @Nullable String nodes;

  @Option(
      names = "--fabric",
      paramLabel = "F",
      converter = Fabric.class,
      description = "auto (the default), rdma, tcp or model. A named fabric is used or fails.")
  private String fabric = DialSettings.AUTO;

  @Option(
      names = "--secret-file",
      paramLabel = "FILE",
      description = "The secret that the node was started with.")
  private @Nullable Path secretFile;

  @Option(
      names = "--timeout",
      paramLabel = "T",
      description = "For connecting, and for each call. Default: 5s.")
  private @Nullable Duration timeout;

  /** Read once for all the points of a sweep, since the file may be a pipe. */
  private @Nullable Secret secret;

  boolean isModel() {
    return fabric.equals(Model.FABRIC);
  }

  String fabric() {
    return fabric;
  }

  /** Empty when the run has a node of its own. */
  List<InetSocketAddress> nodes() {
    String given = nodes;
    if (given != null && isModel()) {
      throw new UsageException("--fabric model simulates its own node: leave out --nodes");
    }
    return given == null ? List.of() : UsageException.check(() -> NodeAddresses.parse(given));
  }

  Secret secret() {
    if (secret == null) {
      secret = secretFile == null ? Secret.NONE : Secret.of(SecretFile.read(secretFile));
    }
    return secret;
  }

  Duration timeout(Defaults defaults) {
    if (timeout != null
        && (timeout.toMillis() < 1 || timeout.compareTo(Duration.ofDays(365)) > 0)) {
      throw new UsageException("--timeout is out of range: use 1ms to 365d");
    }
    return requireNonNullElse(timeout, defaults.timeout());
  }

  static final class Fabric implements ITypeConverter<String> {
    @Override
    public String convert(String text) {
      if (text.strip().equalsIgnoreCase(Model.FABRIC)) {
        return Model.FABRIC;
      }
      try {
        return DialSettings.checkFabric(text);
      } catch (IllegalArgumentException e) {
        throw new UsageException(e.getMessage() + ", " + Model.FABRIC, e);
      }
    }
  }
}
