package io.batonkv.transport.rdma;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.regex.Pattern;

/**
 * Has the wire between the guest's two devices lose, repeat and reorder datagrams, both ways. A
 * device never puts a packet for its own address on the wire, so a link must have an end on each.
 * The packets of connections, and of the connection manager's queue pair 1, pass unharmed.
 */
public final class FaultyWire implements AutoCloseable {
  public static final InetAddress NODE = new InetSocketAddress("192.0.2.1", 0).getAddress();
  public static final InetAddress CLIENT = new InetSocketAddress("198.51.100.1", 0).getAddress();

  /**
   * After the IP and UDP headers come the opcode, which is 0x64 for a datagram and under 0x20 on a
   * connection, and then the queue pair.
   */
  private static final String ONE_END =
      """
      qdisc add dev %1$s root handle 1: prio bands 3 priomap 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0 0
      qdisc add dev %1$s parent 1:2 handle 2: netem loss 5%% duplicate 5%% delay 3ms reorder 80%%
      qdisc add dev %1$s parent 1:3 handle 3: pfifo limit 100000
      filter add dev %1$s parent 1: protocol ip pref 1 u32 match u32 1 0xffffff at 32 flowid 1:1
      filter add dev %1$s parent 1: protocol ip pref 2 u32 match u8 0x64 0xff at 28 flowid 1:2
      filter add dev %1$s parent 1: protocol ip pref 3 u32 match u8 0 0xe0 at 28 flowid 1:3
      """;

  /**
   * The kernel's counts of packets, in both directions.
   *
   * @param datagrams those that were carried, repeats included
   * @param onConnections every SEND, READ, WRITE and acknowledgement of a link's own queue pairs
   */
  public record Counts(long datagrams, long lostDatagrams, long onConnections) {}

  public FaultyWire() throws IOException {
    assumeTrue(System.getenv("BATON_GUEST") != null, "it needs the guest's wire");
    tc(ONE_END.formatted("rail0") + ONE_END.formatted("rail1"));
  }

  /** That end, rail0 or rail1, loses the packets of connections that are over 4,000 bytes. */
  public void loseLargePacketsFrom(String end) throws IOException {
    tc("qdisc replace dev " + end + " parent 1:3 handle 4: bfifo limit 4000\n");
  }

  public Counts counts() throws IOException {
    String shown = tc("qdisc show\n");
    return new Counts(
        sum(shown, "netem 2:.*?(\\d+) pkt"),
        sum(shown, "netem 2:.*?dropped (\\d+)"),
        sum(shown, "pfifo 3:.*?(\\d+) pkt"));
  }

  @Override
  public void close() throws IOException {
    tc("qdisc delete dev rail0 root\nqdisc delete dev rail1 root\n");
  }

  private static long sum(String shown, String pattern) {
    return Pattern.compile(pattern, Pattern.DOTALL)
        .matcher(shown)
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
