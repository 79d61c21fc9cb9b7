package io.batonkv.server.cluster;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.NodeAddresses;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.util.Comparator;
import java.util.HexFormat;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** Tells a node which addresses are its own, and which of several is the lowest. */
final class Addresses {
  /**
   * IP addresses by number, before names by their letters, and then by port. No name is looked up,
   * since hosts may resolve it differently and must all come to the same order.
   */
  static final Comparator<String> ORDER =
      Comparator.comparing(
          Addresses::parse,
          Comparator.comparing(Addresses::sortKey).thenComparingInt(InetSocketAddress::getPort));

  private Addresses() {}

  /** Whether a node that is bound so listens at the address. */
  static boolean isOwn(String address, InetSocketAddress bound) {
    InetSocketAddress named = parse(address);
    if (named.getPort() != bound.getPort()) {
      return false;
    }
    InetAddress host = new InetSocketAddress(named.getHostString(), 0).getAddress();
    return bound.getAddress().equals(host)
        || (bound.getAddress().isAnyLocalAddress() && isLocal(host));
  }

  /** The host that a map has for this node, unless that is an address which it no longer has. */
  static String ownHostIn(ClusterMap map, long node) {
    Member last = map.member(node);
    String host = last == null ? "" : hostOf(last.address());
    if (last != null
        && (!isLiteral(host) || isLocal(new InetSocketAddress(host, 0).getAddress()))) {
      return host;
    }
    return hostToward(
        map.members().stream()
            .filter(m -> m.id() != node)
            .findFirst()
            .orElse(map.members().get(0))
            .address());
  }

  static String hostOf(String address) {
    return parse(address).getHostString();
  }

  /** The address from which this host reaches another. Nothing is sent. */
  static String hostToward(String address) {
    try (DatagramSocket socket = new DatagramSocket()) {
      socket.connect(new InetSocketAddress(hostOf(address), parse(address).getPort()));
      return socket.getLocalAddress().getHostAddress();
    } catch (IOException e) {
      throw new UncheckedIOException("cannot tell this node's address; give --advertise", e);
    }
  }

  private static InetSocketAddress parse(String address) {
    return NodeAddresses.parse(address).get(0);
  }

  private static String sortKey(InetSocketAddress address) {
    String host = address.getHostString();
    InetAddress number = isLiteral(host) ? new InetSocketAddress(host, 0).getAddress() : null;
    return number == null
        ? "name " + host.toLowerCase(Locale.ROOT)
        : "ip " + HexFormat.of().formatHex(number.getAddress());
  }

  private static boolean isLiteral(String host) {
    return host.matches("[\\d.]*|.*:.*");
  }

  private static boolean isLocal(@Nullable InetAddress address) {
    try {
      return address != null
          && (address.isLoopbackAddress() || NetworkInterface.getByInetAddress(address) != null);
    } catch (SocketException e) {
      return false;
    }
  }
}
