package io.batonkv.server.simulation.cluster;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.server.log.Fsync;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;
import java.util.function.Consumer;
import java.util.stream.Stream;

/** All the parts of one run. */
final class World {
  static final int MACHINES = 5;

  /** Two of a node's leases: the time-out of a call, and the measure of most faults. */
  static final long LEASE_NS = MILLISECONDS.toNanos(400);

  static final long NODE_LEASE_NS = LEASE_NS / 2;

  static final long CLUSTER = 77;

  /** A node's id ends in its machine's number. */
  private static final int IDS_PER_ROUND = 10;

  final EventQueue events = new EventQueue();
  final SplittableRandom random;
  final Coverage coverage;
  final SimulatedNetwork network;
  final List<Machine> machines = new ArrayList<>();
  final List<SimulatedKey> keys;
  final SimulatedLedger ledger;
  final Invariants invariants;
  final int replicas;
  final int minInSync;
  final Fsync fsync;
  final int windowBytes;

  /** If not, primaries act as if their logs never reached back, so that merges are common. */
  final boolean catchesUpFromLog;

  /** Null until the cluster is founded. */
  SimulatedRaft raft;

  /** Null in a run that has none. */
  SimulatedWatcher watcher;

  /** Hears of each map as it is committed. */
  Consumer<ClusterMap> onMap = map -> {};

  private final List<SimulatedKey> allKeys;
  private long lastId;

  World(long seed, Coverage coverage) {
    this.coverage = coverage;
    random = new SplittableRandom(seed);
    network = new SimulatedNetwork(events, random);
    replicas = new int[] {1, 2, 2, 3, 3, 3}[random.nextInt(6)];
    minInSync =
        replicas > 1
            ? new int[] {1, 2, replicas, ClusterMap.MAJORITY, ClusterMap.MAJORITY}
                [random.nextInt(5)]
            : 1;
    fsync = random.nextBoolean() ? Fsync.ALWAYS : Fsync.EVERYSEC;
    windowBytes = new int[] {1000, 4000, 64 << 10, 64 << 10}[random.nextInt(4)];
    catchesUpFromLog = windowBytes != 4000;
    keys = SimulatedKey.draw(random);
    ledger = new SimulatedLedger(this);
    allKeys = Stream.concat(keys.stream(), ledger.keys.stream()).toList();
    invariants = new Invariants(this);
    for (int place = 0; place < MACHINES; place++) {
      machines.add(new Machine(this, place));
    }
  }

  List<SimulatedKey> allKeys() {
    return allKeys;
  }

  static String addressOf(int place) {
    return "10.0.0." + place + ":1";
  }

  Machine machineAt(String address) {
    return machines.get(address.charAt(address.length() - 3) - '0');
  }

  Machine machineOf(long node) {
    return machines.get((int) (node % IDS_PER_ROUND));
  }

  long newId(int place) {
    return ++lastId * IDS_PER_ROUND + place;
  }

  <T> T pick(List<T> choices) {
    return choices.get(random.nextInt(choices.size()));
  }

  @Override
  public String toString() {
    return "replicas %d, min in sync %d, %s, window %d"
        .formatted(replicas, minInSync, fsync, windowBytes);
  }
}
