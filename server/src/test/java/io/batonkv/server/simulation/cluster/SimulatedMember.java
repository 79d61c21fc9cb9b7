package io.batonkv.server.simulation.cluster;

import static io.batonkv.server.simulation.cluster.World.LEASE_NS;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.MapFormat;
import io.batonkv.protocol.map.Member;
import io.batonkv.server.cluster.AgentListener;
import io.batonkv.server.cluster.ControlContext;
import io.batonkv.server.cluster.ControlPlane;
import io.batonkv.server.cluster.ControlTopic;
import io.batonkv.server.cluster.Identities;
import io.batonkv.server.cluster.Stamps;
import io.batonkv.server.cluster.Vitals;
import io.batonkv.server.engine.ServingState;
import io.batonkv.server.raft.Register;
import io.batonkv.server.replication.ReplicationSettings;
import io.batonkv.server.replication.Replicator;
import io.batonkv.server.replication.ShardReport;
import io.batonkv.transport.link.AsyncSteps;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;

/** A process as a member, wired as {@code ActiveMember} and {@code Replicators} wire it. */
final class SimulatedMember implements AgentListener {
  final Member self;
  final SimulatedRegister register;
  final SimulatedThread control;
  final Vitals vitals;
  private final World world;
  private final Machine machine;
  private final SimulatedProcess process;
  private final ControlPlane plane;

  private ClusterMap map;
  private long leaseEndNs;
  private boolean saving;
  private boolean stopped;

  SimulatedMember(
      World world, Machine machine, SimulatedProcess process, Member self, boolean alone) {
    this.world = world;
    this.machine = machine;
    this.process = process;
    this.self = self;
    world.invariants.onActivated(self);
    map = machine.identity.map();
    register = new SimulatedRegister(world, machine, self.id());
    control = process.newThread();
    leaseEndNs = alone ? ServingState.FOR_EVER : 0;
    for (int i = 0; i < process.workers.size(); i++) {
      replicate(i, alone);
    }
    publish();
    ControlContext context =
        new ControlContext(
            control.loop,
            control,
            () -> register,
            new SimulatedControlTransport(world, machine.place, control),
            self.id(),
            process.clock);
    vitals = new Vitals(control.loop, self.leaseNs());
    for (SimulatedWorker worker : process.workers) {
      vitals.watchWorker(worker.store.worker(), worker.thread, worker.log);
    }
    vitals.start();
    Stamps stamps = new Stamps(self.id(), machine.stamps, this::saveStamps);
    plane =
        new ControlPlane(context, self, map, machine.identity.isNewcomer(), stamps, vitals, this);
  }

  boolean hasLease() {
    return leaseEndNs > control.loop.nowNs();
  }

  boolean isWithdrawn() {
    return plane.isWithdrawn();
  }

  ClusterMap map() {
    return map;
  }

  boolean isLeased() {
    return plane.leased().isDone();
  }

  void handle(byte[] request, Consumer<byte[]> answer) {
    control.execute(
        () -> {
          ByteBuffer body = ByteBuffer.wrap(request).order(LITTLE_ENDIAN);
          try {
            AsyncSteps.whenDone(
                plane.handle(ControlTopic.of(body), body), answer, failure -> answer.accept(null));
          } catch (ProtocolException e) {
            throw new AssertionError(e);
          }
        });
  }

  void leave(Runnable done) {
    control.execute(() -> AsyncSteps.whenDone(plane.leave(), left -> done.run(), failure -> {}));
  }

  void stop() {
    stopped = true;
    plane.stop();
    resign(() -> {});
    save();
  }

  @Override
  public void onMap(ClusterMap newer) {
    if (stopped) {
      return;
    }
    map = newer;
    publish();
    if (!saving) {
      saving = true;
      world.events.after(world.random.nextLong(LEASE_NS / 4), this::save);
    }
  }

  @Override
  public void applyMap(ClusterMap next, Runnable done) {
    if (!stopped) {
      onAll(worker -> worker.replicator.applyMap(next), done);
    }
  }

  @Override
  public void resign(Runnable done) {
    onAll(worker -> worker.replicator.resignAll(), done);
  }

  @Override
  public void setLeaseEnd(long endNs) {
    leaseEndNs = Math.max(0, endNs);
    control.execute(() -> world.invariants.check(machine));
  }

  @Override
  public long lastVersion() {
    return process.workers.stream()
        .mapToLong(worker -> worker.contents().lastVersion())
        .max()
        .orElseThrow();
  }

  @Override
  public void onDismissed(Dismissal why) {
    if (why == Dismissal.OLDER_COPY) {
      startAgainEmpty();
      return;
    }
    assertEquals(Dismissal.REMOVED, why, "why the only process of a node was dismissed");
    assertNull(world.raft.map().member(self.id()), "a member took itself to be removed");
    world.coverage.add(Coverage.Event.REMOVAL);
    world.events.after(
        0,
        () -> {
          if (process.isAlive()) {
            machine.wipe();
          }
        });
  }

  private void startAgainEmpty() {
    assertTrue(machine.isRolledBack(), "a node took its own directory for an older copy");
    world.coverage.add(Coverage.Event.OLDER_COPY_FOUND);
    world.events.after(
        0,
        () -> {
          if (process.isAlive()) {
            machine.wipe();
            machine.join();
          }
        });
  }

  private void replicate(int index, boolean alone) {
    SimulatedWorker worker = process.workers.get(index);
    long copyRate = world.random.nextBoolean() ? ReplicationSettings.COPY_BYTES_PER_SECOND : 20_000;
    worker.replicator =
        new Replicator(
            worker.thread.loop,
            worker.store.replica(),
            new ReplicationSettings(
                self.id(),
                index,
                process.workers.size(),
                LEASE_NS / 10,
                world.windowBytes,
                copyRate),
            (member, peerWorker) ->
                new SimulatedConnector(
                    world,
                    machine.place,
                    worker.thread,
                    process::isAlive,
                    member.address(),
                    member.id(),
                    peerWorker),
            reports -> control.execute(() -> onReports(index, reports)));
    worker.thread.add(worker.replicator);
    worker.store.servingState().setLease(() -> leaseEndNs);
    if (!alone) {
      worker.replicator.resignAll();
    }
  }

  private void onReports(int worker, List<ShardReport> reports) {

    plane.setReports(worker, reports);
  }

  private void publish() {
    ClusterMap published = map;
    long version = map.version();
    Register.Value latest = world.raft.value();
    byte[] bytes = latest.version() == version ? latest.bytes() : MapFormat.encode(map);
    onAll(worker -> worker.store.setMap(published, bytes), () -> {});
  }

  private void save() {
    saving = false;
    if (process.isAlive()) {
      machine.identity = Identities.with(machine.identity, map);
    }
  }

  private void saveStamps(Map<Long, Long> stamps, Consumer<Boolean> done) {
    process
        .diskThreads
        .get(0)
        .execute(
            () -> {
              machine.stamps = stamps;
              control.execute(() -> done.accept(true));
            });
  }

  private void onAll(Consumer<SimulatedWorker> action, Runnable done) {
    int[] left = {process.workers.size()};
    for (SimulatedWorker worker : process.workers) {
      worker.thread.execute(
          () -> {
            action.accept(worker);
            if (--left[0] == 0) {
              control.execute(done);
            }
          });
    }
  }
}
