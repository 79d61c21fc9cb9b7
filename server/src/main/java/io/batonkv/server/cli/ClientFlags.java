package io.batonkv.server.cli;

import static java.util.Objects.requireNonNullElse;

import io.batonkv.client.BatonClient;
import io.batonkv.protocol.map.NodeAddresses;
import io.batonkv.server.config.LinkFlags;
import io.batonkv.server.config.RailFlags;
import io.batonkv.server.config.UsageException;
import io.batonkv.server.ops.AdminClient;
import io.batonkv.server.ops.BackupTarget;
import io.batonkv.transport.connect.DialSettings;
import io.batonkv.transport.connect.Secret;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;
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

  private @Nullable BackupTarget target;

  BatonClient connect() {
    return target().client().connect();
  }

  BackupTarget target() {
    // The secret file is read only once, because it may be a pipe.
    if (target == null) {
      byte[] secret = link.secret();
      target = new BackupTarget(client(secret), () -> admin(link, secret));
    }
    return target;
  }

  static AdminClient admin(LinkFlags link, byte @Nullable [] secret) {
    return new AdminClient(
        NodeAddresses.parse(nodes(link)),
        secret == null ? Secret.NONE : Secret.of(secret),
        timeout(link));
  }

  private BatonClient.Builder client(byte @Nullable [] secret) {
    BatonClient.Builder builder =
        BatonClient.builder().nodes(nodes(link)).fabric(fabric).timeout(timeout(link));
    if (secret != null) {
      builder.secret(secret);
    }
    rails.applyTo(builder);
    return builder;
  }

  private static String nodes(LinkFlags link) {
    return requireNonNullElse(link.nodes(), NodeAddresses.DEFAULT);
  }

  private static Duration timeout(LinkFlags link) {
    return requireNonNullElse(link.timeout(), DialSettings.DEFAULT_TIMEOUT);
  }

  static final class Fabric implements ITypeConverter<String> {
    @Override
    public String convert(String text) {
      return UsageException.check(() -> DialSettings.checkFabric(text));
    }
  }
}
