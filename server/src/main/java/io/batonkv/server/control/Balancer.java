package io.batonkv.server.control;

import io.batonkv.client.internal.cluster.Copy;
import io.batonkv.client.internal.cluster.Member;
import io.batonkv.client.internal.wire.Shards;
import java.util.List;
import java.util.Set;

/**
 * Plans where copies and primaries should be, a few moves at a time. It only adds joining copies,
 * names successors, and drops copies that a shard can spare, so a poor plan costs time and no data.
 *
 * <p>A move is an added copy. When that is in sync the shard has one too many, and the fullest of
 * its nodes gives it up. So no state is needed beyond the map.
 */
final class Balancer {
  /** No node is given more copies while so many of its own are joining. */
  private static final int MAX_JOINING = 32;

  private static final int MAX_HANDOVERS = 16;

  private final NextMap next;
  private final Set<Long> lost;
  private final List<Long> willing;
  private final int wanted;

  /** As they will be when the moves under way are done. */
  private final Loads copies = new Loads();

  private final Loads joining = new Loads();
  private final Loads primaries;

  /** {@code lost} are the members that have been down too long to wait for. */
  Balancer(NextMap next, Set<Long> lost) {
    this.next = next;
    this.lost = lost;
    willing = next.members.values().stream().filter(Member::isWilling).map(Member::id).toList();
    int staying = (int) next.members.keySet().stream().filter(this::stays).count();
    wanted = Math.max(1, Math.min(next.base.replicas(), staying));
    primaries = next.primaries();
    for (NextMap.Shard shard : next.shards) {
      shard.copies.keySet().forEach(node -> copies.add(node, 1));
      shard.nodes(Copy.State.JOINING).forEach(node -> joining.add(node, 1));
    }
  }

  void plan() {
    List<NextMap.Shard> led =
        next.shards.stream()
            .filter(shard -> shard.copies.get(shard.primary()) == Copy.State.IN_SYNC)
            .toList();
    led.forEach(this::relieveUnwillingPrimary);
    led.forEach(this::dropLeaving);
    led.forEach(this::dropSurplus);
    led.forEach(this::repair);
    moveCopies(led);
    movePrimaries(led);
  }

  private boolean stays(long node) {
    return !next.member(node).draining() && !lost.contains(node);
  }

  private List<Long> staying(NextMap.Shard shard) {
    return shard.copies.keySet().stream().filter(this::stays).toList();
  }

  private long stayingInSync(NextMap.Shard shard) {
    return shard.nodes(Copy.State.IN_SYNC).stream().filter(this::stays).count();
  }

  private void relieveUnwillingPrimary(NextMap.Shard shard) {
    if (!willing.contains(shard.primary())) {
      handOver(shard);
    }
  }

  private void dropLeaving(NextMap.Shard shard) {
    for (long node : List.copyOf(shard.copies.keySet())) {
      boolean spare;
      if (stays(node) || node == shard.primary() || node == shard.successor) {
        spare = false;
      } else if (shard.copies.get(node) == Copy.State.IN_SYNC) {
        spare = stayingInSync(shard) >= Math.min(wanted, Math.max(1, willing.size()));
      } else {
        // A lost node that nobody can replace keeps its place, and may yet catch up by the log.
        spare = next.member(node).draining() || staying(shard).size() >= next.base.replicas();
      }
      if (spare) {
        shard.copies.remove(node);
      }
    }
  }

  private void dropSurplus(NextMap.Shard shard) {
    List<Long> holders = staying(shard);
    if (holders.size() <= wanted) {
      return;
    }
    boolean enough = stayingInSync(shard) >= wanted;
    long node = copies.heaviest(holders.stream().filter(each -> !next.member(each).isAlive()));
    if (node == Member.NONE) {
      node = copies.heaviest(holders.stream());
      enough &= shard.copies.get(node) == Copy.State.JOINING || stayingInSync(shard) > wanted;
    }
    copies.add(node, -1);
    if (enough && node == shard.primary()) {
      handOver(shard);
    } else if (enough && node != shard.successor) {
      shard.copies.remove(node);
    }
  }

  private void repair(NextMap.Shard shard) {
    while (staying(shard).size() < wanted) {
      long node = copies.lightest(willing.stream().filter(each -> !shard.copies.containsKey(each)));
      if (node == Member.NONE || joining.of(node) >= MAX_JOINING) {
        return;
      }
      add(shard, node);
    }
  }

  private void moveCopies(List<NextMap.Shard> led) {
    if (!led.stream().allMatch(shard -> staying(shard).size() >= wanted)) {
      return;
    }
    // A stride that is prime to the count spreads the moves over the workers, and mixes the sets.
    for (int i = 0; i < led.size(); i++) {
      NextMap.Shard shard = led.get(led.size() == Shards.COUNT ? i * 101 % Shards.COUNT : i);
      if (!isAtRest(shard)) {
        continue;
      }
      long from = copies.heaviest(shard.copies.keySet().stream());
      long to = copies.lightest(willing.stream().filter(each -> !shard.copies.containsKey(each)));
      if (to != Member.NONE
          && copies.of(from) - copies.of(to) >= 2
          && (copies.of(to) < evenShare() || copies.of(from) > evenShare() + 1)
          && copies.of(from) > evenShare()
          && joining.of(to) < MAX_JOINING) {
        add(shard, to);
        copies.add(from, -1);
      }
    }
  }

  private int evenShare() {
    return willing.stream().mapToInt(copies::of).sum() / willing.size();
  }

  private void movePrimaries(List<NextMap.Shard> led) {
    long handovers = led.stream().filter(shard -> shard.successor != Member.NONE).count();
    for (NextMap.Shard shard : led) {
      if (handovers < MAX_HANDOVERS
          && isAtRest(shard)
          && heirOf(shard) != Member.NONE
          && primaries.of(shard.primary()) - primaries.of(heirOf(shard)) >= 2) {
        handOver(shard);
        handovers++;
      }
    }
  }

  private boolean isAtRest(NextMap.Shard shard) {
    return shard.successor == Member.NONE
        && willing.contains(shard.primary())
        && staying(shard).size() == wanted
        && shard.copies.keySet().stream()
            .allMatch(
                node ->
                    shard.copies.get(node) == Copy.State.IN_SYNC
                        ? willing.contains(node)
                        : lost.contains(node));
  }

  private long heirOf(NextMap.Shard shard) {
    return primaries.lightest(
        shard.nodes(Copy.State.IN_SYNC).stream()
            .filter(node -> node != shard.primary() && willing.contains(node)));
  }

  private void handOver(NextMap.Shard shard) {
    if (shard.successor == Member.NONE && heirOf(shard) != Member.NONE) {
      shard.successor = heirOf(shard);
      primaries.add(shard.primary(), -1);
      primaries.add(shard.successor, 1);
    }
  }

  private void add(NextMap.Shard shard, long node) {
    shard.copies.put(node, Copy.State.JOINING);
    copies.add(node, 1);
    joining.add(node, 1);
  }
}
