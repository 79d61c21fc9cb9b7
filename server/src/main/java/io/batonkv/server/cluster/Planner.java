package io.batonkv.server.cluster;

import io.batonkv.protocol.access.UserChange;
import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.server.probe.Probe;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** Works out the next map from the last, the heartbeats, and operators' requests. */
final class Planner {
  private final FailureDetector detector;
  private final long self;

  /** By node: whether the removal may lose data. */
  private final Map<Long, Boolean> removals = new HashMap<>();

  /** What an operator has asked for, until the next plan. Otherwise zero. */
  private int askedReplicas;

  private final Set<UserChange> userChanges = new LinkedHashSet<>();

  /** No member has been removed since this version. Zero until the first plan. */
  private long lastRemoval;

  Planner(FailureDetector detector, long self) {
    this.detector = detector;
    this.self = self;
  }

  /** Returns why not, or an empty string. */
  String remove(ClusterMap map, long node, boolean force) {
    Member member = map.member(node);
    if (member == null) {
      return "there is no node " + Member.nameOf(node);
    }
    if (map.members().stream()
        .noneMatch(
            other ->
                other.id() != node && other.isWilling() && !removals.containsKey(other.id()))) {
      return "no other node is up to take its shards";
    }
    long needed = ShardRoles.shardsDependingOn(map, node);
    if (!member.isAlive() && needed > 0 && !force) {
      return "it is down, and may have the only whole copy of %d shards; start it, or give --force to lose what only it has"
          .formatted(needed);
    }
    removals.merge(node, force && !member.isAlive(), Boolean::logicalOr);
    return "";
  }

  /** Returns why not, or an empty string. */
  String setReplicas(ClusterMap map, int replicas) {
    if (replicas < 1 || replicas > ClusterMap.MAX_REPLICAS) {
      return "a shard has from 1 to " + ClusterMap.MAX_REPLICAS + " copies";
    } else if (replicas < map.minInSync()) {
      return "the cluster was founded with --min-in-sync "
          + map.minInSync()
          + ", so it would take no writes";
    }
    askedReplicas = replicas;
    return "";
  }

  /** Returns why not, or an empty string. */
  String changeUser(ClusterMap map, UserChange change) {
    String problem = change.problemIn(map.users());
    if (problem.isEmpty() && !change.isDoneIn(map.users())) {
      userChanges.add(change);
    }
    return problem;
  }

  /**
   * The map that asks for another number of copies. Later plans add or drop them, one at a time.
   */
  static ClusterMap withReplicas(ClusterMap map, int replicas) {
    MapBuilder next = new MapBuilder(map.withReplicas(replicas));
    ShardRoles.lowerMinInSync(next);
    return next.build(map.version() + 1, map.generation());
  }

  /** Whether {@link #plan} has anything to do that the map alone does not show. Cheap. */
  boolean hasNews(ClusterMap map, long nowNs) {
    return !removals.isEmpty()
        || askedReplicas != 0
        || !userChanges.isEmpty()
        || map.members().stream().anyMatch(m -> m.isAlive() && detector.hasFailed(m, nowNs))
        || detector.recent(nowNs).stream().anyMatch(heartbeat -> asksForChange(map, heartbeat));
  }

  /**
   * The same map if nothing should change. {@code voters} are those that Ratis has, or may be about
   * to.
   */
  ClusterMap plan(ClusterMap map, Set<Long> voters, long nowNs) {
    lastRemoval = lastRemoval == 0 ? map.version() : lastRemoval;
    int replicas = askedReplicas;
    askedReplicas = 0;
    if (replicas != 0 && replicas != map.replicas()) {
      return withReplicas(map, replicas);
    }
    MapBuilder next = new MapBuilder(map);
    List<Heartbeat> heartbeats = detector.recent(nowNs);
    next.lastVersion = heartbeats.stream().mapToLong(Heartbeat::lastVersion).max().orElse(0);
    List<Heartbeat> current = heartbeats.stream().filter(each -> isCurrent(map, each)).toList();
    for (Heartbeat heartbeat : current) {
      heartbeat
          .reports()
          .forEach(report -> ShardRoles.applyReport(next, heartbeat.self().id(), report));
    }
    current.forEach(heartbeat -> applyState(next, heartbeat));
    for (Member member : map.members()) {
      if (next.member(member.id()).isAlive() && detector.hasFailed(member, nowNs)) {
        ShardRoles.markDown(next, member.id());
      }
    }
    for (Heartbeat heartbeat : heartbeats) {
      if (mayEnter(next, heartbeat)) {
        admit(next, heartbeat.self());
        detector.onLeased(heartbeat.self().id(), nowNs);
      }
    }
    removals.forEach((node, force) -> drain(next, node, force));
    removals.clear();
    for (UserChange change : userChanges) {
      // One that another has overtaken is refused when its admin asks again.
      next.users = change.problemIn(next.users).isEmpty() ? change.apply(next.users) : next.users;
    }
    userChanges.clear();
    ShardRoles.settle(next);
    ShardRoles.raiseMinInSync(next);
    Set<Long> lost = detector.lost(next.members.values(), nowNs);
    new Balancer(next, lost).plan();
    new QuorumPlanner(next).plan();
    int members = next.members.size();
    VoterPlanner.plan(next, lost, voters, self);
    if (next.members.size() < members) {
      lastRemoval = map.version() + 1;
    }
    return next.build();
  }

  /** Whether it comes from the start of a node that the map has as living. */
  static boolean isCurrent(ClusterMap map, Heartbeat heartbeat) {
    Member member = map.member(heartbeat.self().id());
    return member != null
        && member.isAlive()
        && member.incarnation() == heartbeat.self().incarnation();
  }

  private static boolean asksForChange(ClusterMap map, Heartbeat heartbeat) {
    Member member = map.member(heartbeat.self().id());
    if (member == null) {
      return heartbeat.newcomer();
    }
    return member.state() != heartbeat.self().state()
        || heartbeat.reports().stream()
            .anyMatch(report -> map.shards().get(report.shard()).revision() == report.revision());
  }

  private static void applyState(MapBuilder next, Heartbeat heartbeat) {
    long node = heartbeat.self().id();
    switch (heartbeat.self().state()) {
      case UP -> {}
      case STOPPING -> next.put(next.member(node).with(Member.State.STOPPING));
      case DOWN -> ShardRoles.markDown(next, node);
    }
  }

  /** A start of a node is let in only once the lease of the one before it has ended. */
  private boolean mayEnter(MapBuilder next, Heartbeat heartbeat) {
    Member self = heartbeat.self();
    Member old = next.members.get(self.id());
    if (self.state() != Member.State.UP) {
      return false;
    }
    if (old == null) {
      // A heartbeat from before the last removal may be a late one from the node that was removed.
      return heartbeat.newcomer()
          && heartbeat.mapVersion() >= lastRemoval
          && next.members.size() < ClusterMap.MAX_MEMBERS
          && next.members.values().stream()
              .noneMatch(other -> other.isAlive() && other.address().equals(self.address()));
    }
    return !old.isAlive()
        && (old.incarnation() == self.incarnation() || old.incarnation() == heartbeat.replaces());
  }

  private static void admit(MapBuilder next, Member self) {
    if (!next.members.containsKey(self.id())) {
      // A new node at a dead one's address is that machine with an empty disk.
      for (Member other : List.copyOf(next.members.values())) {
        if (other.address().equals(self.address())) {
          Probe.MEMBER_REPLACED.hit();
          next.put(other.drained());
        }
      }
    }
    ShardRoles.admit(next, self);
  }

  private static void drain(MapBuilder next, long node, boolean force) {
    Member member = next.members.get(node);
    if (member != null) {
      next.put(member.drained());
      ShardRoles.lowerMinInSync(next);
      if (force && !member.isAlive()) {
        ShardRoles.abandon(next, node);
      }
    }
  }
}
