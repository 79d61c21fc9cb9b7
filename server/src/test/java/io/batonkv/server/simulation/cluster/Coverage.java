package io.batonkv.server.simulation.cluster;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.Placement;
import io.batonkv.protocol.map.ShardCopy;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.probe.Probe;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Stream;

/**
 * Counts what the seeds have exercised, so that a run which exercises nothing cannot pass. An
 * {@link Event} is seen from outside the nodes, and a {@link Probe} is a branch within them.
 */
@SuppressWarnings("EnumOrdinal") // An index in memory only.
final class Coverage {
  enum Event {
    FOUNDING,
    JOIN,
    REMOVAL,
    OLDER_COPY_FOUND,
    FAILOVER,
    PINNED_LEASE,
    PLANNED_HANDOVER,

    LOG_CATCH_UP,
    WHOLE_COPY,
    EVICTION,
    SUSPECT,
    SUSPECTS_COMPARED,
    /**
     * A key's shard lost every copy that was sure to be whole, which ends the check of its history.
     */
    EXCUSED_KEY,
    ANSWER,
    ONE_SIDED_GET,
    WATCHED_CHANGE,
    TRANSACTION,
    UNKNOWN_OUTCOME,
    FULL_REFUSAL
  }

  private final Map<Event, Long> counts = new EnumMap<>(Event.class);

  /** Other tests in this JVM have hit probes too. */
  private final long[] earlierHits = Stream.of(Probe.values()).mapToLong(Probe::hits).toArray();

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
      if (old.successor() != Member.NONE && old.successor() == now.primary()) {
        seen.add(Event.PLANNED_HANDOVER);
      }
      if (old.primary() != Member.NONE
          && now.primary() != Member.NONE
          && !isAlive(after, old.primary())) {
        seen.add(Event.FAILOVER);
      }
      if (!now.suspects().isEmpty()) {
        seen.add(Event.SUSPECT);
      }
      if (old.suspects().contains(now.primary()) && now.isServed()) {
        seen.add(Event.SUSPECTS_COMPARED);
      }
      for (ShardCopy copy : now.copies()) {
        if (old.stateOf(copy.node()) != ShardCopy.State.IN_SYNC) {
          continue;
        }
        if (copy.state() == ShardCopy.State.JOINING
            && isAlive(before, copy.node())
            && isAlive(after, copy.node())) {
          seen.add(Event.EVICTION);
        }
      }
    }
    seen.forEach(this::add);
  }

  long count(Event event) {
    return counts.getOrDefault(event, 0L);
  }

  List<String> missing() {
    return totals().entrySet().stream()
        .filter(each -> each.getValue() == 0)
        .map(Map.Entry::getKey)
        .toList();
  }

  @Override
  public String toString() {
    return totals().toString();
  }

  private Map<String, Long> totals() {
    Map<String, Long> totals = new LinkedHashMap<>();
    for (Event event : Event.values()) {
      totals.put(event.name(), count(event));
    }
    for (Probe probe : Probe.values()) {
      totals.put("Probe." + probe, probe.hits() - earlierHits[probe.ordinal()]);
    }
    return totals;
  }

  private static boolean isAlive(ClusterMap map, long node) {
    return map.member(node) != null && map.member(node).isAlive();
  }
}
