package io.batonkv.server.cluster;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.MapFormat;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.NodeAddresses;
import io.batonkv.transport.link.Endpoints;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * A node's flags about its cluster.
 *
 * @param join the cluster's nodes, or some of them
 * @param advertise the host, or host and port, by which others reach it; null to work that out
 * @param zone see {@link Member#zone}
 * @param replicas like {@code minInSync}, it counts only on the node that founds the cluster
 * @param minInSync a number of copies, or {@link ClusterMap#MAJORITY}
 */
public record ClusterSettings(
    List<InetSocketAddress> join,
    @Nullable String advertise,
    String zone,
    int replicas,
    int minInSync) {
  public ClusterSettings {
    if (minInSync < ClusterMap.MAJORITY || minInSync > replicas) {
      throw new IllegalArgumentException(
          "--min-in-sync is " + minInSync + "; it must be from 1 to --replicas, " + replicas);
    }
    advertise = advertise == null ? null : advertise.strip();
    if (advertise != null
        && !(MapFormat.isAddress(withPort(advertise, 65535))
            && withPort(advertise, 65535).length() <= PeerIntent.MAX_ADDRESS_BYTES)) {
      throw new IllegalArgumentException(
          "--advertise is '" + advertise + "'; write HOST or HOST:PORT, in at most 160 characters");
    }
  }

  /** Each as {@code HOST:PORT}. */
  List<String> joinAddresses() {
    return join.stream().map(Endpoints::describe).toList();
  }

  /**
   * The address by which others are to reach a node that listens here.
   *
   * @param likelyHost asked only if the node listens on every address, and is not told
   */
  String addressOf(InetSocketAddress bound, Supplier<String> likelyHost) {
    int port = bound.getPort();
    if (advertise != null) {
      InetSocketAddress told = NodeAddresses.parse(withPort(advertise, port)).get(0);
      // A wildcard would send each peer to its own host.
      if (!told.getHostString().matches("[0.:]+")) {
        return withPort(advertise, port);
      }
      port = told.getPort();
    }
    InetAddress host = bound.getAddress();
    return withPort(host.isAnyLocalAddress() ? likelyHost.get() : host.getHostAddress(), port);
  }

  private static String withPort(String host, int port) {
    if (host.matches("(\\[.*]|[^:]*):\\d+")) {
      return host;
    }
    boolean bareIpv6 = host.indexOf(':') != host.lastIndexOf(':') && !host.startsWith("[");
    return (bareIpv6 ? "[" + host.replaceFirst("%.*", "") + "]" : host) + ":" + port;
  }
}
