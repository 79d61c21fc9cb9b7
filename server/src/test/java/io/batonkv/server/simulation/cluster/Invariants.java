package io.batonkv.server.simulation.cluster;

import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assertions.fail;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.Placement;
import io.batonkv.protocol.map.ShardCopy;
import io.batonkv.server.cluster.ClusterHealth;
import io.batonkv.server.engine.Authorities;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.log.ShardNote;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;

/** What must hold at every moment, checked after each pass of a worker for the shards with keys. */
final class Invariants {
  private static final int MAX_MAPS = 1000;

  /** What is known of one shard. */
  private static final class Watched {
    final int shard;

    // The copy on each machine, when it was last looked at.
    final long[] epochs = new long[World.MACHINES];
    final long[] indexes = new long[World.MACHINES];

    /** The last change that a serving primary had committed, and so may have acknowledged. */
    long committed;

    boolean excused;

    Watched(int shard) {
      this.shard = shard;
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

  void onActivated(Member self) {
    starts.add(self);
  }

  void onDataLost(Machine machine) {
    starts.stream()
        .filter(start -> world.machineOf(start.id()).equals(machine))
        .forEach(start -> tainted.add(start.incarnation()));
    excuse();
  }

  void onCommitted(ClusterMap before, ClusterMap after) {
    world.events.trace(() -> describe(after));
    assertTrue(after.version() < MAX_MAPS, "the map never comes to rest");
    world.coverage.add(before, after);
    excuse();
    for (Watched each : watched) {
      checkCopies(each);
      checkLongestWon(before, after, each.shard);
    }
  }

  void check(Machine machine) {
    for (Watched each : watched) {
      SimulatedWorker worker = machine.process().ownerOf(each.shard);
      if (Authorities.serves(worker.store, each.shard)) {
        checkAlone(machine, each.shard);
        long applied = worker.store.replica().applied(each.shard);
        if (applied > each.committed) {
          each.committed = applied;
          checkCopies(each);
        }
      }
      long epoch = worker.contents().epoch(each.shard);
      long index = worker.contents().index(each.shard);
      if (epoch != each.epochs[machine.place] || index != each.indexes[machine.place]) {
        countProgress(machine, each, epoch, index);
        each.epochs[machine.place] = epoch;
        each.indexes[machine.place] = index;
        checkCopies(each);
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

  private void checkCopies(Watched each) {
    if (world.raft == null || each.excused) {
      return;
    }
    ClusterMap map = world.raft.map();
    for (ShardCopy copy : map.shards().get(each.shard).copies()) {
      SimulatedProcess process = world.machineOf(copy.node()).process();
      if (process != null && isTrusted(map, copy)) {
        WorkerState contents = process.ownerOf(each.shard).contents();
        if (contents.epoch(each.shard) == ShardNote.INCOMPLETE
            || contents.index(each.shard) < each.committed) {
          fail(
              "node %d is in sync for shard %d at (%d, %d), but change %d is committed"
                  .formatted(
                      copy.node(),
                      each.shard,
                      contents.epoch(each.shard),
                      contents.index(each.shard),
                      each.committed));
        }
      }
    }
  }

  /** When no copy was in sync and now one is, no suspect may have had a longer log than it. */
  private void checkLongestWon(ClusterMap before, ClusterMap after, int shard) {
    Placement old = before.shards().get(shard);
    List<Long> winners = after.shards().get(shard).nodes(ShardCopy.State.IN_SYNC);
    if (winners.isEmpty() || !old.nodes(ShardCopy.State.IN_SYNC).isEmpty()) {
      return;
    }
    world.coverage.add(Coverage.Event.SUSPECTS_COMPARED);
    for (long winner : winners) {
      for (long suspect : old.nodes(ShardCopy.State.SUSPECT)) {
        long[] won = positionOn(before.member(winner), shard);
        long[] other = positionOn(before.member(suspect), shard);
        assertTrue(
            won == null || other == null || other[0] <= 0 || Arrays.compare(won, other) >= 0,
            () ->
                "of shard %d, %s won over %s"
                    .formatted(shard, Arrays.toString(won), Arrays.toString(other)));
      }
    }
  }

  /** The epoch and index, or null if that start of the node has ended. */
  private long[] positionOn(Member member, int shard) {
    Machine machine = member == null ? null : world.machineOf(member.id());
    if (machine == null
        || machine.member() == null
        || machine.member().self.incarnation() != member.incarnation()) {
      return null;
    }
    WorkerState contents = machine.process().ownerOf(shard).contents();
    return new long[] {contents.epoch(shard), contents.index(shard)};
  }

  private boolean isTrusted(ClusterMap map, ShardCopy copy) {
    return copy.state() == ShardCopy.State.IN_SYNC
        && !tainted.contains(map.member(copy.node()).incarnation());
  }

  /** Nothing is promised of a shard once each of its copies in sync may have lost writes. */
  private void excuse() {
    ClusterMap map = world.raft == null ? null : world.raft.map();
    for (Watched each : watched) {
      if (!each.excused
          && (map == null
              || map.shards().get(each.shard).copies().stream()
                  .noneMatch(copy -> isTrusted(map, copy)))) {
        assertTrue(
            map == null || !tainted.isEmpty(),
            "a shard has no copy in sync, though no data was lost");
        each.excused = true;
        world.events.trace(() -> "shard " + each.shard + " is excused");
        for (SimulatedKey key : world.keys) {
          if (key.shard == each.shard) {
            key.history.endAt(world.events.nowNs());
            world.coverage.add(Coverage.Event.EXCUSED_KEY);
          }
        }
      }
    }
  }

  private void countProgress(Machine machine, Watched each, long epoch, long index) {
    long epochBefore = each.epochs[machine.place];
    long indexBefore = each.indexes[machine.place];
    world.events.trace(
        () ->
            "  machine %d has shard %d at (%d, %d)"
                .formatted(machine.place, each.shard, epoch, index));
    if (epoch > 0 && epochBefore == ShardNote.INCOMPLETE) {
      world.coverage.add(Coverage.Event.WHOLE_COPY);
    } else if (epochBefore > 0
        && epoch > 0
        && index > indexBefore
        && indexBefore + 1 < each.committed
        && !each.excused) {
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
