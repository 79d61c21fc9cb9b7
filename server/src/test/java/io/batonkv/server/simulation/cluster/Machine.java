package io.batonkv.server.simulation.cluster;

import static io.batonkv.server.simulation.cluster.World.LEASE_NS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.server.cluster.Identities;
import io.batonkv.server.cluster.NodeIdentity;
import io.batonkv.server.log.Fsync;
import io.batonkv.server.log.SimulatedDisk;
import io.batonkv.server.time.SavedTime;
import java.util.Map;

/** A host and its disk, across the processes that start and end on it. */
final class Machine {
  private static final long DISK_BYTES = 2 << 20;

  /** A start outwaits its predecessor's read leases, by its own clock. */
  private static final long START_NS = LEASE_NS * 6 / 10;

  private static final long LEAVE_PATIENCE_NS = 4 * LEASE_NS;

  /** All that a data directory holds. */
  record Directory(
      Map<String, byte[]> files,
      NodeIdentity identity,
      Map<Long, Long> stamps,
      SavedTime savedTime) {}

  final int place;
  final MachineClock clock;

  /** Stands for the file, which is replaced at once or not at all. Null until it is a member. */
  NodeIdentity identity;

  /** Stands for the file too. */
  SavedTime savedTime = SavedTime.NONE;

  /** Stands for their file in the same way. */
  Map<Long, Long> stamps = Map.of();

  /** Its {@code --zone}, from its next start on. */
  String zone = "";

  private final World world;
  private SimulatedDisk disk;
  private SimulatedProcess process;
  private SimulatedProcess leaving;
  private int workers;
  private boolean inUse;
  private boolean rolledBack;
  private boolean startDue;
  private long silentUntilNs;
  private long fullUntilNs;
  private long hungUntilNs;

  Machine(World world, int place) {
    this.world = world;
    this.place = place;
    clock = MachineClock.draw(world.events, world.random);
    workers = drawWorkers();
    replaceDisk();
  }

  /** Null while none runs. */
  SimulatedProcess process() {
    return process;
  }

  /** Null unless a process runs here as a member. */
  SimulatedMember member() {
    return process == null ? null : process.member();
  }

  /** Whether a node runs here, or is about to. */
  boolean isInUse() {
    return inUse;
  }

  /** Whether its node has started, and is not about to stop. */
  boolean isSettled() {
    return member() != null && member().isLeased() && !process.equals(leaving);
  }

  /** Whether it is paused or has no power, and so does not even refuse a call. */
  boolean isSilent() {
    return world.events.nowNs() < silentUntilNs;
  }

  /** Starts as the member that it is, or else alone. */
  void start() {
    inUse = true;
    disk.restart();
    makeRoom();
    process = new SimulatedProcess(world, this, disk, workers);
    if (identity != null) {
      process.activate(identity, false);
    }
    trace("starts with " + workers + " workers");
  }

  /** Starts with an empty disk and --join. */
  void join() {
    inUse = true;
    startAfter(START_NS);
  }

  void pause(long ns) {
    trace("pauses for " + NANOSECONDS.toMillis(ns));
    silentUntilNs = Math.max(silentUntilNs, world.events.nowNs() + ns);
    process.threads.forEach(thread -> thread.pauseFor(ns));
  }

  /** Every sync waits, while the rest of the process runs on. */
  void hangDisk(long ns) {
    trace("has a hung disk for " + NANOSECONDS.toMillis(ns));
    hungUntilNs = Math.max(hungUntilNs, world.events.nowNs() + ns);
    process.diskThreads.forEach(thread -> thread.pauseFor(ns));
  }

  boolean isDiskHung() {
    return world.events.nowNs() < hungUntilNs;
  }

  void crash(long downNs) {
    trace("crashes");
    end();
    startAfter(START_NS + downNs);
  }

  void losePower(long downNs) {
    trace("loses power");
    world.network.wires().stream()
        .filter(wire -> wire.place == place)
        .forEach(wire -> wire.vanish(downNs));
    end();
    disk.losePower();
    if (world.fsync != Fsync.ALWAYS) {
      world.invariants.onDataLost(this);
    }
    silentUntilNs = world.events.nowNs() + downNs;
    startAfter(START_NS + downNs);
  }

  void stopAsPlanned(long downNs) {
    trace("begins to stop");
    SimulatedProcess stopping = process;
    leaving = process;
    Runnable finish =
        () -> {
          if (stopping.equals(process)) {
            trace("stops");
            makeRoom();
            process.stop();
            identity = identity == null ? null : Identities.stopped(identity);
            end();
            startAfter(START_NS + downNs);
          }
        };
    if (member() != null) {
      member().leave(() -> world.events.after(0, finish));
    }
    world.events.after(member() == null ? 0 : LEAVE_PATIENCE_NS, finish);
  }

  /** Ends its node for good, and leaves it free to join as another. */
  void wipe() {
    trace("is wiped");
    end();
    world.invariants.onDataLost(this);
    savedTime = SavedTime.NONE;
    stamps = Map.of();
    identity = null;
    inUse = false;
    rolledBack = false;
    replaceDisk();
  }

  Directory copyDirectory() {
    return new Directory(disk.contents(), identity, stamps, savedTime);
  }

  void putBack(Directory copy) {
    trace("has an older directory put back");
    end();
    world.invariants.onDataLost(this);
    rolledBack = true;
    identity = copy.identity;
    stamps = copy.stamps;
    savedTime = copy.savedTime;
    SimulatedDisk old = disk;
    replaceDisk();
    disk.replace(old);
    copy.files.forEach(disk::install);
    startAfter(START_NS);
  }

  /** Whether its directory is an older copy, which its node has yet to find out. */
  boolean isRolledBack() {
    return rolledBack;
  }

  /** For a while the disk gets work done only once in each {@code delayNs}. */
  void slowDisk(long delayNs, long ns) {
    if (ns > 0) {
      if (process != null) {
        process.diskThreads.forEach(thread -> thread.pauseFor(Math.min(delayNs, ns)));
      }
      world.events.after(delayNs + 1, () -> slowDisk(delayNs, ns - delayNs - 1));
    }
  }

  void fillDisk(long ns) {
    trace("has a full disk for " + NANOSECONDS.toMillis(ns));
    fullUntilNs = world.events.nowNs() + ns;
    world.events.after(ns, this::makeRoom);
  }

  private void makeRoom() {
    fullUntilNs = 0;
    disk.removeFiller();
  }

  private void replaceDisk() {
    disk = new SimulatedDisk(world.random.nextLong(), DISK_BYTES);
    disk.observe(
        new SimulatedDisk.Observer() {
          @Override
          public void during(SimulatedDisk.Call call, String name) {
            // At each write, so that the room of the reserve is taken as soon as it is given up.
            if (call == SimulatedDisk.Call.WRITE && world.events.nowNs() < fullUntilNs) {
              disk.fillLeaving(0);
            }
          }
        });
  }

  void end() {
    if (process != null) {
      process.close();
      process = null;
      silentUntilNs = 0;
      hungUntilNs = 0;
      world.network.wires().stream()
          .filter(wire -> wire.place == place)
          .forEach(SimulatedLink::close);
    }
  }

  private void startAfter(long ns) {
    if (startDue) {
      return;
    }
    startDue = true;
    world.events.after(
        ns,
        () -> {
          startDue = false;
          if (inUse) {
            restart();
          }
        });
  }

  private void restart() {
    boolean founder = world.raft == null && place == 0;
    if (isSilent() || (identity == null && !founder && !askToJoin())) {
      startAfter(LEASE_NS / 4);
      return;
    }
    workers = world.random.nextInt(4) == 0 ? drawWorkers() : workers;
    start();
  }

  private boolean askToJoin() {
    Machine seed = world.pick(world.machines.stream().filter(Machine::isInUse).toList());
    boolean answers =
        seed.process != null && !seed.isSilent() && world.network.joins(place, seed.place);
    ClusterMap map = answers ? seed.process.mapForJoiner() : null;
    if (map != null) {
      identity =
          new NodeIdentity(world.newId(place), 0, 0, false, NodeIdentity.Stage.NEWCOMER, map);
    }
    return map != null;
  }

  private int drawWorkers() {
    return new int[] {1, 1, 1, 1, 2, 3}[world.random.nextInt(6)];
  }

  int workers() {
    return workers;
  }

  private void trace(String what) {
    world.events.trace(() -> "machine " + place + " " + what);
  }
}
