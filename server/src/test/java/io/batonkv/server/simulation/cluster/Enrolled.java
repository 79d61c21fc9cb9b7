package io.batonkv.server.simulation.cluster;

import static io.batonkv.server.simulation.cluster.World.LEASE_NS;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import io.batonkv.client.internal.cluster.ClusterMap;
import io.batonkv.client.internal.cluster.MapFormat;
import io.batonkv.client.internal.cluster.Member;
import io.batonkv.server.cluster.Identities;
import io.batonkv.server.consensus.Register;
import io.batonkv.server.control.ControlContext;
import io.batonkv.server.control.ControlPlane;
import io.batonkv.server.control.Subject;
import io.batonkv.server.control.Topic;
import io.batonkv.server.replication.ReplicationSettings;
import io.batonkv.server.replication.Replicator;
import io.batonkv.server.replication.ShardReport;
import io.batonkv.server.store.Authority;
import io.batonkv.transport.fabric.Steps;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.function.Consumer;

/** A process as a member, wired as {@code Enrolment} and {@code Crew} wire it. */
final class Enrolled implements Subject {
  final Member self;
  final Seat seat;
  final Strand control;
  private final World world;
  private final Machine machine;
  private final NodeProcess process;
  private final ControlPlane plane;
  private ClusterMap map;
  private long leaseEndNs;
  private boolean saving;
  private boolean stopped;

  Enrolled(World world, Machine machine, NodeProcess process, Member self, boolean alone) {
    this.world = world;
    this.machine = machine;
    this.process = process;
    this.self = self;
    world.invariants.onEnrolled(self);
    map = machine.identity.map();
    seat = new Seat(world, machine, self.id());
    control = process.newStrand();
    leaseEndNs = alone ? Authority.FOR_EVER : 0;
    for (int i = 0; i < process.hands.size(); i++) {
      replicate(i, alone);
    }
    publish();
    ControlContext context =
        new ControlContext(
            control.loop, control, seat, new Mail(world, machine.place, control), self.id());
    plane = new ControlPlane(context, self, map, machine.identity.newcomer(), this);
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
            Steps.whenDone(
                plane.handle(Topic.of(body), body), answer, failure -> answer.accept(null));
          } catch (ProtocolException e) {
            throw new AssertionError(e);
          }
        });
  }

  void leave(Runnable done) {
    control.execute(() -> Steps.whenDone(plane.leave(), left -> done.run(), failure -> {}));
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
      world.timeline.after(world.random.nextLong(LEASE_NS / 4), this::save);
    }
  }

  @Override
  public void obey(ClusterMap next, Runnable done) {
    if (!stopped) {
      onAll(hand -> hand.replicator.obey(next), done);
    }
  }

  @Override
  public void resign(Runnable done) {
    onAll(hand -> hand.replicator.resignAll(), done);
  }

  @Override
  public void setLeaseEnd(long endNs) {
    leaseEndNs = Math.max(0, endNs);
    control.execute(() -> world.invariants.check(machine));
  }

  @Override
  public void onDismissed(Dismissal why) {
    assertEquals(Dismissal.REMOVED, why, "why the only process of a node was dismissed");
    assertNull(world.raft.map().member(self.id()), "a member took itself to be removed");
    world.coverage.add(Coverage.Event.REMOVAL);
    world.timeline.after(
        0,
        () -> {
          if (process.isAlive()) {
            machine.wipe();
          }
        });
  }

  private void replicate(int index, boolean alone) {
    Hand hand = process.hands.get(index);
    long copyRate = world.random.nextBoolean() ? ReplicationSettings.COPY_BYTES_PER_SECOND : 20_000;
    hand.replicator =
        new Replicator(
            hand.strand.loop,
            hand.store.replica(),
            new ReplicationSettings(
                self.id(),
                index,
                process.hands.size(),
                LEASE_NS / 10,
                world.backlogBytes,
                copyRate),
            (member, worker) ->
                new Dial(
                    world,
                    machine.place,
                    hand.strand,
                    process::isAlive,
                    member.address(),
                    member.id(),
                    worker),
            reports -> control.execute(() -> onReports(index, reports)));
    hand.strand.add(hand.replicator);
    hand.store.authority().setLease(() -> leaseEndNs);
    if (!alone) {
      hand.replicator.resignAll();
    }
  }

  private void onReports(int worker, List<ShardReport> reports) {
    plane.setReports(worker, reports);
  }

  private void publish() {
    long version = map.version();
    Register.Value latest = world.raft.value();
    byte[] bytes = latest.version() == version ? latest.bytes() : MapFormat.encode(map);
    onAll(hand -> hand.store.authority().setMap(version, bytes), () -> {});
  }

  private void save() {
    saving = false;
    if (process.isAlive()) {
      machine.identity = Identities.with(machine.identity, map);
    }
  }

  private void onAll(Consumer<Hand> action, Runnable done) {
    int[] left = {process.hands.size()};
    for (Hand hand : process.hands) {
      hand.strand.execute(
          () -> {
            action.accept(hand);
            if (--left[0] == 0) {
              control.execute(done);
            }
          });
    }
  }
}
