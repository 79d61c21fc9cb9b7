package io.batonkv.server.cluster;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.Placement;
import io.batonkv.protocol.map.ShardCopy;
import io.batonkv.server.replication.ShardReport;
import java.util.List;
import java.util.function.Predicate;

/**
 * The changes to a map on which safety rests: who is in sync, and who leads. They keep two things
 * true. Every copy that is in sync has every acknowledged write. And a shard gets a new primary
 * only when the last has said that it has stopped, or its lease has ended.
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
      shard.copies.replaceAll((node, state) -> ShardCopy.State.SUSPECT);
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
    report.givenUp().stream()
        .filter(node -> node != from)
        .forEach(node -> shard.copies.replace(node, ShardCopy.State.JOINING));
    if (report.handTo() != Member.NONE) {
      boolean fit = shard.copies.get(report.handTo()) == shard.copies.get(from);
      shard.appoint(fit ? report.handTo() : from);
    }
  }

  /** Only for a member whose lease has ended, or that has given it up. */
  static void markDown(MapBuilder next, long node) {
    next.put(next.member(node).with(Member.State.DOWN));
    for (MapBuilder.Shard shard : next.shardsOn(node)) {
      shard.touch();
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
      if (old != null && old.losses() != self.losses()) {
        shard.copies.replace(self.id(), ShardCopy.State.IN_SYNC, ShardCopy.State.SUSPECT);
      }
    }
  }

  /** How many shards may have writes that only this node has. */
  public static long shardsDependingOn(ClusterMap map, long node) {
    return new MapBuilder(map).shards.stream().filter(shard -> dependsOn(shard, node)).count();
  }

  private static boolean dependsOn(MapBuilder.Shard shard, long node) {
    ShardCopy.State state = shard.copies.get(node);
    return state != null
        && state != ShardCopy.State.JOINING
        && shard.nodes(ShardCopy.State.IN_SYNC).stream().allMatch(other -> other == node);
  }

  /** Gives up a dead member's copies. Where one was the last in sync, whatever is left must do. */
  static void abandon(MapBuilder next, long node) {
    for (MapBuilder.Shard shard : next.shardsOn(node)) {
      shard.copies.remove(node);
      if (shard.count(shard::isInSync) == 0) {
        shard.copies.replaceAll((other, state) -> ShardCopy.State.SUSPECT);
      }
    }
  }

  /** Under {@link ClusterMap#MAJORITY}, a shard that has gained copies needs more of them. */
  static void raiseMinInSync(MapBuilder next) {
    if (next.base.minInSync() == ClusterMap.MAJORITY) {
      for (MapBuilder.Shard shard : next.shards) {
        int copies = shard.count(node -> shard.isInSync(node) && !next.member(node).draining());
        shard.minInSync =
            Math.max(shard.minInSync, ClusterMap.majority(next.base.replicas(), copies));
      }
    }
  }

  /** Only an operator's removal of a node makes a shard need fewer copies. A failure never does. */
  static void lowerMinInSync(MapBuilder next) {
    if (next.base.minInSync() == ClusterMap.MAJORITY) {
      long staying = next.members.values().stream().filter(member -> !member.draining()).count();
      int most = ClusterMap.majority(next.base.replicas(), staying);
      next.shards.forEach(shard -> shard.minInSync = Math.min(shard.minInSync, most));
    }
  }

  /** Leaves each shard with a primary and only living copies in sync, or waiting for its copies. */
  static void settle(MapBuilder next) {
    NodeCounts primaries = next.primaries();
    Predicate<Long> alive = node -> next.member(node).isAlive();
    for (MapBuilder.Shard shard : next.shards) {
      if (shard.copies.isEmpty()) {
        long node = primaries.lightest(next.members.keySet(), alive::test);
        if (node != Member.NONE) {
          shard.copies.put(node, ShardCopy.State.IN_SYNC);
        }
      }
      if (shard.count(shard::isInSync) == 0) {
        compareLogs(shard, alive, primaries);
      }
      List<Long> living = shard.nodes(ShardCopy.State.IN_SYNC);
      living.removeIf(alive.negate());
      assert !shard.isInSync(shard.primary()) || living.contains(shard.primary())
          : "a primary is down, and still leads";
      if (living.isEmpty()) {
        continue;
      }
      shard.copies.replaceAll(
          (node, state) ->
              living.contains(node) ? ShardCopy.State.IN_SYNC : ShardCopy.State.JOINING);
      if (!living.contains(shard.successor)) {
        shard.successor = Member.NONE;
      }
      if (!living.contains(shard.primary())) {
        long node = primaries.lightest(living, id -> next.member(id).isWilling());
        shard.appoint(node != Member.NONE ? node : living.get(0));
        primaries.add(shard.primary(), 1);
      }
    }
  }

  /**
   * No copy can be trusted, so the longest log must win. While every suspect lives, the shard has a
   * primary that serves nothing: it asks the others, and either hands over or says that it has
   * most.
   */
  private static void compareLogs(
      MapBuilder.Shard shard, Predicate<Long> alive, NodeCounts primaries) {
    List<Long> suspects = shard.nodes(ShardCopy.State.SUSPECT);
    if (suspects.isEmpty() || !suspects.stream().allMatch(alive)) {
      if (shard.primary() != Member.NONE) {
        shard.appoint(Member.NONE);
      }
      return;
    }
    shard.copies.replaceAll((node, state) -> alive.test(node) ? ShardCopy.State.SUSPECT : state);
    if (shard.primary() == Member.NONE) {
      shard.appoint(primaries.lightest(suspects, node -> true));
      primaries.add(shard.primary(), 1);
    }
  }
}
