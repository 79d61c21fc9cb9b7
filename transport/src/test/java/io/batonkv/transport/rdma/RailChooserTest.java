package io.batonkv.transport.rdma;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class RailChooserTest {
  private static final int ALL = -1;

  private final List<RailChooser.Target> twoSubnets = rails("192.0.2.9", "198.51.100.9");
  private final List<RdmaPort> both = ports("192.0.2.1", "198.51.100.1");

  @Test
  void aRailThatFailedComesLastForAWhile() {
    RailChooser chooser = new RailChooser(false);
    chooser.onFailed(twoSubnets.get(0).address(), 0);
    assertEquals(Set.of(List.of(1, 0)), orders(chooser, twoSubnets, both, SECONDS.toNanos(1)));
    assertEquals(
        Set.of(List.of(0, 1), List.of(1, 0)),
        orders(chooser, twoSubnets, both, SECONDS.toNanos(6)));
  }

  @Test
  void aRailInAnotherSubnetComesLastOrIfAddressesAreNamedNotAtAll() {
    List<RdmaPort> second = ports("198.51.100.1");
    assertEquals(Set.of(List.of(1, 0)), orders(new RailChooser(false), twoSubnets, second, 0));
    assertEquals(Set.of(List.of(1)), orders(new RailChooser(true), twoSubnets, second, 0));
  }

  @Test
  void onARoutedNetworkEveryRailIsTriedFromTheNamedAddress() throws IOException {
    List<RdmaPort> far = ports("203.0.113.1");
    InetAddress target = twoSubnets.get(0).address().getAddress();
    assertEquals(
        Set.of(List.of(0, 1), List.of(1, 0)), orders(new RailChooser(true), twoSubnets, far, 0));
    assertEquals(far.get(0).address, new RailChooser(true).sourceFor(target, far));
    assertNull(new RailChooser(false).sourceFor(target, far));
  }

  @Test
  void theDevicesOfOneSubnetTakeTurnsWhileTheyAreUp() throws IOException {
    List<RdmaPort> local = ports("192.0.2.1", "192.0.2.2", "192.0.2.3", "198.51.100.1");
    local.get(2).up = false;
    RailChooser chooser = new RailChooser(false);
    Set<InetAddress> sources = new HashSet<>();
    for (int i = 0; i < 4; i++) {
      sources.add(chooser.sourceFor(twoSubnets.get(0).address().getAddress(), local));
    }
    assertEquals(Set.of(local.get(0).address, local.get(1).address), sources);
  }

  /** Those of two dials in a row. */
  private static Set<List<Integer>> orders(
      RailChooser chooser, List<RailChooser.Target> offered, List<RdmaPort> local, long nowNs) {
    return Stream.generate(() -> chooser.order(offered, ALL, local, nowNs))
        .limit(2)
        .map(order -> order.stream().map(RailChooser.Target::rail).toList())
        .collect(Collectors.toSet());
  }

  private static List<RailChooser.Target> rails(String... hosts) {
    return IntStream.range(0, hosts.length)
        .mapToObj(
            rail ->
                new RailChooser.Target(
                    rail, new RailAddress(new InetSocketAddress(hosts[rail], 7401), 0, 0)))
        .toList();
  }

  private static List<RdmaPort> ports(String... hosts) {
    List<RdmaPort> ports =
        Stream.of(hosts)
            .map(host -> new RdmaPort(null, new InetSocketAddress(host, 0).getAddress(), 24))
            .toList();
    ports.forEach(port -> port.up = true);
    return ports;
  }
}
