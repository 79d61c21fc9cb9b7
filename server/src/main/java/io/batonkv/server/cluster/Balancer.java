package io.batonkv.server.cluster;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.groupingBy;
import static java.util.stream.Collectors.toSet;

import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.ShardCopy;
import io.batonkv.protocol.wire.Shards;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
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
 * <p>A move is an added copy. When that is in sync the shard has one too many, and the fullest node
 * of its most crowded zone gives it up. So no state is needed beyond the map, and no move leaves a
 * shard worse spread over the zones.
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
  private final Zones zones;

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
    zones = new Zones(next.members.values());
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
    led.forEach(this::spread);
    moveCopies(led);
    movePrimaries(led);
  }

  private boolean stays(long node) {
    return staying.contains(node);
  }

  private int staying(MapBuilder.Shard shard) {
    return shard.count(this::stays);
  }

  private List<Long> stayingNodes(MapBuilder.Shard shard) {
    List<Long> nodes = new ArrayList<>(shard.copies.keySet());
    nodes.removeIf(node -> !stays(node));
    return nodes;
  }

  /** The one of these nodes that gives up its copy, if they have one too many. */
  private long surplusOf(List<Long> nodes) {
    int crowding = zones.crowding(nodes);
    return copies.heaviest(nodes, node -> zones.neighbours(node, nodes) == crowding);
  }

  /** The node that would give up its copy if another were given one. */
  private long displacedBy(MapBuilder.Shard shard, long added) {
    List<Long> nodes = stayingNodes(shard);
    nodes.add(added);
    return surplusOf(nodes);
  }

  /** The lightest of the nodes that could take a copy and have the fewest in their zone. */
  private long bestPlace(MapBuilder.Shard shard) {
    List<Long> nodes = stayingNodes(shard);
    long best = Member.NONE;
    for (int fewest = 0; best == Member.NONE && fewest <= nodes.size(); fewest++) {
      int neighbours = fewest;
      best =
          copies.lightest(
              willing,
              node ->
                  !shard.copies.containsKey(node) && zones.neighbours(node, nodes) == neighbours);
    }
    return best;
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
      node = surplusOf(stayingNodes(shard));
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
      long node = bestPlace(shard);
      if (node == Member.NONE || joining.of(node) >= MAX_JOINING) {
        return;
      }
      add(shard, node);
    }
  }

  /** Moves a copy out of a crowded zone, if another zone has room. */
  private void spread(MapBuilder.Shard shard) {
    List<Long> nodes = stayingNodes(shard);
    int crowding = zones.crowding(nodes);
    long to = crowding > 0 && isAtRest(shard) ? bestPlace(shard) : Member.NONE;
    if (to != Member.NONE
        && zones.neighbours(to, nodes) < crowding
        && joining.of(to) < MAX_JOINING) {
      move(shard, to);
    }
  }

  private void moveCopies(List<MapBuilder.Shard> led) {
    if (willing.isEmpty() || !led.stream().allMatch(shard -> staying(shard) >= wanted)) {
      return;
    }
    evenOut(led, willing);
    // A zone that is larger or smaller than the others may be unable to reach the even share.
    willing.stream().collect(groupingBy(zones::of, LinkedHashMap::new, toSet())).values().stream()
        .filter(zone -> zone.size() > 1)
        .forEach(zone -> evenOut(led, zone));
  }

  private void evenOut(List<MapBuilder.Shard> led, Set<Long> nodes) {
    int share = nodes.stream().mapToInt(copies::of).sum() / nodes.size();
    // The fullest give first, or their surplus would later have to go to those who gave too soon.
    for (int margin = 2; margin >= 0; margin--) {
      // A stride that is prime to the count spreads the moves over the workers, and mixes the sets.
      for (int i = 0; i < led.size(); i++) {
        MapBuilder.Shard shard = led.get(led.size() == Shards.COUNT ? i * 101 % Shards.COUNT : i);
        moveCopy(shard, nodes, share, margin);
      }
    }
  }

  /** Moves one copy between these nodes, from one that has more than the margin above the share. */
  private void moveCopy(MapBuilder.Shard shard, Set<Long> nodes, int share, int margin) {
    for (long from : shard.copies.keySet()) {
      if (copies.of(from) <= share + margin || !nodes.contains(from) || !isAtRest(shard)) {
        continue;
      }
      long to =
          copies.lightest(
              nodes,
              each ->
                  copies.of(from) - copies.of(each) >= 2
                      && !shard.copies.containsKey(each)
                      && displacedBy(shard, each) == from);
      if (to != Member.NONE
          && (copies.of(to) < share || copies.of(from) > share + 1)
          && joining.of(to) < MAX_JOINING) {
        move(shard, to);
        return;
      }
    }
  }

  private void move(MapBuilder.Shard shard, long to) {
    copies.add(displacedBy(shard, to), -1);
    add(shard, to);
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
