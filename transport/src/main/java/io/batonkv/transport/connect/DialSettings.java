package io.batonkv.transport.connect;

import io.batonkv.transport.rdma.RdmaDialer;
import io.batonkv.transport.shm.ShmDialer;
import io.batonkv.transport.tcp.TcpDialer;
import java.time.Duration;
import java.util.List;
import java.util.Locale;

/**
 * How a client connects.
 *
 * @param fabric a fabric's name, which is then used or fails, or {@link #AUTO}
 * @param timeout for one connection, shared among the nodes that are tried
 * @param expectedLinks how many links the thread will have at once, which sizes its queues
 */
public record DialSettings(String fabric, Secret secret, Duration timeout, int expectedLinks) {
  /** The first of shm, rdma and tcp that works. */
  public static final String AUTO = "auto";

  public static final Duration DEFAULT_TIMEOUT = Duration.ofSeconds(5);

  private static final List<String> CHOICES =
      List.of(AUTO, ShmDialer.NAME, RdmaDialer.NAME, TcpDialer.NAME);

  public DialSettings {
    fabric = checkFabric(fabric);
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
