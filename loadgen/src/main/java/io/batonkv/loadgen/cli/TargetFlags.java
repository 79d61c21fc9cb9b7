package io.batonkv.loadgen.cli;

import static java.util.Objects.requireNonNullElse;

import io.batonkv.loadgen.load.PeerAddress;
import io.batonkv.loadgen.model.Model;
import io.batonkv.protocol.map.NodeAddresses;
import io.batonkv.server.config.ClientSecurity;
import io.batonkv.server.config.LinkFlags;
import io.batonkv.server.config.RailFlags;
import io.batonkv.server.config.UsageException;
import io.batonkv.transport.connect.Credentials;
import io.batonkv.transport.connect.DialSettings;
import io.batonkv.transport.connect.TcpDialer;
import io.batonkv.transport.tls.TlsMode;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

/** The flags that say what a run aims at: a real node over some fabric, the model, or a peer. */
final class TargetFlags {
  @SuppressWarnings("NullAway.Init") // Picocli sets it.
  @Spec(Spec.Target.MIXEE)
  private CommandSpec spec;

  @Mixin private LinkFlags link = new LinkFlags();
  @Mixin private RailFlags rails = new RailFlags();

  @Option(
      names = "--fabric",
      paramLabel = "F",
      converter = Fabric.class,
      description = "auto (the default), shm, rdma, tcp or model. A named fabric is used or fails.")
  private String fabric = DialSettings.AUTO;

  @Option(
      names = "--target",
      paramLabel = "URL",
      description =
          "Another store in place of Baton: valkey://HOST:PORT or memcached://HOST:PORT."
              + " It is reached in the clear, unless --tls is always.")
  private @Nullable PeerAddress peer;

  /** Null for Baton. */
  @Nullable PeerAddress peer() {
    if (peer == null) {
      return null;
    }
    if (link.nodes() != null) {
      throw new UsageException("--nodes is for Baton and --target for another store: give one");
    }
    if (!fabric.equals(DialSettings.AUTO) && !fabric.equals(TcpDialer.NAME)) {
      throw new UsageException("--target is reached on tcp: leave out --fabric " + fabric);
    }
    if (security().secretText().isPresent()) {
      throw new UsageException("--secret-file is for Baton: --target must need no password");
    }
    if (spec.commandLine().getParseResult().hasMatchedOption("--tls")
        && security().tls() == TlsMode.AUTO) {
      throw new UsageException("--target cannot negotiate TLS: give --tls always or --tls off");
    }
    if (security().authority().isPresent() && security().tls() != TlsMode.ALWAYS) {
      throw new UsageException("--tls-ca with --target needs --tls always");
    }
    return peer;
  }

  boolean isModel() {
    return fabric.equals(Model.FABRIC);
  }

  String fabric() {
    return fabric;
  }

  /** Empty when the run has a node of its own, or aims at a peer. */
  List<InetSocketAddress> nodes() {
    String given = link.nodes();
    if (given != null && isModel()) {
      throw new UsageException("--fabric model simulates its own node: leave out --nodes");
    }
    return given == null ? List.of() : NodeAddresses.parse(given);
  }

  /** Empty for all. */
  List<InetAddress> rdmaAddresses() {
    List<InetAddress> named = rails.addresses();
    if (!isModel() && peer == null) {
      UsageException.check(
          new DialSettings(fabric, Credentials.NONE, DialSettings.DEFAULT_TIMEOUT, 1, named)
              ::checked);
    }
    return named;
  }

  ClientSecurity security() {
    return link.security();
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
