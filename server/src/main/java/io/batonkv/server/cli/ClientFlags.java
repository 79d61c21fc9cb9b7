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
import java.time.Duration;
import java.util.List;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The flags of every subcommand that is a node's client. */
final class ClientFlags {
  static final List<String> NAMES =
      List.of(
          "--nodes",
          "--fabric",
          "--secret-file",
          "--tls",
          "--tls-ca",
          "--timeout",
          "--rdma-addresses");

  @Mixin private LinkFlags link = new LinkFlags();
  @Mixin private RailFlags rails = new RailFlags();

  @Option(
      names = "--fabric",
      paramLabel = "F",
      converter = Fabric.class,
      description = "auto (the default), shm, rdma or tcp. A named fabric is used or fails.")
  private String fabric = DialSettings.AUTO;

  BatonClient connect() {
    return client().connect();
  }

  BackupTarget target() {
    return new BackupTarget(client(), () -> admin(link));
  }

  static AdminClient admin(LinkFlags link) {
    return new AdminClient(
        NodeAddresses.parse(nodes(link)), link.security().credentials(), timeout(link));
  }

  private BatonClient.Builder client() {
    BatonClient.Builder builder =
        BatonClient.builder().nodes(nodes(link)).fabric(fabric).timeout(timeout(link));
    link.security().applyTo(builder);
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
