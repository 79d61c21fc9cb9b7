package io.batonkv.server.cli;

import static java.util.Objects.requireNonNullElse;

import io.batonkv.client.BatonClient;
import io.batonkv.protocol.map.NodeAddresses;
import io.batonkv.server.config.LinkFlags;
import io.batonkv.server.config.RailFlags;
import io.batonkv.server.config.UsageException;
import io.batonkv.server.ops.BackupTarget;
import io.batonkv.transport.connect.DialSettings;
import io.batonkv.transport.connect.Secret;
import java.time.Duration;
import java.util.List;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The flags of every subcommand that is a node's client. */
final class ClientFlags {
  static final List<String> NAMES =
      List.of("--nodes", "--fabric", "--secret-file", "--timeout", "--rdma-addresses");

  @Mixin private LinkFlags link = new LinkFlags();
  @Mixin private RailFlags rails = new RailFlags();

  @Option(
      names = "--fabric",
      paramLabel = "F",
      converter = Fabric.class,
      description = "auto (the default), shm, rdma or tcp. A named fabric is used or fails.")
  private String fabric = DialSettings.AUTO;

  BatonClient connect() {
    BatonClient.Builder builder =
        BatonClient.builder().nodes(nodes()).fabric(fabric).timeout(timeout());
    byte[] secret = link.secret();
    if (secret != null) {
      builder.secret(secret);
    }
    rails.applyTo(builder);
    return builder.connect();
  }

  BackupTarget target() {
    byte[] secret = link.secret();
    DialSettings settings =
        new DialSettings(
            fabric,
            secret == null ? Secret.NONE : Secret.of(secret),
            timeout(),
            1,
            rails.addresses());
    return new BackupTarget(NodeAddresses.parse(nodes()), UsageException.check(settings::checked));
  }

  private String nodes() {
    return requireNonNullElse(link.nodes(), NodeAddresses.DEFAULT);
  }

  private Duration timeout() {
    return requireNonNullElse(link.timeout(), DialSettings.DEFAULT_TIMEOUT);
  }

  static final class Fabric implements ITypeConverter<String> {
    @Override
    public String convert(String text) {
      return UsageException.check(() -> DialSettings.checkFabric(text));
    }
  }
}
