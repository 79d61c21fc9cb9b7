package io.batonkv.server.config;

import io.batonkv.client.BatonClient;
import io.batonkv.transport.connect.DialSettings;
import java.net.InetAddress;
import java.util.List;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;

/** The flag that limits a client's own rails. */
public final class RailFlags {
  @Option(
      names = "--rdma-addresses",
      paramLabel = "IP,...",
      converter = Addresses.class,
      description = "The local addresses that rdma may use. Default: all that have an RDMA device.")
  private @Nullable String addresses;

  /** Empty for all. */
  public List<InetAddress> addresses() {
    return addresses == null ? List.of() : DialSettings.parseRdmaAddresses(addresses);
  }

  public void applyTo(BatonClient.Builder client) {
    if (addresses != null) {
      client.rdmaAddresses(addresses);
    }
  }

  static final class Addresses implements ITypeConverter<String> {
    @Override
    public String convert(String text) {
      UsageException.check(() -> DialSettings.parseRdmaAddresses(text));
      return text;
    }
  }
}
