package io.batonkv.transport.connect;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Reads a list of nodes as users write it: {@code HOST:PORT,HOST:PORT}. */
public final class NodeAddresses {
  public static final int DEFAULT_PORT = 7400;

  /** Where a client looks when it is told nothing. */
  public static final String DEFAULT = "127.0.0.1";

  /** The JDK's own exception for this is unchecked, and has no words. */
  static final String NO_IPV6 =
      "IPv6 is off on this host, or by java.net.preferIPv4Stack; turn it on, or use IPv4";

  private static final Pattern ADDRESS =
      Pattern.compile("(?:\\[([0-9A-Fa-f:.]+)]|([\\w.-]+))(?::([0-9]{1,5}))?");

  private NodeAddresses() {}

  /** Names stay unresolved, to be looked up at each connection. */
  public static List<InetSocketAddress> parse(String list) {
    return Stream.of(list.split(",", -1)).map(String::strip).map(NodeAddresses::parseOne).toList();
  }

  /** Every address of the host, and none if it is unknown. It blocks for the look-up. */
  public static List<InetSocketAddress> resolve(InetSocketAddress node) {
    if (!node.isUnresolved()) {
      return List.of(node);
    }
    try {
      return Stream.of(InetAddress.getAllByName(node.getHostString()))
          .map(address -> new InetSocketAddress(address, node.getPort()))
          .distinct()
          .toList();
    } catch (UnknownHostException e) {
      return List.of();
    }
  }

  /** The first of these that accepts a connection, each within the time-out. It blocks. */
  public static Optional<InetSocketAddress> firstListening(
      List<InetSocketAddress> addresses, Duration timeout) {
    return addresses.stream().filter(address -> isListening(address, timeout)).findFirst();
  }

  private static boolean isListening(InetSocketAddress address, Duration timeout) {
    try (Socket socket = new Socket()) {
      socket.connect(address, (int) Math.min(timeout.toMillis(), Integer.MAX_VALUE));
      return true;
    } catch (IOException e) {
      return false;
    }
  }

  private static InetSocketAddress parseOne(String text) {
    Matcher parts = ADDRESS.matcher(text);
    if (parts.matches()) {
      int port = parts.group(3) == null ? DEFAULT_PORT : Integer.parseInt(parts.group(3));
      if (port >= 1 && port <= 65535) {
        String host = parts.group(1) != null ? parts.group(1) : parts.group(2);
        return InetSocketAddress.createUnresolved(host, port);
      }
    }
    throw new IllegalArgumentException(
        "'" + text + "' is not a node's address; write HOST:PORT, with a port from 1 to 65535");
  }
}
