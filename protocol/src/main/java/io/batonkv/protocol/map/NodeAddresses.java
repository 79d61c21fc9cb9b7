package io.batonkv.protocol.map;

import java.net.InetSocketAddress;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;

/** Reads a list of nodes as users write it: {@code HOST:PORT,HOST:PORT}. */
public final class NodeAddresses {
  public static final int DEFAULT_PORT = 7400;

  /** Where a client looks when it is told nothing. */
  public static final String DEFAULT = "127.0.0.1";

  private static final Pattern ADDRESS =
      Pattern.compile("(?:\\[([0-9A-Fa-f:.]+)]|([\\w.-]+))(?::([0-9]{1,5}))?");

  private NodeAddresses() {}

  /** Names stay unresolved, to be looked up at each connection. */
  public static List<InetSocketAddress> parse(String list) {
    return Stream.of(list.split(",", -1)).map(String::strip).map(NodeAddresses::parseOne).toList();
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
