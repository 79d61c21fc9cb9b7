package io.batonkv.transport.rdma;

import static java.util.concurrent.TimeUnit.SECONDS;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Chooses, for one dialer's new links, the node's rail and the local address. It needs no device.
 */
final class RailChooser {
  /** For so long a rail that failed is tried last, so that few links wait for it to fail again. */
  private static final long AVOID_NS = SECONDS.toNanos(5);

  /** An address of a node, and its rail's number. */
  record Target(int rail, RailAddress offered) {
    InetSocketAddress address() {
      return offered.address();
    }
  }

  /**
   * Nodes are hashed to these. One counter for all would put a client that dials two nodes in turn
   * on one rail of each. They start anywhere, so that clients with one link spread too.
   */
  private final int[] turns = new SplittableRandom().ints(64).toArray();

  private final Map<InetSocketAddress, Long> failedNs = new HashMap<>();
  private final boolean limited;
  private int sourceTurn = turns[0];

  /** If {@code limited}, the user has named the local addresses, and no other may be used. */
  RailChooser(boolean limited) {
    this.limited = limited;
  }

  /** Those of a node's rails that are in {@code wanted} and may be reached, in the order to try. */
  List<Target> order(List<Target> offered, int wanted, List<RdmaPort> local, long nowNs) {
    failedNs.values().removeIf(sinceNs -> nowNs - sinceNs > AVOID_NS);
    Predicate<Target> near =
        target ->
            local.stream().anyMatch(port -> port.sharesSubnetWith(target.address().getAddress()));
    // Where no rail shares a subnet, the network is routed and any address may reach any rail.
    Predicate<Target> likely = offered.stream().anyMatch(near) ? near : target -> true;
    List<Target> first = new ArrayList<>();
    List<Target> last = new ArrayList<>();
    for (Target target : offered) {
      if ((wanted >> target.rail() & 1) != 0 && (!limited || likely.test(target))) {
        (likely.test(target) && !failedNs.containsKey(target.address()) ? first : last).add(target);
      }
    }
    if (first.size() + last.size() > 1) {
      int turn = turns[Math.floorMod(offered.get(0).address().hashCode(), turns.length)]++;
      Collections.rotate(first, turn);
      Collections.rotate(last, turn);
    }
    first.addAll(last);
    return first;
  }

  void onFailed(InetSocketAddress address, long nowNs) {
    failedNs.put(address, nowNs);
  }

  /**
   * The local address to dial from, or null to leave it to the kernel's routes. Those would put all
   * of a subnet's links on one of its devices.
   */
  @Nullable InetAddress sourceFor(InetAddress target, List<RdmaPort> local) throws IOException {
    List<RdmaPort> near = local.stream().filter(port -> port.sharesSubnetWith(target)).toList();
    List<InetAddress> choices =
        (near.isEmpty() && limited ? local : near)
            .stream().filter(port -> port.up).map(port -> port.address).toList();
    if (choices.isEmpty()) {
      if (limited) {
        throw new IOException(
            "no RDMA address that was named and is up can reach " + target.getHostAddress());
      }
      return null;
    }
    if (choices.contains(target)) {
      return target;
    }
    return choices.get(choices.size() == 1 ? 0 : Math.floorMod(sourceTurn++, choices.size()));
  }
}
