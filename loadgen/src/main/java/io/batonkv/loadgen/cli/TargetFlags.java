package io.batonkv.loadgen.cli;

import static java.util.Objects.requireNonNullElse;

import io.batonkv.loadgen.model.Model;
import io.batonkv.server.cli.support.LinkFlags;
import io.batonkv.server.cli.support.UsageException;
import io.batonkv.transport.connect.DialSettings;
import io.batonkv.transport.connect.NodeAddresses;
import io.batonkv.transport.connect.Secret;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** The flags that say what a run aims at: a real node over some fabric, or the model. */
final class TargetFlags {
  @Mixin private LinkFlags link = new LinkFlags();

  @Option(
      names = "--fabric",
      paramLabel = "F",
      converter = Fabric.class,
      description = "auto (the default), shm, rdma, tcp or model. A named fabric is used or fails.")
  private String fabric = DialSettings.AUTO;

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
    String given = link.nodes();
    if (given != null && isModel()) {
      throw new UsageException("--fabric model simulates its own node: leave out --nodes");
    }
    return given == null ? List.of() : NodeAddresses.parse(given);
  }

  Secret secret() {
    if (secret == null) {
      byte[] text = link.secret();
      secret = text == null ? Secret.NONE : Secret.of(text);
    }
    return secret;
  }

  Duration timeout(Defaults defaults) {
    return requireNonNullElse(link.timeout(), defaults.timeout());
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
