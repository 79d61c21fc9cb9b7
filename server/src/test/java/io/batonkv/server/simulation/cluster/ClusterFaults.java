package io.batonkv.server.simulation.cluster;

import static io.batonkv.server.simulation.cluster.World.LEASE_NS;
import static java.util.concurrent.TimeUnit.DAYS;
import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;

/** Strikes with faults of the few kinds that the seed has chosen. Each ends by itself. */
final class ClusterFaults {
  /** The longest that one lasts. It is long enough for a node to count as lost. */
  private static final long LONGEST_NS = 13 * LEASE_NS;

  /** A node takes its disk for hung only after this long, since a busy one is slow too. */
  private static final long HUNG_AFTER_NS = 4 * LEASE_NS;

  private final World world;
  private final Operator operator;
  private final SimulatedWorkload workload;
  private final SplittableRandom random;
  private final SimulatedNetwork network;
  private final List<SimulatedFault> kinds = new ArrayList<>();
  private long endNs;

  // A lone voter's clock decides, so a cluster must not shrink to that while a wrong one can vote.
  private long wrongVoteUntilNs;
  private long removalPendingUntilNs;

  ClusterFaults(World world, Operator operator, SimulatedWorkload workload) {
    this.world = world;
    this.operator = operator;
    this.workload = workload;
    random = world.random;
    network = world.network;
    for (int i = random.nextInt(2, 7); i > 0; i--) {
      kinds.add(world.pick(SimulatedFault.chosen()));
    }
  }

  /** When the last of those so far ends. */
  long endNs() {
    return endNs;
  }

  void inject() {
    SimulatedFault kind = world.pick(kinds);
    Machine victim = anyMachine();
    if (kind != SimulatedFault.SEVERAL) {
      inject(kind, victim);
      return;
    }
    for (int i = random.nextInt(2, 5); i > 0; i--) {
      inject(world.pick(SimulatedFault.singles()), random.nextBoolean() ? victim : anyMachine());
    }
  }

  private void inject(SimulatedFault kind, Machine victim) {
    long ns =
        random.nextInt(40) == 0
            ? LONGEST_NS
            : random.nextLong(random.nextInt(3) == 0 ? LEASE_NS : 3 * LEASE_NS);
    lastFor(ns);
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
      case ISOLATE -> partition(place -> place == victim.place, 2, ns);
      case ONE_WAY -> partition(place -> place == victim.place, random.nextInt(2), ns);
      case BLOCK_CALLS ->
          IntStream.range(0, SimulatedNetwork.PLACES)
              .forEach(place -> network.blockCalls(place, victim.place, ns));
      case SPLIT -> {
        int side = random.nextInt(1 << SimulatedNetwork.PLACES);
        partition(place -> (side >> place & 1) != 0, Math.min(2, random.nextInt(4)), ns);
      }
      case BLOCK_PAIR -> block(victim.place, anyMachine().place, random.nextInt(3), ns);
      case PARTIAL -> partitionAround(victim, ns);
      case LEAVE_BEHIND -> leaveBehind(victim, ns);
      case STRAND_WRITES -> strandWrites(victim, ns);
      case POWER_LOSS -> victim.losePower(ns);
      case BLACKOUT -> inUse().forEach(machine -> machine.losePower(random.nextLong(ns + 1)));
      case FULL_DISK -> {
        victim.fillDisk(ns);
        // A node measures its disk only now and then, and its primaries hear of it later still.
        lastFor(ns + LEASE_NS);
      }
      case SLOW_DISK -> victim.slowDisk(random.nextLong(LEASE_NS / 20, LEASE_NS), ns);
      case OLD_DIRECTORY -> rollBack(victim, ns + LEASE_NS);
      case WRONG_CLOCK -> setClockWrong(victim, ns);
      case WIPE -> operator.replaceDisk(victim);
      case JOIN -> operator.addNode();
      case REMOVE -> removeNode();
      case REPLICAS -> operator.changeReplicas();
      default -> strikeProcess(kind, victim, ns);
    }
  }

  private void strikeProcess(SimulatedFault kind, Machine victim, long ns) {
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
      case HUNG_DISK -> victim.hangDisk(lastFor(random.nextBoolean() ? ns : ns + HUNG_AFTER_NS));
      case CRASH -> victim.crash(ns);
      case PLANNED_STOP -> victim.stopAsPlanned(ns);
      default -> throw new AssertionError(kind);
    }
  }

  /**
   * The copy is as a snapshot of the disk would be. Sometimes all nodes are down as it goes back.
   */
  private void rollBack(Machine victim, long afterNs) {
    Machine.Directory copy = victim.copyDirectory();
    world.events.after(
        lastFor(afterNs),
        () -> {
          if (operator.putBack(victim, copy) && random.nextBoolean()) {
            inUse().forEach(machine -> machine.crash(lastFor(random.nextLong(2 * LEASE_NS))));
          }
        });
  }

  private void removeNode() {
    long nowNs = world.events.nowNs();
    if (nowNs >= wrongVoteUntilNs || (nowNs >= removalPendingUntilNs && staying() > 3)) {
      removalPendingUntilNs = nowNs + LEASE_NS;
      operator.removeNode();
    }
  }

  private long staying() {
    return world.raft.map().members().stream().filter(member -> !member.draining()).count();
  }

  private void setClockWrong(Machine victim, long ns) {
    if (canOutvoteAClock()
        && world.events.nowNs() >= removalPendingUntilNs
        && world.machines.stream().noneMatch(machine -> machine.clock.isWrong())) {
      long errorMs = world.pick(List.of(MINUTES.toMillis(20), DAYS.toMillis(400)));
      victim.clock.setError(random.nextBoolean() ? errorMs : -errorMs);
      long rightAtNs = world.events.nowNs() + lastFor(ns + 2 * LEASE_NS);
      wrongVoteUntilNs = rightAtNs + LEASE_NS;
      putClockRightBy(victim, rightAtNs);
    }
  }

  /** It is put right sooner if the cluster begins to shrink, since a lone voter's clock decides. */
  private void putClockRightBy(Machine victim, long timeNs) {
    if (world.events.nowNs() + LEASE_NS / 20 < timeNs && canOutvoteAClock()) {
      world.events.after(LEASE_NS / 20, () -> putClockRightBy(victim, timeNs));
    } else {
      victim.clock.setError(0);
    }
  }

  private boolean canOutvoteAClock() {
    return world.raft != null
        && world.raft.voters().size() >= 3
        && world.raft.map().members().stream()
                .filter(member -> member.voter() && !member.draining())
                .count()
            >= 3;
  }

  /** It is over before the map says that the backup is behind, so that may be the next primary. */
  private void leaveBehind(Machine victim, long ns) {
    long aheadNs = random.nextLong(LEASE_NS / 2, LEASE_NS);
    int behind = anyMachine().place;
    network.wires().stream()
        .filter(wire -> wire.place == victim.place && wire.otherEnd().place == behind)
        .forEach(wire -> wire.stall(2 * aheadNs));
    lastFor(2 * aheadNs + ns + 2 * LEASE_NS);
    world.events.after(
        aheadNs,
        () -> {
          if (victim.isInUse()) {
            victim.losePower(ns + 2 * LEASE_NS);
          }
        });
  }

  /** Clients' requests to a node arrive only after its shards have left it and come back. */
  private void strandWrites(Machine victim, long ns) {
    long stallNs = ns + 3 * LEASE_NS;
    network.wires().stream()
        .filter(wire -> wire.place >= World.MACHINES && wire.otherEnd().place == victim.place)
        .forEach(wire -> wire.stall(stallNs));
    lastFor(stallNs);
    workload.deleteTwice();
    world.machines.forEach(other -> block(victim.place, other.place, 2, 2 * LEASE_NS));
  }

  /** Clients often still reach both sides, which is when a deposed primary can do harm. */
  private void partition(IntPredicate inside, int ways, long ns) {
    int places = random.nextBoolean() ? World.MACHINES : SimulatedNetwork.PLACES;
    for (int one = 0; one < places; one++) {
      for (int other = 0; other < places; other++) {
        if (inside.test(one) && !inside.test(other)) {
          block(one, other, ways, ns);
        }
      }
    }
  }

  private void partitionAround(Machine bridge, long ns) {
    List<Machine> rest = inUse().stream().filter(machine -> !machine.equals(bridge)).toList();
    int half = rest.size() / 2;
    for (Machine one : rest.subList(0, half)) {
      rest.subList(half, rest.size()).forEach(other -> block(one.place, other.place, 2, ns));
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

  /** Puts the end of the faults off until that time has passed, and returns it. */
  private long lastFor(long ns) {
    endNs = Math.max(endNs, world.events.nowNs() + ns);
    return ns;
  }

  private List<Machine> inUse() {
    return world.machines.stream().filter(Machine::isInUse).toList();
  }

  private Machine anyMachine() {
    return world.pick(inUse());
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
