package io.batonkv.server.simulation.cluster;

import io.batonkv.client.internal.cluster.ClusterMap;
import io.batonkv.client.internal.cluster.Copy;
import io.batonkv.client.internal.cluster.Member;
import io.batonkv.client.internal.cluster.Placement;
import io.batonkv.client.internal.wire.Shards;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/** Counts what the seeds have exercised, so that a run which exercises nothing cannot pass. */
final class Coverage {
  enum Event {
    FOUNDING,
    JOIN,
    REMOVAL,
    FAILOVER,
    PLANNED_HANDOVER,
    HANDOVER_TO_COPY_AHEAD,
    LOG_CATCH_UP,
    WHOLE_COPY,
    EVICTION,
    SUSPECT,
    /**
     * A key's shard lost every copy that was sure to be whole, which ends the check of its history.
     */
    EXCUSED_KEY,
    ANSWER,
    ONE_SIDED_GET,
    UNKNOWN_OUTCOME,
    FULL_REFUSAL
  }

  private final Map<Event, Long> counts = new EnumMap<>(Event.class);

  void add(Event event) {
    add(event, 1);
  }

  void add(Event event, long count) {
    counts.merge(event, count, Long::sum);
  }

  /** Counts the kinds of change that one map makes to the last, each once. */
  void add(ClusterMap before, ClusterMap after) {
    Set<Event> seen = new HashSet<>();
    if (after.members().stream().anyMatch(member -> before.member(member.id()) == null)) {
      seen.add(Event.JOIN);
    }
    for (int shard = 0; shard < Shards.COUNT; shard++) {
      Placement old = before.shards().get(shard);
      Placement now = after.shards().get(shard);
      if (old.revision() == now.revision()) {
        continue;
      }
      if (old.primary() != now.primary()
          && old.primary() != Member.NONE
          && now.primary() != Member.NONE) {
        seen.add(
            !isAlive(after, old.primary())
                ? Event.FAILOVER
                : old.successor() == now.primary()
                    ? Event.PLANNED_HANDOVER
                    : Event.HANDOVER_TO_COPY_AHEAD);
      }
      for (Copy copy : now.copies()) {
        if (old.stateOf(copy.node()) != Copy.State.IN_SYNC) {
          continue;
        }
        if (copy.state() == Copy.State.SUSPECT) {
          seen.add(Event.SUSPECT);
        } else if (copy.state() == Copy.State.JOINING
            && isAlive(before, copy.node())
            && isAlive(after, copy.node())) {
          seen.add(Event.EVICTION);
        }
      }
    }
    seen.forEach(this::add);
  }

  List<Event> missing() {
    return Stream.of(Event.values()).filter(event -> counts.getOrDefault(event, 0L) == 0).toList();
  }

  @Override
  public String toString() {
    return counts.toString();
  }

  private static boolean isAlive(ClusterMap map, long node) {
    return map.member(node) != null && map.member(node).isAlive();
  }
}
