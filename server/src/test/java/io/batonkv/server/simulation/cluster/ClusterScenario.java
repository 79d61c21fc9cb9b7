package io.batonkv.server.simulation.cluster;

import static io.batonkv.server.simulation.cluster.World.LEASE_NS;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.Placement;
import io.batonkv.protocol.map.ShardCopy;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.cluster.NodeIdentity;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Supplier;

/** The life of one cluster, drawn from a seed: a start, faults under load, and then calm. */
final class ClusterScenario {
  /** How long each step of the recovery may take once the faults have ended. */
  private static final int PATIENCE_LEASES = 40;

  private static final long FORMED_VERSION = 2;

  final World world;
  private final EventQueue events;
  private final SplittableRandom random;
  private final Operator operator;
  private String status = "no leader";

  ClusterScenario(long seed, Coverage coverage) {
    world = new World(seed, coverage);
    events = world.events;
    random = world.random;
    operator = new Operator(world);
  }

  void run() {
    events.trace(world::toString);
    try {
      boolean alone = world.minInSync <= 1 && random.nextInt(6) == 0;
      if (alone) {
        world.machines.get(0).start();
        for (int i = random.nextInt(1, 3); i > 0; i--) {
          events.after(random.nextLong(2 * LEASE_NS), operator::addNode);
        }
      } else {
        startFormed(new int[] {2, 3, 3, 3, 3, 3, 4, 5}[random.nextInt(8)]);
      }
      SimulatedWorkload workload = new SimulatedWorkload(world);
      world.watcher = new SimulatedWatcher(world);
      injectFaults(workload);
      recover(workload);
      for (SimulatedKey key : world.keys) {
        String violation = key.history.violation();
        assertNull(violation, () -> key + " is not linearizable");
      }
      assertNull(world.ledger.history.violation(), "the ledger is not strictly serializable");
    } finally {
      world.machines.forEach(Machine::end);
    }
  }

  private void injectFaults(SimulatedWorkload workload) {
    ClusterFaults faults = new ClusterFaults(world, operator, workload);
    events.runFor(LEASE_NS / 2);
    for (int i = random.nextInt(2, 8); i > 0; i--) {
      // Often close behind the last, or just as the cluster reacts to it.
      events.runFor(
          switch (random.nextInt(4)) {
            case 0 -> random.nextLong(LEASE_NS / 10);
            case 1 -> random.nextLong(LEASE_NS, LEASE_NS * 5 / 4);
            default -> random.nextLong(2 * LEASE_NS);
          });
      faults.inject();
    }
    while (events.nowNs() < faults.endNs()) {
      events.runFor(faults.endNs() - events.nowNs());
    }
  }

  private void recover(SimulatedWorkload workload) {
    events.trace(() -> "the faults have ended");
    workload.slowDown();
    await(this::health);
    workload.stop();
    await(() -> workload.isIdle() ? "" : "a call outlives its deadline");
    await(this::rest);
    workload.probe();
    await(() -> workload.isIdle() ? rest() : "a call outlives its deadline");
    await(world.watcher::problem);
    world.watcher.close();
    workload.close();
  }

  private String rest() {
    String problem = health();
    return problem.isEmpty() ? Convergence.problemOf(world) : problem;
  }

  /** As of the last time that it was asked. */
  private String health() {
    String last = status;
    status = "no leader";
    operator.tidy();
    operator.askStatus(problem -> status = problem);
    boolean changing =
        world.machines.stream().anyMatch(machine -> machine.isInUse() && !machine.isSettled());
    return last.isEmpty() && changing ? "a node is starting or stopping" : last;
  }

  private void await(Supplier<String> problem) {
    long deadlineNs = events.nowNs() + PATIENCE_LEASES * LEASE_NS;
    for (String found = problem.get(); !found.isEmpty(); found = problem.get()) {
      assertTrue(events.nowNs() < deadlineNs, "the cluster does not recover: " + found);
      events.runFor(LEASE_NS / 4);
    }
  }

  /** Growing a cluster takes most of a run's work, so most runs begin with one that has grown. */
  void startFormed(int size) {
    List<Member> members = new ArrayList<>();
    for (Machine machine : world.machines.subList(0, size)) {
      long id = world.newId(machine.place);
      boolean voter = machine.place < ((size - 1) | 1);
      members.add(
          new Member(
              id,
              World.addressOf(machine.place),
              machine.zone,
              machine.workers(),
              World.NODE_LEASE_NS,
              id,
              0,
              Member.State.UP,
              false,
              voter,
              false));
    }
    int needed =
        world.minInSync == ClusterMap.MAJORITY
            ? ClusterMap.majority(world.replicas, size)
            : world.minInSync;
    List<Placement> shards = new ArrayList<>();
    for (int shard = 0; shard < Shards.COUNT; shard++) {
      List<ShardCopy> copies = new ArrayList<>();
      for (int i = 0; i < Math.min(size, world.replicas); i++) {
        copies.add(new ShardCopy(members.get((shard + i) % size).id(), ShardCopy.State.IN_SYNC));
      }
      shards.add(
          new Placement(
              FORMED_VERSION, FORMED_VERSION, copies.get(0).node(), Member.NONE, needed, copies));
    }
    ClusterMap map =
        new ClusterMap(
            World.CLUSTER, FORMED_VERSION, 0, 0, world.replicas, world.minInSync, members, shards);
    world.raft = new SimulatedRaft(world, map);
    for (Member member : members) {
      Machine machine = world.machineOf(member.id());
      machine.identity = new NodeIdentity(member.id(), 0, 0, false, NodeIdentity.Stage.MEMBER, map);
      machine.start();
    }
  }
}
