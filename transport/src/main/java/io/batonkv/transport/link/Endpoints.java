package io.batonkv.transport.link;

import java.io.Closeable;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Naming, finding and closing the ends of connections. */
public final class Endpoints {
  /** The JDK's own exception for this is unchecked, and has no words. */
  public static final String NO_IPV6 =
      "IPv6 is off on this host, or by java.net.preferIPv4Stack; turn it on, or use IPv4";

  private static final Logger LOG = LoggerFactory.getLogger(Endpoints.class);

  private Endpoints() {}

  /** Writes an address as users type it: HOST:PORT. */
  public static String describe(@Nullable SocketAddress address) {
    if (address instanceof InetSocketAddress inet) {
      String host = inet.getHostString();
      return (host.contains(":") ? "[" + host + "]" : host) + ":" + inet.getPort();
    }
    return "an unknown address";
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

  /** Closes a socket that is being abandoned, when a failure to do so changes nothing. */
  public static void close(Closeable socket) {
    try {
      socket.close();
    } catch (IOException e) {
      LOG.debug("closing a socket failed", e);
    }
  }
}
