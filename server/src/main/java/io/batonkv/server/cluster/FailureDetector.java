package io.batonkv.server.cluster;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.Placement;
import io.batonkv.server.probe.Probe;
import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Decides which members the leader gives up on. Safety rests on one rule: a member is marked down
 * only after its lease has ended. All other evidence only decides how much longer to wait, so a
 * firewall that passes for a death costs a needless failover and no more.
 *
 * <p>A lease that an earlier leader gave began before this term did, so every member starts out as
 * if it had just been given one.
 */
final class FailureDetector {
  /** A member that has been down for so many leases has its copies made again elsewhere. */
  private static final int LEASES_UNTIL_LOST = 20;

  /** A member that is only silent may be on a busy host, so it is waited for so many leases. */
  private static final double LEASES_OF_PATIENCE = 3.5;

  /** Early enough that the last lease of a member that nobody can call ends with that patience. */
  static final double LEASES_UNTIL_UNREACHABLE = 2.5;

  /** Silence counts only if the leader was itself running for about half of it. */
  private static final int MIN_SILENT_TICKS = 2 * ControlPlane.TICKS_PER_LEASE;

  /** What this node and its peers have seen of a member. */
  interface Witnesses {
    /** Whether calls to it fail at once, as when its process has died and its host runs on. */
    boolean isRefusing(long node);

    /** Whether it says that a worker or its disk gets nothing done. */
    boolean isStalled(long node);

    /** For how long most of the other voters, of those that this one hears, have called in vain. */
    long silenceNs(long node);
  }

  private static final class Node {
    long leasedAtNs;
    int silentTicks;
    long heardAtNs;
    @Nullable Heartbeat latest;
  }

  private long startNs;
  private final Witnesses peers;
  private final Map<Long, Node> nodes = new LinkedHashMap<>();

  FailureDetector(long startNs, Witnesses peers) {
    this.peers = peers;
    this.startNs = startNs;
  }

  void tick() {
    nodes.values().forEach(node -> node.silentTicks = Math.min(node.silentTicks + 1, 1 << 20));
  }

  /** While the leader can give no lease, it is no member's fault that it has none. */
  void excuseAll(long nowNs) {
    startNs = nowNs;
    nodes.keySet().forEach(id -> onLeased(id, nowNs));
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

  /** Whether a living member is to be marked down. */
  boolean hasFailed(Member member, long nowNs) {
    Node node = nodeOf(member.id());
    long unleasedNs = nowNs - node.leasedAtNs;
    if (unleasedNs <= ClockDrift.outwaitNs(member.leaseNs())) {
      return false;
    }
    double patienceNs = LEASES_OF_PATIENCE * member.leaseNs();
    boolean restarted =
        node.latest != null && node.latest.self().incarnation() != member.incarnation();
    if (restarted || peers.isRefusing(member.id())) {
      Probe.DEATH_SEEN.hit();
      return true;
    } else if (peers.silenceNs(member.id()) >= patienceNs
        || (unleasedNs >= patienceNs && node.silentTicks >= MIN_SILENT_TICKS)) {
      Probe.SILENCE_OUTWAITED.hit();
      return true;
    }
    return false;
  }

  /**
   * Whether the heartbeats of a node are to be ignored, so that its shards go elsewhere. A node
   * that is unfit may still serve some reads, so it stays if most of its shards need it.
   */
  boolean isShunned(ClusterMap map, long node) {
    if (!isUnfit(map, node)) {
      return false;
    }
    Set<Long> fit =
        map.members().stream()
            .filter(member -> member.isAlive() && !isUnfit(map, member.id()))
            .map(Member::id)
            .collect(Collectors.toSet());
    List<Placement> held = map.shards().stream().filter(shard -> shard.voting().has(node)).toList();
    return 2 * held.stream().filter(shard -> couldServe(shard, fit)).count() >= held.size();
  }

  boolean isStalled(Member member) {
    return peers.isStalled(member.id());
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
        && nowNs - node.heardAtNs < member.leaseNs() * 2 / 3;
  }

  private boolean isUnfit(ClusterMap map, long node) {
    Member member = map.member(node);
    return member != null
        && (peers.isStalled(node)
            || peers.silenceNs(node) >= LEASES_UNTIL_UNREACHABLE * member.leaseNs());
  }

  private static boolean couldServe(Placement shard, Set<Long> nodes) {
    return shard.mayPromoteWith(nodes::contains)
        && shard.voting().count(nodes::contains) >= shard.voting().quorum();
  }

  private Node nodeOf(long id) {
    return nodes.computeIfAbsent(
        id,
        key -> {
          Node node = new Node();
          node.leasedAtNs = startNs;
          return node;
        });
  }
}
