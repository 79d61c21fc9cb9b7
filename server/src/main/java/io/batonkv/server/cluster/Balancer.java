package io.batonkv.server.cluster;

import static java.util.Objects.requireNonNull;

import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.ShardCopy;
import io.batonkv.protocol.wire.Shards;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Set;
import org.agrona.collections.LongHashSet;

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

  private final MapBuilder next;
  private final Set<Long> lost;
  private final Set<Long> willing = new LinkedHashSet<>();
  private final LongHashSet staying = new LongHashSet();
  private final int wanted;

  /** As they will be when the moves under way are done. */
  private final NodeCounts copies = new NodeCounts();

  private final NodeCounts joining = new NodeCounts();
  private final NodeCounts primaries;

  /** {@code lost} are the members that have been down too long to wait for. */
  Balancer(MapBuilder next, Set<Long> lost) {
    this.next = next;
    this.lost = lost;
    for (Member member : next.members.values()) {
      if (member.isWilling()) {
        willing.add(member.id());
      }
      if (!member.draining() && !lost.contains(member.id())) {
        staying.add(member.id());
      }
    }
    wanted = Math.max(1, Math.min(next.base.replicas(), staying.size()));
    primaries = next.primaries();
    for (MapBuilder.Shard shard : next.shards) {
      shard.copies.keySet().forEach(node -> copies.add(node, 1));
      shard.nodes(ShardCopy.State.JOINING).forEach(node -> joining.add(node, 1));
    }
  }

  void plan() {
    List<MapBuilder.Shard> led =
        next.shards.stream()
            .filter(shard -> shard.copies.get(shard.primary()) == ShardCopy.State.IN_SYNC)
            .toList();
    led.forEach(this::relieveUnwillingPrimary);
    led.forEach(this::dropLeaving);
    led.forEach(this::dropSurplus);
    led.forEach(this::repair);
    moveCopies(led);
    movePrimaries(led);
  }

  private boolean stays(long node) {
    return staying.contains(node);
  }

  private int staying(MapBuilder.Shard shard) {
    return shard.count(this::stays);
  }

  private long stayingInSync(MapBuilder.Shard shard) {
    return shard.count(node -> shard.isInSync(node) && stays(node));
  }

  private void relieveUnwillingPrimary(MapBuilder.Shard shard) {
    if (!willing.contains(shard.primary())) {
      handOver(shard);
    }
  }

  private void dropLeaving(MapBuilder.Shard shard) {
    for (long node : List.copyOf(shard.copies.keySet())) {
      boolean spare;
      if (stays(node) || node == shard.primary() || node == shard.successor) {
        spare = false;
      } else if (shard.copies.get(node) == ShardCopy.State.IN_SYNC) {
        spare = stayingInSync(shard) >= Math.min(wanted, Math.max(1, willing.size()));
      } else {
        // A lost node that nobody can replace keeps its place, and may yet catch up by the log.
        spare = next.member(node).draining() || staying(shard) >= next.base.replicas();
      }
      if (spare) {
        shard.copies.remove(node);
      }
    }
  }

  private void dropSurplus(MapBuilder.Shard shard) {
    if (staying(shard) <= wanted) {
      return;
    }
    boolean enough = stayingInSync(shard) >= wanted;
    long node =
        copies.heaviest(shard.copies.keySet(), each -> stays(each) && !next.member(each).isAlive());
    if (node == Member.NONE) {
      node = copies.heaviest(shard.copies.keySet(), this::stays);
      enough &= shard.copies.get(node) == ShardCopy.State.JOINING || stayingInSync(shard) > wanted;
    }
    copies.add(node, -1);
    if (enough && node == shard.primary()) {
      handOver(shard);
    } else if (enough && node != shard.successor) {
      shard.copies.remove(node);
    }
  }

  private void repair(MapBuilder.Shard shard) {
    while (staying(shard) < wanted) {
      long node = copies.lightest(willing, each -> !shard.copies.containsKey(each));
      if (node == Member.NONE || joining.of(node) >= MAX_JOINING) {
        return;
      }
      add(shard, node);
    }
  }

  private void moveCopies(List<MapBuilder.Shard> led) {
    if (willing.isEmpty() || !led.stream().allMatch(shard -> staying(shard) >= wanted)) {
      return;
    }
    // The fullest give first, or their surplus would later have to go to those who gave too soon.
    for (int margin = 2; margin >= 0; margin--) {
      moveCopies(led, evenShare(), margin);
    }
  }

  /** Takes only from nodes that have more than the margin above their share. */
  private void moveCopies(List<MapBuilder.Shard> led, int share, int margin) {
    // A stride that is prime to the count spreads the moves over the workers, and mixes the sets.
    for (int i = 0; i < led.size(); i++) {
      MapBuilder.Shard shard = led.get(led.size() == Shards.COUNT ? i * 101 % Shards.COUNT : i);
      long from = copies.heaviest(shard.copies.keySet(), each -> true);
      if (copies.of(from) <= share + margin || !isAtRest(shard)) {
        continue;
      }
      long to = copies.lightest(willing, each -> !shard.copies.containsKey(each));
      if (to != Member.NONE
          && copies.of(from) - copies.of(to) >= 2
          && (copies.of(to) < share || copies.of(from) > share + 1)
          && joining.of(to) < MAX_JOINING) {
        add(shard, to);
        copies.add(from, -1);
      }
    }
  }

  private int evenShare() {
    return willing.stream().mapToInt(copies::of).sum() / willing.size();
  }

  private void movePrimaries(List<MapBuilder.Shard> led) {
    long handovers = led.stream().filter(shard -> shard.successor != Member.NONE).count();
    for (MapBuilder.Shard shard : led) {
      if (handovers < MAX_HANDOVERS
          && isAtRest(shard)
          && successorOf(shard) != Member.NONE
          && primaries.of(shard.primary()) - primaries.of(successorOf(shard)) >= 2) {
        handOver(shard);
        handovers++;
      }
    }
    if (handovers == 0) {
      passPrimariesAlong(led);
    }
  }

  /**
   * The busiest nodes may share no shard with the idlest. Then each node on the shortest chain
   * between them hands one shard to the next.
   */
  private void passPrimariesAlong(List<MapBuilder.Shard> led) {
    int most = primaries.of(primaries.heaviest(willing, each -> true));
    if (most - primaries.of(primaries.lightest(willing, each -> true)) < 2) {
      return;
    }
    Map<Long, MapBuilder.Shard> reachedBy = new HashMap<>();
    Queue<Long> reached = new ArrayDeque<>();
    willing.stream().filter(node -> primaries.of(node) == most).forEach(reached::add);
    while (!reached.isEmpty() && primaries.of(reached.element()) > most - 2) {
      long from = reached.remove();
      for (MapBuilder.Shard shard : led) {
        if (shard.primary() != from || !isAtRest(shard)) {
          continue;
        }
        for (long to : shard.nodes(ShardCopy.State.IN_SYNC)) {
          if (primaries.of(to) < most && reachedBy.putIfAbsent(to, shard) == null) {
            reached.add(to);
          }
        }
      }
    }
    for (Long node = reached.peek(); reachedBy.containsKey(node); ) {
      MapBuilder.Shard shard = requireNonNull(reachedBy.get(node));
      shard.successor = node;
      node = shard.primary();
    }
  }

  private boolean isAtRest(MapBuilder.Shard shard) {
    return shard.successor == Member.NONE
        && willing.contains(shard.primary())
        && staying(shard) == wanted
        && shard.count(node -> shard.isInSync(node) ? willing.contains(node) : lost.contains(node))
            == shard.copies.size();
  }

  private long successorOf(MapBuilder.Shard shard) {
    return primaries.lightest(
        shard.copies.keySet(),
        node -> shard.isInSync(node) && node != shard.primary() && willing.contains(node));
  }

  private void handOver(MapBuilder.Shard shard) {
    if (shard.successor == Member.NONE && successorOf(shard) != Member.NONE) {
      shard.successor = successorOf(shard);
      primaries.add(shard.primary(), -1);
      primaries.add(shard.successor, 1);
    }
  }

  private void add(MapBuilder.Shard shard, long node) {
    shard.copies.put(node, ShardCopy.State.JOINING);
    copies.add(node, 1);
    joining.add(node, 1);
  }
}
