package io.batonkv.loadgen.load;

import io.batonkv.protocol.map.NodeAddresses;
import io.batonkv.server.config.UsageException;
import io.batonkv.transport.link.Endpoints;
import java.net.InetSocketAddress;
import java.util.Locale;

/**
 * Another store, as {@code --target} names it.
 *
 * @param address not yet resolved
 */
public record PeerAddress(Kind kind, InetSocketAddress address) {
  private static final String FORMS = "write valkey://HOST:PORT or memcached://HOST:PORT";

  /** A protocol, by its usual server's name. */
  public enum Kind {
    VALKEY(6379),
    MEMCACHED(11211);

    private final int defaultPort;

    Kind(int defaultPort) {
      this.defaultPort = defaultPort;
    }

    public String label() {
      return name().toLowerCase(Locale.ROOT);
    }

    PeerProtocol protocol() {
      return this == VALKEY ? new Resp() : new MemcachedText();
    }
  }

  public static PeerAddress parse(String url) {
    if (url.contains("@")) {
      // Not echoed: it may hold a password.
      throw new UsageException("a user or password is not supported: " + FORMS);
    }
    String[] parts = url.strip().split("://", 2);
    Kind kind =
        switch (parts.length == 2 ? parts[0].toLowerCase(Locale.ROOT) : "") {
          case "valkey", "redis" -> Kind.VALKEY;
          case "memcached" -> Kind.MEMCACHED;
          default ->
              throw new UsageException(
                  "'" + url + "' is not offered: " + FORMS + ", or for Baton use --nodes");
        };
    String server = parts[1].replaceFirst("/$", "");
    if (server.contains(",")) {
      throw new UsageException("'" + url + "' names several servers: " + FORMS);
    }
    try {
      String withPort = server.matches(".*:[0-9]+") ? server : server + ":" + kind.defaultPort;
      return new PeerAddress(kind, NodeAddresses.parse(withPort).get(0));
    } catch (IllegalArgumentException e) {
      throw new UsageException(
          "'" + url + "' is not an address: " + FORMS + ", with a port from 1 to 65535", e);
    }
  }

  public String url() {
    return kind.label() + "://" + Endpoints.describe(address);
  }
}
