package io.batonkv.transport.rdma;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.regex.Pattern;

/**
 * Has the wire between the guest's two devices lose, repeat and reorder datagrams, both ways. A
 * device never puts a packet for its own address on the wire, so a link must have an end on each.
 * The packets of connections, and of the connection manager's queue pair 1, pass unharmed.
 */
public final class FaultyWire implements AutoCloseable {
  public static final InetAddress NODE = new InetSocketAddress("192.0.2.1", 0).getAddress();
  public static final InetAddress CLIENT = new InetSocketAddress("198.51.100.1", 0).getAddress();

  private static final List<String> ENDS = List.of("rail0", "rail1");
  private static final String FAULTS = "loss 5% duplicate 5% delay 3ms reorder 80%";

  public FaultyWire() throws IOException {
    assumeTrue(System.getenv("BATON_GUEST") != null, "it needs the guest's wire");
    for (String end : ENDS) {
      // After the IP and UDP headers come the opcode, 0x64 for a datagram, and the queue pair.
      tc(
          """
          qdisc add dev %1$s root handle 1: prio bands 2 priomap 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
          qdisc add dev %1$s parent 1:2 handle 2: netem %2$s
          filter add dev %1$s parent 1: protocol ip pref 1 u32 match u32 1 0xffffff at 32 flowid 1:1
          filter add dev %1$s parent 1: protocol ip pref 2 u32 match u8 0x64 0xff at 28 flowid 1:2
          """
              .formatted(end, FAULTS));
    }
  }

  /** The kernel's count of the datagrams that it has lost. */
  public long lost() throws IOException {
    return count("dropped (\\d+)");
  }

  /** The kernel's count of the datagrams that it has carried, repeats included. */
  public long carried() throws IOException {
    return count("(\\d+) pkt");
  }

  @Override
  public void close() throws IOException {
    for (String end : ENDS) {
      tc("qdisc delete dev " + end + " root\n");
    }
  }

  private static long count(String pattern) throws IOException {
    return Pattern.compile("(?s)netem.*?" + pattern)
        .matcher(tc("qdisc show\n"))
        .results()
        .mapToLong(found -> Long.parseLong(found.group(1)))
        .sum();
  }

  private static String tc(String lines) throws IOException {
    Process tc = new ProcessBuilder("tc", "-s", "-batch", "-").redirectErrorStream(true).start();
    tc.getOutputStream().write(lines.getBytes(UTF_8));
    tc.getOutputStream().close();
    String said = new String(tc.getInputStream().readAllBytes(), UTF_8);
    assertEquals(0, tc.onExit().join().exitValue(), said);
    return said;
  }
}
