package io.batonkv.server.simulation.cluster;

import static io.batonkv.server.simulation.cluster.World.NODE_LEASE_NS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.engine.Authorities;
import io.batonkv.server.log.Fsync;
import io.batonkv.server.simulation.CapturedLog;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * One fault at a time on three simulated nodes under load. Times are in leases, of which the
 * default is 500 ms.
 */
final class FailureDetectionTest {
  private static final long FOR_GOOD_NS = 1000 * NODE_LEASE_NS;

  enum Role {
    LEADER,
    FOLLOWER
  }

  @AutoClose final CapturedLog log = new CapturedLog();
  private World world;
  private Machine victim;
  private long victimId;
  private List<Machine> others;

  @AfterEach
  void checkHistories() {
    world.machines.forEach(Machine::end);
    world.keys.forEach(key -> assertNull(key.history.violation()));
  }

  @ParameterizedTest
  @EnumSource
  void aKilledNodeIsReplacedAsSoonAsItsLeaseHasEnded(Role role) {
    start(3, role);
    victim.crash(FOR_GOOD_NS);
    awaitFailover(role == Role.LEADER ? 3 : 1.4, this::othersHaveLeases);
  }

  @ParameterizedTest
  @EnumSource
  void aPausedNodeIsWaitedForWhileTheOthersServeOn(Role role) {
    start(3, role);
    victim.pause(3 * NODE_LEASE_NS);
    holdFor(6, () -> othersHaveLeases() && isUp(victimId));
    victim.pause(FOR_GOOD_NS);
    awaitFailover(5, this::othersHaveLeases);
  }

  /** {@link Invariants} would see two primaries, since the victim runs on and clients reach it. */
  @ParameterizedTest
  @EnumSource
  void aFirewallThatPassesForADeathIsSafe(Role role) {
    start(3, role);
    for (Machine other : others) {
      world.network.block(victim.place, other.place, FOR_GOOD_NS);
      world.network.block(other.place, victim.place, FOR_GOOD_NS);
    }
    world.network.rejectCallsTo(victim.place);
    awaitFailover(role == Role.LEADER ? 3 : 1.4, this::othersHaveLeases);
  }

  @ParameterizedTest
  @EnumSource
  void aNodeThatNobodyCanCallLosesItsShardsUntilTheyCan(Role role) {
    start(3, role);
    for (int place = 0; place < SimulatedNetwork.PLACES; place++) {
      world.network.blockCalls(place, victim.place, 12 * NODE_LEASE_NS);
    }
    awaitFailover(5, () -> true);
    holdFor(6, () -> othersHaveLeases() && !isUp(victimId));
    await(10, () -> isUp(victimId), this::othersAreUp);
  }

  /** Its own heartbeats still arrive, and as the leader it hears from nobody. */
  @ParameterizedTest
  @EnumSource
  void aNodeThatReceivesNothingLosesItsShardsAndTakesNoOtherDown(Role role) {
    start(3, role);
    for (int place = 0; place < SimulatedNetwork.PLACES; place++) {
      world.network.block(place, victim.place, FOR_GOOD_NS);
    }
    awaitFailover(5, this::othersHaveLeases);
    holdFor(6, () -> othersServeAll() && !isUp(victimId));
  }

  @Test
  void aLeaderThatIsCutOffFromOneNodeGivesWayToTheOneThatReachesBoth() {
    start(3, Role.LEADER);
    world.network.block(victim.place, others.get(0).place, FOR_GOOD_NS);
    world.network.block(others.get(0).place, victim.place, FOR_GOOD_NS);
    holdFor(10, () -> isUp(victimId) && othersAreUp());
    assertEquals(others.get(1), world.raft.leader().machine);
    assertTrue(othersHaveLeases() && hasLease(victim));
  }

  @ParameterizedTest
  @EnumSource
  void aNodeWhoseDiskHangsSaysSoAndLosesItsShardsUntilItWorks(Role role) {
    start(3, role);
    victim.hangDisk(24 * NODE_LEASE_NS);
    awaitFailover(20, this::othersHaveLeases);
    assertTrue(victim.member().vitals.trouble().isPresent());
    assertNotEquals(victim, world.raft.leader().machine);
    holdFor(4, () -> !isUp(victimId));
    await(20, () -> isUp(victimId), this::othersAreUp);
    assertFalse(victim.member().vitals.trouble().isPresent());
  }

  @Test
  void aNodeWhoseWorkerHangsLosesItsShards() {
    start(3, Role.FOLLOWER);
    victim.process().workers.get(0).thread.pauseFor(FOR_GOOD_NS);
    awaitFailover(20, this::othersHaveLeases);
    assertTrue(victim.member().vitals.trouble().orElseThrow().startsWith("worker 0 has done"));
  }

  @ParameterizedTest
  @EnumSource
  void aStalledNodeKeepsShardsThatNobodyElseCouldTake(Role role) {
    start(1, role);
    victim.hangDisk(FOR_GOOD_NS);
    holdFor(20, () -> hasLease(victim) && othersHaveLeases());
    assertTrue(victim.member().vitals.trouble().isPresent());
  }

  @Test
  void nodesWhoseDisksAllHangKeepTheirShards() {
    start(3, Role.FOLLOWER);
    world.machines.subList(0, 3).forEach(machine -> machine.hangDisk(FOR_GOOD_NS));
    holdFor(20, () -> isUp(victimId) && othersAreUp());
    assertTrue(hasLease(victim) && othersHaveLeases());
  }

  private void start(int replicas, Role role) {
    ClusterScenario scenario =
        LongStream.iterate(0, seed -> seed + 1)
            .mapToObj(seed -> new ClusterScenario(seed, new Coverage()))
            .filter(each -> hasDefaults(each.world, replicas))
            .findFirst()
            .orElseThrow();
    world = scenario.world;
    scenario.startFormed(3);
    new SimulatedWorkload(world).slowDown();
    world.events.runFor(4 * NODE_LEASE_NS);
    int leader = world.raft.leader().machine.place;
    victim = world.machines.get(role == Role.LEADER ? leader : (leader + 1) % 3);
    victimId = victim.process().id();
    others = world.machines.stream().limit(3).filter(each -> !each.equals(victim)).toList();
  }

  private static boolean hasDefaults(World world, int replicas) {
    return world.replicas == replicas
        && (replicas == 1 || world.minInSync == ClusterMap.MAJORITY)
        && world.fsync == Fsync.ALWAYS
        && world.network.isQuick();
  }

  private void awaitFailover(double leases, BooleanSupplier meanwhile) {
    await(leases, this::othersServeAll, () -> othersAreUp() && meanwhile.getAsBoolean());
  }

  private void await(double leases, BooleanSupplier goal, BooleanSupplier meanwhile) {
    long startNs = world.events.nowNs();
    while (!goal.getAsBoolean()) {
      double passed = (double) (world.events.nowNs() - startNs) / NODE_LEASE_NS;
      assertTrue(meanwhile.getAsBoolean(), () -> "it did not hold after " + passed + " leases");
      assertTrue(passed < leases, () -> "not within " + leases + " leases\n" + log.take());
      world.events.runFor(NODE_LEASE_NS / 50);
    }
  }

  private void holdFor(int leases, BooleanSupplier condition) {
    long endNs = world.events.nowNs() + leases * NODE_LEASE_NS;
    await(leases + 1, () -> world.events.nowNs() >= endNs, condition);
  }

  private boolean othersServeAll() {
    return IntStream.range(0, Shards.COUNT)
        .allMatch(
            shard ->
                others.stream()
                    .anyMatch(
                        each -> Authorities.serves(each.process().ownerOf(shard).store, shard)));
  }

  private boolean othersHaveLeases() {
    return others.stream().allMatch(FailureDetectionTest::hasLease);
  }

  private boolean othersAreUp() {
    return others.stream().allMatch(each -> isUp(each.process().id()));
  }

  private boolean isUp(long node) {
    return world.raft.map().member(node).state() == Member.State.UP;
  }

  private static boolean hasLease(Machine machine) {
    return machine.member().hasLease();
  }
}
