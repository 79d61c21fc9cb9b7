package io.batonkv.server.cluster;

import io.batonkv.protocol.map.Member;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * What a leader has heard from each node in its term. A lease that an earlier leader gave began
 * before this term did, so every member starts out as if it had just been given one.
 */
final class FailureDetector {
  /** A member that has been down for so many leases has its copies made again elsewhere. */
  private static final int LEASES_UNTIL_LOST = 10;

  /** Silence counts only if the leader was itself running for about half of it. */
  private static final int MIN_SILENT_TICKS = 20;

  private static final class Node {
    long leasedAtNs;
    int silentTicks;
    long heardAtNs;
    @Nullable Heartbeat latest;
  }

  private final long termStartNs;
  private final Map<Long, Node> nodes = new LinkedHashMap<>();

  FailureDetector(long termStartNs) {
    this.termStartNs = termStartNs;
  }

  void tick() {
    nodes.values().forEach(node -> node.silentTicks = Math.min(node.silentTicks + 1, 1 << 20));
  }

  void onHeartbeat(Heartbeat heartbeat, long nowNs) {
    Node node = nodeOf(heartbeat.self().id());
    node.latest = heartbeat;
    node.heardAtNs = nowNs;
  }

  void onLeased(long id, long nowNs) {
    nodeOf(id).leasedAtNs = nowNs;
    nodeOf(id).silentTicks = 0;
  }

  /** The latest heartbeat of each node, members or not, that has sent one within its lease. */
  List<Heartbeat> recent(long nowNs) {
    List<Heartbeat> recent = new ArrayList<>();
    for (Node node : nodes.values()) {
      if (node.latest != null && nowNs - node.heardAtNs < node.latest.self().leaseNs()) {
        recent.add(node.latest);
      }
    }
    return recent;
  }

  boolean hasLeaseEnded(Member member, long nowNs) {
    Node node = nodeOf(member.id());
    return nowNs - node.leasedAtNs > ClockDrift.outwaitNs(member.leaseNs())
        && node.silentTicks >= MIN_SILENT_TICKS;
  }

  Set<Long> lost(Collection<Member> members, long nowNs) {
    return members.stream()
        .filter(member -> !member.isAlive())
        .filter(each -> nowNs - nodeOf(each.id()).leasedAtNs > LEASES_UNTIL_LOST * each.leaseNs())
        .map(Member::id)
        .collect(Collectors.toSet());
  }

  /** Whether a living member has lately shown that it has this map, and asks for nothing. */
  boolean isUpToDate(Member member, long mapVersion, long nowNs) {
    Node node = nodeOf(member.id());
    return node.latest != null
        && node.latest.self().incarnation() == member.incarnation()
        && node.latest.mapVersion() == mapVersion
        && node.latest.reports().isEmpty()
        && nowNs - node.heardAtNs < member.leaseNs() / 3;
  }

  private Node nodeOf(long id) {
    return nodes.computeIfAbsent(
        id,
        key -> {
          Node node = new Node();
          node.leasedAtNs = termStartNs;
          return node;
        });
  }
}
