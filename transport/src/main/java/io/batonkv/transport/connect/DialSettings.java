package io.batonkv.transport.connect;

import io.batonkv.transport.rdma.RdmaDialer;
import io.batonkv.transport.shm.ShmDialer;
import java.io.IOException;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;

/**
 * How a client connects.
 *
 * @param fabric a fabric's name, which is then used or fails, or {@link #AUTO}
 * @param timeout for one connection, shared among the nodes that are tried
 * @param expectedLinks how many links the thread will have at once, which sizes its queues
 * @param rdmaAddresses the local ones that rdma may use; empty for all
 */
public record DialSettings(
    String fabric,
    Credentials credentials,
    Duration timeout,
    int expectedLinks,
    List<InetAddress> rdmaAddresses) {
  /** The first of shm, rdma and tcp that works. */
  public static final String AUTO = "auto";

  public static final Duration DEFAULT_TIMEOUT = Duration.ofSeconds(5);

  private static final List<String> CHOICES =
      List.of(AUTO, ShmDialer.NAME, RdmaDialer.NAME, TcpDialer.NAME);

  public DialSettings {
    fabric = checkFabric(fabric);
    rdmaAddresses = rdmaAddresses.stream().distinct().toList();
  }

  public DialSettings(String fabric, Credentials credentials, Duration timeout, int expectedLinks) {
    this(fabric, credentials, timeout, expectedLinks, List.of());
  }

  /** Reads {@code IP,IP}, or throws with what is wrong. */
  public static List<InetAddress> parseRdmaAddresses(String text) {
    return Stream.of(text.split(",", -1)).map(DialSettings::parseAddress).toList();
  }

  /**
   * Throws, with the usable addresses, if rdma may be used and an address that is named belongs to
   * no RDMA device. Otherwise a slip would leave {@link #AUTO} on tcp with no word.
   */
  public DialSettings checked() {
    try {
      if (!rdmaAddresses.isEmpty() && List.of(AUTO, RdmaDialer.NAME).contains(fabric)) {
        RdmaDialer.checkAddresses(rdmaAddresses);
      }
      return this;
    } catch (IOException e) {
      throw new IllegalArgumentException(
          "cannot use the RDMA addresses that are named: " + e.getMessage(), e);
    }
  }

  private static InetAddress parseAddress(String text) {
    // The JDK takes an empty name for loopback.
    if (text.isBlank()) {
      throw new IllegalArgumentException("an RDMA address is empty; write IP,IP");
    }
    try {
      return InetAddress.getAllByName(text.strip())[0];
    } catch (UnknownHostException e) {
      throw new IllegalArgumentException("'" + text + "' is not an IP address or a known host", e);
    }
  }

  /** Whether a user may ask for this time-out: from 1 ms to 365 days. */
  public static boolean allowsTimeout(Duration timeout) {
    return timeout.compareTo(Duration.ofMillis(1)) >= 0
        && timeout.compareTo(Duration.ofDays(365)) <= 0;
  }

  /** Returns the name in its usual spelling, or throws with the names there are. */
  public static String checkFabric(String fabric) {
    String name = fabric.strip().toLowerCase(Locale.ROOT);
    if (!CHOICES.contains(name)) {
      throw new IllegalArgumentException(
          "there is no fabric '" + fabric + "'; choose one of " + String.join(", ", CHOICES));
    }
    return name;
  }
}
