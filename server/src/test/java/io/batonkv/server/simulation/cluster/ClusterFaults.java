package io.batonkv.server.simulation.cluster;

import static io.batonkv.server.simulation.cluster.World.LEASE_NS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.IntPredicate;

/** Strikes with faults of the few kinds that the seed has chosen. Each ends by itself. */
final class ClusterFaults {
  /** The longest that one lasts. It is long enough for a node to count as lost. */
  private static final long LONGEST_NS = 13 * LEASE_NS;

  private enum Kind {
    STORM,
    ELECTION,
    STALL_LINKS,
    CUT_LINKS,
    ISOLATE,
    SPLIT,
    BLOCK_PAIR,
    STRAND_WRITES,
    PAUSE,
    PAUSE_THREAD,
    CRASH,
    POWER_LOSS,
    BLACKOUT,
    FULL_DISK,
    WIPE,
    PLANNED_STOP,
    JOIN,
    REMOVE
  }

  private final World world;
  private final Operator operator;
  private final SimulatedWorkload workload;
  private final SplittableRandom random;
  private final SimulatedNetwork network;
  private final List<Kind> kinds = new ArrayList<>();
  private long endNs;

  ClusterFaults(World world, Operator operator, SimulatedWorkload workload) {
    this.world = world;
    this.operator = operator;
    this.workload = workload;
    random = world.random;
    network = world.network;
    for (int i = random.nextInt(2, 7); i > 0; i--) {
      kinds.add(world.pick(List.of(Kind.values())));
    }
  }

  /** When the last of those so far ends. */
  long endNs() {
    return endNs;
  }

  void inject() {
    Kind kind = world.pick(kinds);
    long ns =
        random.nextInt(40) == 0
            ? LONGEST_NS
            : random.nextLong(random.nextInt(3) == 0 ? LEASE_NS : 3 * LEASE_NS);
    List<Machine> used = world.machines.stream().filter(Machine::isInUse).toList();
    Machine victim = world.pick(used);
    endNs = Math.max(endNs, world.events.nowNs() + ns);
    world.events.trace(
        () ->
            "FAULT %s on machine %d for %d ms"
                .formatted(kind, victim.place, NANOSECONDS.toMillis(ns)));
    switch (kind) {
      case STORM -> network.storm(ns);
      case ELECTION -> {
        if (world.raft != null) {
          world.raft.electAny();
        }
      }
      case STALL_LINKS -> someWiresOf(victim).forEach(wire -> wire.stall(ns));
      case CUT_LINKS ->
          someWiresOf(victim)
              .forEach(
                  wire -> {
                    wire.stall(random.nextBoolean() ? ns : 0);
                    wire.cut();
                  });
      case ISOLATE -> partition(place -> place == victim.place, ns);
      case SPLIT -> {
        int side = random.nextInt(1 << SimulatedNetwork.PLACES);
        partition(place -> (side >> place & 1) != 0, ns);
      }
      case BLOCK_PAIR -> block(victim.place, world.pick(used).place, random.nextInt(3), ns);
      case STRAND_WRITES -> strandWrites(victim, ns);
      case POWER_LOSS -> victim.losePower(ns);
      case BLACKOUT -> used.forEach(machine -> machine.losePower(random.nextLong(ns + 1)));
      case FULL_DISK -> {
        victim.fillDisk(ns);
        // A node measures its disk only now and then, and its primaries hear of it later still.
        endNs = Math.max(endNs, world.events.nowNs() + ns + LEASE_NS);
      }
      case WIPE -> operator.replaceDisk(victim);
      case JOIN -> operator.addNode();
      case REMOVE -> operator.removeNode();
      default -> strikeProcess(kind, victim, ns);
    }
  }

  private void strikeProcess(Kind kind, Machine victim, long ns) {
    if (victim.process() == null) {
      return;
    }
    switch (kind) {
      case PAUSE -> victim.pause(ns);
      case PAUSE_THREAD ->
          (victim.member() != null && random.nextInt(3) == 0
                  ? victim.member().control
                  : world.pick(victim.process().threads))
              .pauseFor(ns);
      case CRASH -> victim.crash(ns);
      case PLANNED_STOP -> victim.stopAsPlanned(ns);
      default -> throw new AssertionError(kind);
    }
  }

  /** Clients' requests to a node arrive only after its shards have left it and come back. */
  private void strandWrites(Machine victim, long ns) {
    long stallNs = ns + 3 * LEASE_NS;
    network.wires().stream()
        .filter(wire -> wire.place >= World.MACHINES && wire.otherEnd().place == victim.place)
        .forEach(wire -> wire.stall(stallNs));
    endNs = Math.max(endNs, world.events.nowNs() + stallNs);
    workload.deleteTwice();
    world.machines.forEach(other -> block(victim.place, other.place, 2, 2 * LEASE_NS));
  }

  /** Clients often still reach both sides, which is when a deposed primary can do harm. */
  private void partition(IntPredicate inside, long ns) {
    int ways = Math.min(2, random.nextInt(4));
    int places = random.nextBoolean() ? World.MACHINES : SimulatedNetwork.PLACES;
    for (int one = 0; one < places; one++) {
      for (int other = 0; other < places; other++) {
        if (inside.test(one) && !inside.test(other)) {
          block(one, other, ways, ns);
        }
      }
    }
  }

  /** {@code ways} is 0 for outward, 1 for inward, and 2 for both. */
  private void block(int one, int other, int ways, long ns) {
    if (ways != 1) {
      network.block(one, other, ns);
    }
    if (ways != 0) {
      network.block(other, one, ns);
    }
  }

  private List<SimulatedLink> someWiresOf(Machine machine) {
    return network.wires().stream()
        .filter(
            wire ->
                (wire.place == machine.place || wire.otherEnd().place == machine.place)
                    && random.nextInt(3) == 0)
        .toList();
  }
}
