package io.batonkv.server.simulation.cluster;

import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assertions.fail;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.Placement;
import io.batonkv.protocol.map.VotingSet;
import io.batonkv.server.cluster.ClusterHealth;
import io.batonkv.server.engine.Authorities;
import io.batonkv.server.engine.ShardLog;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.LongPredicate;

/**
 * What must hold at every moment, checked after each pass of a worker for the shards with keys. A
 * record counts as committed from when any whole copy has applied it.
 *
 * <ul>
 *   <li>One node at most serves a shard, and it has applied all that is committed.
 *   <li>No two copies apply different records at one index.
 *   <li>A quorum of the voting set has all that is committed, apart from copies that lost data.
 *   <li>A voting set changes by one copy and by one in its quorum, unless copies are given up.
 * </ul>
 */
final class Invariants {
  private static final int MAX_MAPS = 1000;

  /** One machine's copy, when it was last looked at. */
  private record Seen(long node, long epoch, long index, long applied, boolean partial) {
    static final Seen NOTHING = new Seen(Member.NONE, 0, 0, 0, false);
  }

  /** What is known of one shard. */
  private static final class Watched {
    final int shard;
    final Seen[] copies = new Seen[World.MACHINES];

    /** By index, the epochs of committed records. */
    final Map<Long, Long> epochs = new HashMap<>();

    long committed;

    /** The epoch in which the last committed record became so, which may be later than its own. */
    long committedIn;

    boolean excused;

    Watched(int shard) {
      this.shard = shard;
      Arrays.fill(copies, Seen.NOTHING);
    }

    /**
     * A log that has gone on to a later epoch has all that was committed before that. One that ends
     * in an earlier epoch may have the record too, but could lose a promotion to a log without it.
     */
    boolean isHeldBy(Seen copy) {
      return copy.index >= committed && copy.epoch >= committedIn;
    }
  }

  private final World world;
  private final List<Watched> watched;
  private final List<Member> starts = new ArrayList<>();

  /** The incarnations of which some acknowledged writes may since have left the disk. */
  private final Set<Long> tainted = new HashSet<>();

  Invariants(World world) {
    this.world = world;
    watched = world.keys.stream().map(key -> key.shard).distinct().map(Watched::new).toList();
  }

  boolean hasExcused() {
    return watched.stream().anyMatch(each -> each.excused);
  }

  void onActivated(Member self) {
    starts.add(self);
  }

  void onDataLost(Machine machine) {
    starts.stream()
        .filter(start -> world.machineOf(start.id()).equals(machine))
        .forEach(start -> tainted.add(start.incarnation()));
    for (Watched each : watched) {
      each.copies[machine.place] = Seen.NOTHING;
      if (world.raft == null) {
        excuse(each);
      }
      checkQuorum(each);
    }
  }

  void onCommitted(ClusterMap before, ClusterMap after) {
    world.events.trace(() -> describe(after));
    assertTrue(after.version() < MAX_MAPS, "the map never comes to rest");
    world.coverage.add(before, after);
    for (Watched each : watched) {
      Placement was = before.shards().get(each.shard);
      Placement now = after.shards().get(each.shard);
      // A step is judged when it is planned. Copies that it gives up may be back before it is
      // taken.
      if (!now.voting().equals(was.next())) {
        checkStep(was.voting(), now.voting(), after, each.shard);
      }
      if (!now.next().equals(was.next())) {
        checkStep(now.voting(), now.next(), after, each.shard);
      }
      checkQuorum(each);
    }
  }

  void check(Machine machine) {
    for (Watched each : watched) {
      SimulatedWorker worker = machine.process().ownerOf(each.shard);
      ShardLog log = worker.contents().log(each.shard);
      Seen now =
          new Seen(
              machine.process().id(), log.epoch(), log.index(), log.applied(), log.isPartial());
      Seen before = each.copies[machine.place];
      if (!now.equals(before)) {
        world.events.trace(
            () -> "  machine %d has shard %d at %s".formatted(machine.place, each.shard, log));
        each.copies[machine.place] = now;
        countProgress(each, before, now);
        checkApplied(machine, each, log, before.applied);
        checkQuorum(each);
      }
      if (Authorities.serves(worker.store, each.shard)) {
        checkAlone(machine, each.shard);
        if (!each.excused && (log.isPartial() || log.applied() < each.committed)) {
          fail(
              "machine %d serves shard %d at %s, but record %d is committed"
                  .formatted(machine.place, each.shard, log, each.committed));
        }
      }
    }
  }

  private void checkAlone(Machine server, int shard) {
    for (Machine other : world.machines) {
      if (!other.equals(server)
          && other.process() != null
          && Authorities.serves(other.process().ownerOf(shard).store, shard)) {
        fail("machines %d and %d both serve shard %d".formatted(server.place, other.place, shard));
      }
    }
  }

  private void checkApplied(Machine machine, Watched each, ShardLog log, long appliedBefore) {
    if (each.excused || log.isPartial()) {
      return;
    }
    long from = Math.max(Math.max(1, log.base()), Math.min(appliedBefore, log.applied()));
    for (long index = from; index <= log.applied(); index++) {
      long epoch = log.epochAt(index);
      long first = each.epochs.computeIfAbsent(index, unseen -> epoch);
      if (first != epoch) {
        fail(
            "machine %d has applied (%d, %d) of shard %d, and another (%d, %d)"
                .formatted(machine.place, epoch, index, each.shard, first, index));
      }
    }
    if (log.applied() > each.committed) {
      each.committed = log.applied();
      each.committedIn = log.epoch();
    }
  }

  private void checkQuorum(Watched each) {
    if (world.raft == null || each.excused || each.committed == 0) {
      return;
    }
    ClusterMap map = world.raft.map();
    Placement placement = map.shards().get(each.shard);
    VotingSet voting = placement.voting();
    LongPredicate holds =
        node -> {
          Seen copy = each.copies[world.machineOf(node).place];
          // A founder has no id until its first pass as a member.
          return (copy.node == node || copy.node == Member.NONE) && each.isHeldBy(copy);
        };
    LongPredicate mayHaveLost =
        node ->
            placement.suspects().contains(node) || tainted.contains(map.member(node).incarnation());
    if (voting.count(holds) == 0 && !tainted.isEmpty()) {
      excuse(each);
    } else if (voting.count(holds.or(mayHaveLost)) < voting.quorum()) {
      fail(
          "record %d of shard %d is committed in epoch %d, but %s has only %s"
              .formatted(
                  each.committed,
                  each.shard,
                  each.committedIn,
                  voting,
                  Arrays.toString(each.copies)));
    }
  }

  private void checkStep(VotingSet before, VotingSet after, ClusterMap map, int shard) {
    int leaving = before.count(node -> !after.has(node));
    int coming = after.count(node -> !before.has(node));
    boolean givenUp =
        before.count(
                node ->
                    !after.has(node) && (map.member(node) == null || !map.member(node).isAlive()))
            > 0;
    assertTrue(
        givenUp || (leaving + coming <= 1 && Math.abs(before.quorum() - after.quorum()) <= 1),
        () -> "shard %d goes from %s to %s".formatted(shard, before, after));
  }

  /** Nothing is promised of a shard once every copy that had its last write may have lost it. */
  private void excuse(Watched each) {
    each.excused = true;
    world.ledger.history.endAt(world.events.nowNs());
    world.events.trace(() -> "shard " + each.shard + " is excused");
    for (SimulatedKey key : world.keys) {
      if (key.shard == each.shard) {
        key.history.endAt(world.events.nowNs());
        world.coverage.add(Coverage.Event.EXCUSED_KEY);
      }
    }
  }

  private void countProgress(Watched each, Seen before, Seen now) {
    if (before.partial && !now.partial && now.epoch > 0) {
      world.coverage.add(Coverage.Event.WHOLE_COPY);
    } else if (before.epoch > 0
        && !now.partial
        && now.index > before.index
        && before.index + 1 < each.committed) {
      world.coverage.add(Coverage.Event.LOG_CATCH_UP);
    }
  }

  private String describe(ClusterMap map) {
    StringBuilder text =
        new StringBuilder("map " + map.version() + ": " + ClusterHealth.problemOf(map));
    for (Member member : map.members()) {
      text.append(
          " [%d/%d %s%s%s]"
              .formatted(
                  member.id(),
                  member.incarnation(),
                  member.state(),
                  member.voter() ? " voter" : "",
                  member.draining() ? " draining" : ""));
    }
    for (Watched each : watched) {
      Placement placement = map.shards().get(each.shard);
      if (placement.revision() == map.version()) {
        text.append("\n    shard ").append(each.shard).append(' ').append(placement);
      }
    }
    return text.toString();
  }
}
