package io.batonkv.server.simulation.cluster;

import static io.batonkv.server.simulation.cluster.World.NODE_LEASE_NS;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Placement;
import io.batonkv.protocol.map.VotingSet;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.cluster.ClusterHealth;
import io.batonkv.server.cluster.Zones;
import io.batonkv.server.engine.Authorities;
import io.batonkv.server.log.Fsync;
import io.batonkv.server.probe.Probe;
import io.batonkv.server.simulation.CapturedLog;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Simulated nodes with three copies of each shard, under load, with {@link Invariants} watching.
 */
final class QuorumTest {
  private static final long FOR_GOOD_NS = 1000 * NODE_LEASE_NS;
  private static final int PATIENCE_LEASES = 40;

  @AutoClose final CapturedLog log = new CapturedLog();
  private ClusterScenario scenario;
  private World world;
  private SimulatedWorkload workload;
  private SimulatedClient client;
  private SimulatedKey key;
  private Machine primary;
  private List<Machine> backups;

  @AfterEach
  void checkHistories() {
    // A call enters its history only when it ends, though others may have seen its write by then.
    workload.stop();
    await(() -> workload.isIdle() && client.pending() == 0);
    world.machines.forEach(Machine::end);
    assertFalse(world.invariants.hasExcused());
    world.keys.forEach(each -> assertNull(each.history.violation()));
  }

  @ParameterizedTest
  @EnumSource(names = {"CRASH", "PAUSE", "HUNG_DISK"})
  void aBackupThatDiesPausesOrHasAHungDiskDelaysNoWrite(SimulatedFault fault) {
    start(0);
    Machine victim = backups.get(0);
    long id = victim.process().id();
    switch (fault) {
      case CRASH -> victim.crash(FOR_GOOD_NS);
      case PAUSE -> victim.pause(FOR_GOOD_NS);
      default -> victim.hangDisk(FOR_GOOD_NS);
    }
    // The writes go on until the map has long shown the failure.
    for (int later = 0; later < 10; later += world.raft.map().member(id).isAlive() ? 0 : 1) {
      long startNs = world.events.nowNs();
      assertTrue(call(key, Operation.PUT));
      assertTrue(world.events.nowNs() - startNs < MILLISECONDS.toNanos(50));
      world.events.runFor(NODE_LEASE_NS / 10);
    }
  }

  /** The disk is lost at different moments of the second backup's return. */
  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2, 3})
  void backupsArePausedInTurnAndThenThePrimarysDiskIsLost(int moment) {
    start(moment);
    for (Machine backup : backups) {
      backup.pause(8 * NODE_LEASE_NS);
      world.events.runFor(8 * NODE_LEASE_NS);
      assertFalse(world.raft.map().member(backup.process().id()).isAlive());
      await(() -> world.raft.map().member(backup.process().id()).isAlive());
    }
    world.events.runFor(MILLISECONDS.toNanos(2L * moment));
    world.machineOf(placement().primary()).wipe();
    assertEverythingIsServed();
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 2})
  void anyTwoNodesServeEverythingAfterAPowerLossOfAll(int lost) {
    start(lost);
    // One of those that return lacks the last writes, and the one that had them first may not.
    backups.get(0).hangDisk(FOR_GOOD_NS);
    world.keys.forEach(each -> client.call(each, Operation.PUT, answered -> {}));
    await(() -> call(key, Operation.PUT));
    List<Machine> all = List.of(primary, backups.get(0), backups.get(1));
    all.forEach(each -> each.losePower(each.equals(all.get(lost)) ? FOR_GOOD_NS : 0));
    assertEverythingIsServed();
  }

  @Test
  void aShardThatNeedsAllThreeCopiesIsReadFromTheLastWhenTwoDieAtOnce() {
    choose(0, each -> each.minInSync == 3);
    form(5);
    backups.get(1).crash(FOR_GOOD_NS);
    primary.crash(FOR_GOOD_NS);
    await(() -> call(key, Operation.GET));
    assertEquals(new VotingSet(List.of(backups.get(0).process().id()), 1), placement().voting());
  }

  @Test
  void theLossOfAZoneThatHasTwoOfFiveNodesStopsNothing() {
    choose(0, each -> each.minInSync == ClusterMap.MAJORITY);
    world.machines.forEach(each -> each.zone = "abcab".substring(each.place, each.place + 1));
    form(5);
    await(() -> Zones.warningsOf(world.raft.map()).isEmpty());
    world.machines.stream()
        .filter(each -> each.zone.equals("a"))
        .forEach(each -> each.losePower(FOR_GOOD_NS));
    assertEverythingIsServed();
  }

  @Test
  void aNodeThatReturnsIsSentWhatItMissedFromTheLogAndNoWholeShard() {
    choose(0, each -> each.minInSync == ClusterMap.MAJORITY && each.catchesUpFromLog);
    form(3);
    long wholeCopies = world.coverage.count(Coverage.Event.WHOLE_COPY);
    long recordsRead = Probe.RECORD_READ_FROM_LOG.hits();
    backups.get(0).crash(8 * NODE_LEASE_NS);
    await(() -> backups.get(0).isSettled() && ClusterHealth.problemOf(world.raft.map()).isEmpty());
    assertTrue(Probe.RECORD_READ_FROM_LOG.hits() > recordsRead);
    assertEquals(wholeCopies, world.coverage.count(Coverage.Event.WHOLE_COPY));
  }

  private void start(int skippedSeeds) {
    choose(skippedSeeds, each -> each.minInSync == ClusterMap.MAJORITY);
    form(3);
  }

  private void choose(int skippedSeeds, Predicate<World> wanted) {
    scenario =
        LongStream.iterate(0, seed -> seed + 1)
            .mapToObj(seed -> new ClusterScenario(seed, new Coverage()))
            .filter(each -> each.world.replicas == 3 && wanted.test(each.world))
            .filter(each -> each.world.fsync == Fsync.ALWAYS && each.world.network.isQuick())
            .skip(skippedSeeds)
            .findFirst()
            .orElseThrow();
    world = scenario.world;
  }

  private void form(int nodes) {
    scenario.startFormed(nodes);
    workload = new SimulatedWorkload(world);
    client = new SimulatedClient(world, World.MACHINES);
    key = world.keys.get(0);
    assertEverythingIsServed();
    await(() -> ClusterHealth.problemOf(world.raft.map()).isEmpty());
    primary = world.machineOf(placement().primary());
    backups =
        placement().holders().stream()
            .map(world::machineOf)
            .filter(each -> !each.equals(primary))
            .toList();
  }

  private Placement placement() {
    return world.raft.map().shards().get(key.shard);
  }

  private void assertEverythingIsServed() {
    await(() -> IntStream.range(0, Shards.COUNT).allMatch(this::isServed));
    for (SimulatedKey each : world.keys) {
      await(() -> call(each, Operation.GET));
      await(() -> call(each, Operation.PUT));
    }
    await(() -> ClusterHealth.outageOf(world.raft.map()).isEmpty());
  }

  private boolean isServed(int shard) {
    return world.machines.stream()
        .anyMatch(
            each ->
                each.process() != null
                    && Authorities.serves(each.process().ownerOf(shard).store, shard));
  }

  /** Returns whether it was answered. */
  private boolean call(SimulatedKey target, Operation operation) {
    List<Boolean> answered = new ArrayList<>();
    client.call(target, operation, answered::add);
    await(() -> !answered.isEmpty());
    return answered.get(0);
  }

  private void await(BooleanSupplier goal) {
    long deadlineNs = world.events.nowNs() + PATIENCE_LEASES * NODE_LEASE_NS;
    while (!goal.getAsBoolean()) {
      assertTrue(
          world.events.nowNs() < deadlineNs, () -> ClusterHealth.problemOf(world.raft.map()));
      world.events.runFor(MILLISECONDS.toNanos(1));
    }
  }
}
