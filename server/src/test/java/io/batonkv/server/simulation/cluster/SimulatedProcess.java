package io.batonkv.server.simulation.cluster;

import static io.batonkv.server.simulation.cluster.World.NODE_LEASE_NS;
import static java.util.concurrent.TimeUnit.MICROSECONDS;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Greeting;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.Roster;
import io.batonkv.server.cluster.Identities;
import io.batonkv.server.cluster.NodeIdentity;
import io.batonkv.server.engine.Capacity;
import io.batonkv.server.engine.Store;
import io.batonkv.server.engine.StoreSettings;
import io.batonkv.server.engine.WorkerCounters;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.log.SimulatedDisk;
import io.batonkv.server.persist.DataDirectory;
import io.batonkv.server.persist.DataSettings;
import io.batonkv.server.persist.Journal;
import io.batonkv.server.persist.JournalSettings;
import io.batonkv.server.serve.Worker;
import io.batonkv.server.serve.WorkerLimits;
import io.batonkv.server.table.Region;
import io.batonkv.server.table.Tables;
import io.batonkv.server.time.ClusterClock;
import io.batonkv.transport.rpc.Batching;
import io.batonkv.transport.schedule.ScheduleSettings;
import io.batonkv.transport.schedule.Scheduler;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.SplittableRandom;

/** One start of a node. Closing it without a {@link #stop} is the death of its process. */
final class SimulatedProcess {
  private static final long MAX_DATA = 256 << 10;

  final List<SimulatedWorker> workers = new ArrayList<>();
  final List<SimulatedThread> threads = new ArrayList<>();
  final List<SimulatedThread> diskThreads = new ArrayList<>();
  final Capacity capacity = new Capacity(MAX_DATA);
  final Region region;
  final ClusterClock clock;
  private final World world;
  private final Machine machine;
  private final SimulatedDisk disk;
  private final DataDirectory directory;
  private SimulatedMember member;
  private boolean founder;
  private boolean closed;

  SimulatedProcess(World world, Machine machine, SimulatedDisk disk, int workers) {
    this.world = world;
    this.machine = machine;
    this.disk = disk;
    clock = new ClusterClock(machine.clock::nowNs, machine.clock::wallMs, machine.savedTime);
    SplittableRandom random = world.random;
    region = Tables.region(512 << 10, workers, random.nextLong());
    JournalSettings journal =
        new JournalSettings(world.fsync, random.nextInt(3) == 0 ? 8 << 10 : 256 << 10);
    try {
      directory =
          DataDirectory.open(
              disk,
              new DataSettings(
                  region,
                  capacity,
                  journal,
                  random.nextLong(),
                  machine.clock.wallMs(),
                  Runnable::run));
      directory.beginServing(Duration.ofNanos(NODE_LEASE_NS));
      startWorkers(workers);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  /** Null while it is alone. */
  SimulatedMember member() {
    return member;
  }

  long id() {
    return member == null ? Member.NONE : member.self.id();
  }

  boolean isAlive() {
    return !closed;
  }

  SimulatedWorker ownerOf(int shard) {
    return workers.get(WorkerState.ownerOf(shard, workers.size()));
  }

  Greeting greeting() {
    return member == null
        ? Greeting.alone(region.layout().nonce(), new Roster(World.CLUSTER, List.of()))
        : Greeting.of(region.layout().nonce(), id(), member.map());
  }

  SimulatedThread newThread() {
    SimulatedThread thread = new SimulatedThread(machine.clock);
    threads.add(thread);
    return thread;
  }

  void activate(NodeIdentity saved, boolean alone) {
    clock.awaitLeader();
    machine.identity = Identities.started(saved, disk.boot(), world.fsync);
    Member self = describe(saved.node(), machine.identity.losses());
    member = new SimulatedMember(world, machine, this, self, alone);
  }

  /** Null if the joiner is to ask again. A node that is alone first founds its cluster. */
  ClusterMap mapForJoiner() {
    if (member != null) {
      return founder && !member.isLeased() ? null : member.map();
    }
    founder = true;
    Member self = describe(world.newId(machine.place), 0);
    ClusterMap first =
        ClusterMap.ofOne(World.CLUSTER, self.withVote(true), world.replicas, world.minInSync);
    world.raft = new SimulatedRaft(world, first);
    machine.identity =
        Identities.started(
            new NodeIdentity(self.id(), 0, 0, false, NodeIdentity.Stage.MEMBER, first),
            disk.boot(),
            world.fsync);
    member = new SimulatedMember(world, machine, this, self, true);
    world.coverage.add(Coverage.Event.FOUNDING);
    return null;
  }

  /** The end of a planned stop. */
  void stop() {
    if (member != null) {
      member.stop();
    }
    workers.forEach(worker -> worker.thread.drain());
    try {
      directory.stop(true);
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  void close() {
    closed = true;
    clock.followOwnWallClock();
    machine.savedTime = clock.toSave();
    threads.forEach(SimulatedThread::end);
    if (member != null) {
      member.register.close();
    }
    directory.contents().forEach(WorkerState::close);
  }

  private Member describe(long id, long losses) {
    // An identity that no start has had is of a cluster that the run began with.
    long incarnation = world.events.nowNs() == 0 ? id : world.newId(machine.place);
    return new Member(
        id,
        World.addressOf(machine.place),
        machine.zone,
        workers.size(),
        NODE_LEASE_NS,
        incarnation,
        losses,
        Member.State.UP,
        false,
        false,
        false);
  }

  private void startWorkers(int count) throws IOException {
    StoreSettings shared = new StoreSettings(count, capacity, NODE_LEASE_NS, clock);
    Scheduler scheduler = new Scheduler(ScheduleSettings.OFF);
    List<Worker> peers = new ArrayList<>();
    long syncNs = MICROSECONDS.toNanos(world.random.nextInt(4) == 0 ? 20_000 : 500);
    for (int i = 0; i < count; i++) {
      SimulatedThread thread = newThread();
      SimulatedThread diskThread = newThread();
      diskThreads.add(diskThread);
      WorkerCounters counters = new WorkerCounters();
      Journal journal =
          directory.journal(
              new Journal.Owner(
                  thread.loop, thread::wake, job -> new DiskRunner(diskThread, syncNs)));
      Store store =
          new Store(thread.loop, i, directory.contents().get(i), journal.log(), shared, counters);
      Worker worker =
          new Worker(
              thread.loop,
              thread::wake,
              store,
              counters,
              peers,
              count,
              WorkerLimits.unlimited(Batching.DEFAULT));
      peers.add(worker);
      journal.start(store);
      if (!world.catchesUpFromLog) {
        store.replica().setArchive(null);
      }
      thread.add(worker);
      thread.add(journal);
      thread.afterEachPass(() -> world.invariants.check(machine));
      workers.add(
          new SimulatedWorker(
              thread, store, journal.log(), worker, scheduler.addWorker(thread.loop, thread)));
    }
  }
}
