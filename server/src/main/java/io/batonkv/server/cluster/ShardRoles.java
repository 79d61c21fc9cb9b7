package io.batonkv.server.cluster;

import static java.util.Objects.requireNonNull;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.Placement;
import io.batonkv.protocol.map.ShardCopy;
import io.batonkv.protocol.map.VotingSet;
import io.batonkv.server.replication.ShardReport;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;

/**
 * The changes to a map on which safety rests: who votes, who is trusted, and who leads. They keep
 * two things true. A voting set changes only when its primary accepts the change, or an operator
 * gives up a copy. And a shard gets a new primary only when the last has said that it has stopped,
 * or its lease has ended.
 */
public final class ShardRoles {
  /** Puts a recovered cluster's versions past any that its lost voters may have committed. */
  private static final long RECOVERY_GAP = 1L << 32;

  private ShardRoles() {}

  /**
   * The map with which one survivor starts again when most voters are gone. It may be stale, so no
   * copy is trusted: each shard waits for all its nodes to return or be removed.
   */
  public static ClusterMap recovered(ClusterMap last, long survivor) {
    MapBuilder next = new MapBuilder(last);
    next.members.replaceAll(
        (id, member) -> member.with(Member.State.DOWN).withVote(id == survivor));
    for (MapBuilder.Shard shard : next.shards) {
      doubtAll(shard);
      shard.appoint(Member.NONE);
    }
    return next.build(last.version() + RECOVERY_GAP, last.version() + RECOVERY_GAP);
  }

  /** Whether the map was recovered on this survivor, which still votes alone and awaits others. */
  public static boolean isRecoveringOn(ClusterMap map, long survivor) {
    // A shard keeps the epoch of the recovery until all its nodes have returned or been removed.
    return ClusterHealth.isOnlyVoter(map, survivor)
        && map.shards().stream().anyMatch(shard -> shard.epoch() == map.generation());
  }

  /** Whether a recovered map began from an older one than a node has. */
  static boolean wasRecoveredFromBefore(ClusterMap recovered, ClusterMap own) {
    return recovered.generation() > own.generation()
        && recovered.generation() - RECOVERY_GAP < own.version();
  }

  /** Acts on a report from a living member. This comes before any other change to the shard. */
  static void applyReport(MapBuilder next, long from, ShardReport report) {
    Placement seen = next.base.shards().get(report.shard());
    MapBuilder.Shard shard = next.shards.get(report.shard());
    if (seen.primary() != from || seen.revision() != report.revision()) {
      return;
    }
    shard.touch();
    report.caughtUp().forEach(node -> shard.copies.replace(node, ShardCopy.State.IN_SYNC));
    shard.suspects.removeAll(report.caughtUp());
    report.behind().stream()
        .filter(node -> node != from)
        .forEach(node -> shard.copies.replace(node, ShardCopy.State.JOINING));
    if (report.acceptsNext()) {
      shard.setVoting(seen.next());
    }
    if (report.handTo() != Member.NONE) {
      boolean fit =
          shard.voting.has(report.handTo())
              && next.member(report.handTo()).isAlive()
              && mayPromote(next, shard);
      shard.appoint(fit ? report.handTo() : Member.NONE);
    }
  }

  /** Only for a member whose lease has ended, or that has given it up. */
  static void markDown(MapBuilder next, long node) {
    next.put(next.member(node).with(Member.State.DOWN));
    for (MapBuilder.Shard shard : next.shardsOn(node)) {
      shard.touch();
      shard.copies.replace(node, ShardCopy.State.JOINING);
      if (shard.primary() == node) {
        shard.appoint(Member.NONE);
      }
    }
  }

  /** Lets in a node that is new, or is down in the map. */
  static void admit(MapBuilder next, Member self) {
    Member old = next.members.get(self.id());
    assert old == null || !old.isAlive() : "two starts of one node would have leases";
    Member fresh = self.with(Member.State.UP).withVote(old != null && old.voter());
    next.put(old != null && old.draining() ? fresh.drained() : fresh);
    for (MapBuilder.Shard shard : next.shardsOn(self.id())) {
      shard.touch();
      if (old != null
          && old.losses() != self.losses()
          && shard.voting.has(self.id())
          && !shard.suspects.contains(self.id())) {
        shard.suspects.add(self.id());
      }
    }
  }

  /** How many shards may have writes that only this node has. */
  public static long shardsDependingOn(ClusterMap map, long node) {
    return map.shards().stream()
        .filter(shard -> shard.voting().has(node))
        .filter(shard -> shard.primary() == node || !shard.isServed())
        .filter(shard -> !shard.mayPromoteWith(other -> other != node && !isGone(map, other)))
        .count();
  }

  private static boolean isGone(ClusterMap map, long node) {
    Member member = requireNonNull(map.member(node));
    return member.draining() && !member.isAlive();
  }

  /**
   * Gives up a dead member's copies. A quorum that is one lower still meets every earlier one,
   * unless that was this copy alone. Where it was the last that voted, whatever is left must do.
   */
  static void abandon(MapBuilder next, long node) {
    for (MapBuilder.Shard shard : next.shardsOn(node)) {
      shard.copies.remove(node);
      if (shard.voting.has(node)) {
        shard.setVoting(shard.voting.without(node, Math.max(1, shard.voting.quorum() - 1)));
      }
      if (shard.voting.nodes().isEmpty()) {
        doubtAll(shard);
      }
    }
  }

  /** Has the next primary hear from every copy, so that the longest log wins. */
  private static void doubtAll(MapBuilder.Shard shard) {
    Set<Long> all = new LinkedHashSet<>(shard.voting.nodes());
    all.addAll(shard.copies.keySet());
    shard.copies.replaceAll((node, state) -> ShardCopy.State.JOINING);
    shard.setVoting(new VotingSet(List.copyOf(all), shard.voting.quorum()));
    shard.suspects.clear();
    shard.suspects.addAll(all);
  }

  /** Under {@link ClusterMap#MAJORITY}, a shard that has had a larger quorum keeps needing it. */
  static void raiseMinInSync(MapBuilder next) {
    if (next.base.minInSync() == ClusterMap.MAJORITY) {
      for (MapBuilder.Shard shard : next.shards) {
        int reached = Math.min(shard.voting.quorum(), majorityOf(next, shard.voting));
        shard.minInSync = Math.max(shard.minInSync, reached);
      }
    }
  }

  /** Most of the copies of a set that are to stay. */
  static int majorityOf(MapBuilder next, VotingSet set) {
    return ClusterMap.majority(
        next.base.replicas(), set.count(node -> !next.member(node).draining()));
  }

  /** Only an operator's removal of a node makes a shard need fewer copies. A failure never does. */
  static void lowerMinInSync(MapBuilder next) {
    if (next.base.minInSync() == ClusterMap.MAJORITY) {
      long staying = next.members.values().stream().filter(member -> !member.draining()).count();
      int most = ClusterMap.majority(next.base.replicas(), staying);
      next.shards.forEach(shard -> shard.minInSync = Math.min(shard.minInSync, most));
    }
  }

  /**
   * Leaves each shard with a primary, or waiting until enough of its copies are up to promote one.
   */
  static void settle(MapBuilder next) {
    NodeCounts primaries = next.primaries();
    for (MapBuilder.Shard shard : next.shards) {
      if (shard.voting.nodes().isEmpty()) {
        long node = primaries.lightest(next.members.keySet(), id -> next.member(id).isAlive());
        if (node != Member.NONE) {
          shard.setVoting(new VotingSet(List.of(node), 1));
        }
      }
      if (!shard.isInSync(shard.successor)) {
        shard.successor = Member.NONE;
      }
      if (shard.primary() == Member.NONE && mayPromote(next, shard)) {
        shard.appoint(choosePrimary(next, shard, primaries));
        primaries.add(shard.primary(), 1);
      }
    }
  }

  private static boolean mayPromote(MapBuilder next, MapBuilder.Shard shard) {
    return shard.voting.mayPromoteWith(node -> next.member(node).isAlive(), shard.suspects);
  }

  /** Any living copy is safe, since it hands over if another has more. A good guess saves that. */
  private static long choosePrimary(MapBuilder next, MapBuilder.Shard shard, NodeCounts primaries) {
    return shard.voting.nodes().stream()
        .filter(node -> next.member(node).isAlive())
        .min(
            Comparator.comparing((Long node) -> !shard.isInSync(node))
                .thenComparing(shard.suspects::contains)
                .thenComparing(node -> !next.member(node).isWilling())
                .thenComparingInt(primaries::of))
        .orElseThrow();
  }
}
