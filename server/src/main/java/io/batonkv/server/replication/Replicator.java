package io.batonkv.server.replication;

import static java.util.Objects.requireNonNull;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.Placement;
import io.batonkv.protocol.map.ShardCopy;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.engine.Capacity;
import io.batonkv.server.engine.Replica;
import io.batonkv.server.engine.ReplicationHooks;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.log.Change;
import io.batonkv.server.log.LogRecord;
import io.batonkv.server.log.ShardNote;
import io.batonkv.transport.connect.Connector;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Poller;
import io.batonkv.transport.link.Timer;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One worker's replication: it gives each of its shards the role that the map does. */
public final class Replicator implements ReplicationHooks, Poller {
  /** Makes links to one worker of another node. */
  public interface Peers {
    Connector to(Member member, int worker);
  }

  /** A link is for one start of a node, so a restart is never mistaken for a reconnection. */
  private record OutletKey(long node, long incarnation, int worker) {}

  private final Loop loop;
  private final Replica replica;
  private final ReplicationSettings settings;
  private final Peers peers;
  private final Consumer<List<ShardReport>> reports;
  private final ReplicationBacklog[] backlogs = new ReplicationBacklog[Shards.COUNT];
  private final @Nullable PrimaryRole[] leads = new PrimaryRole[Shards.COUNT];
  private final Map<OutletKey, ReplicationStream> outlets = new LinkedHashMap<>();
  private final DirtyShards toUpdate;
  private final BackupRole follower;
  private final ShardEraser wiper;
  private final ShardTransfer shipment;
  private final Timer tick = new Timer(this::tick);
  private boolean reportsChanged;

  /**
   * Takes over the store's shards as they are: served, if the node has been alone.
   *
   * @param reports is given all that the worker asks of the control plane, whenever that changes
   */
  public Replicator(
      Loop loop,
      Replica replica,
      ReplicationSettings settings,
      Peers peers,
      Consumer<List<ShardReport>> reports) {
    this.loop = loop;
    this.replica = replica;
    this.settings = settings;
    this.peers = peers;
    this.reports = reports;
    toUpdate = new DirtyShards(loop, this::update, this::sendReports);
    wiper = new ShardEraser(loop, replica);
    follower = new BackupRole(loop, replica, settings, backlogs, wiper);
    shipment = new ShardTransfer(loop, replica, settings.copyBytesPerSecond(), toUpdate::add);
    replica.attach(this);
    for (int shard = 0; shard < Shards.COUNT; shard++) {
      backlogs[shard] = new ReplicationBacklog();
      backlogs[shard].reset(replica.contents().epoch(shard), replica.contents().index(shard));
    }
    loop.schedule(tick, loop.nowNs() + settings.tickNs());
  }

  /** Takes a link from a worker of another node. */
  public void accept(Link link) {
    follower.accept(link);
  }

  /** The map must name this start of the node, and be newer than the last. */
  public void obey(ClusterMap map) {
    replica.flush();
    for (int shard = settings.worker(); shard < Shards.COUNT; shard += settings.workers()) {
      Placement placement = map.shards().get(shard);
      PrimaryRole lead = leads[shard];
      if (lead != null && lead.epoch != placement.epoch()) {
        lead.resign();
        leads[shard] = null;
      }
    }
    // Old sources are cut off before any position is read, so that it stays what was read.
    follower.obey(map);
    for (int shard = settings.worker(); shard < Shards.COUNT; shard += settings.workers()) {
      obey(map, shard);
    }
    outlets
        .values()
        .removeIf(
            outlet -> {
              if (outlet.isUnused()) {
                outlet.close();
              }
              return outlet.isUnused();
            });
    reportsChanged = true;
    sendReports();
  }

  /** Serves and follows nothing until the next map. The table then gets all that the log has. */
  public void resignAll() {
    replica.flush();
    for (int shard = settings.worker(); shard < Shards.COUNT; shard += settings.workers()) {
      PrimaryRole lead = leads[shard];
      if (lead != null) {
        lead.resign();
      } else {
        replica.resign(shard);
      }
      leads[shard] = null;
    }
    follower.obey(null);
    shipment.stop();
    wiper.stop();
    outlets.values().forEach(ReplicationStream::close);
    outlets.clear();
    reports.accept(List.of());
  }

  @Override
  public int poll() {
    return follower.poll();
  }

  @Override
  public long roomLagNs() {
    return 2 * settings.tickNs();
  }

  @Override
  public long lackOfRoom(int shard, long growth, int bytes) {
    PrimaryRole lead = leads[shard];
    return lead == null ? ROOM : lead.lackOfRoom(growth, bytes);
  }

  @Override
  public void onLogged(int shard, LogRecord record) {
    if (record instanceof Change change && change.isOrdered()) {
      backlogs[shard].add(change);
    } else if (record instanceof ShardNote note && note.isPosition()) {
      backlogs[shard].reset(note.epoch(), note.index());
    }
    if (leads[shard] != null) {
      toUpdate.add(shard);
    }
  }

  @Override
  public void onApplied(int shard) {
    if (leads[shard] != null) {
      toUpdate.add(shard);
    } else {
      follower.onApplied(shard);
    }
  }

  @Override
  public void onRefused() {
    follower.onRefused();
    wiper.onRefused();
  }

  private void obey(ClusterMap map, int shard) {
    Placement placement = map.shards().get(shard);
    if (placement.primary() != settings.self()) {
      replica.close(shard);
      // Until a copy that is in sync leads the shard, any part of it may yet be wanted.
      if (placement.stateOf(settings.self()) == null
          && placement.stateOf(placement.primary()) == ShardCopy.State.IN_SYNC) {
        wiper.wipe(shard);
      }
      return;
    }
    PrimaryRole lead = leads[shard];
    if (lead == null) {
      wiper.callOff(shard);
      lead = new PrimaryRole(shard, placement, replica, backlogs[shard], settings.backlogBytes());
      leads[shard] = lead;
    } else if (lead.revision() == placement.revision()) {
      // Whatever happens to a node revises the shards of which it has a copy.
      return;
    }
    lead.obey(map, node -> outletTo(requireNonNull(map.member(node)), shard));
  }

  private @Nullable ReplicationStream outletTo(Member member, int shard) {
    if (!member.isAlive()) {
      return null;
    }
    int worker = WorkerState.ownerOf(shard, member.workers());
    return outlets.computeIfAbsent(
        new OutletKey(member.id(), member.incarnation(), worker),
        key -> new ReplicationStream(loop, member, peers.to(member, worker), toUpdate::add));
  }

  private void update(int shard) {
    PrimaryRole lead = leads[shard];
    reportsChanged |= lead != null && lead.update();
  }

  private void sendReports() {
    if (reportsChanged) {
      reportsChanged = false;
      reports.accept(
          leads()
              .map(PrimaryRole::report)
              .filter(each -> !each.equals(ShardReport.NOTHING))
              .toList());
    }
  }

  private void tick() {
    loop.schedule(tick, loop.nowNs() + settings.tickNs());
    outlets.values().forEach(ReplicationStream::tick);
    follower.tick();
    wiper.resume();
    leads()
        .forEach(
            lead -> {
              lead.tick();
              toUpdate.add(lead.shard);
            });
    if (!shipment.isUnderWay()) {
      List<BackupProgress> wiped = toBeSent();
      if (!wiped.isEmpty()) {
        shipment.begin(wiped);
      }
    }
  }

  /**
   * Copies that would not all fit are not begun: they fill evenly, so none would be finished. All
   * but the first to a node leave half its room, for what others may be sending it.
   */
  private List<BackupProgress> toBeSent() {
    List<BackupProgress> chosen = new ArrayList<>();
    long held = IntStream.range(0, Shards.COUNT).filter(shard -> !wiper.isEmpty(shard)).count();
    long likelyBytes = 1 + Capacity.charge(replica.contents().table()) / Math.max(1, held);
    for (BackupProgress backup : leads().flatMap(PrimaryRole::wiped).toList()) {
      long bytes =
          likelyBytes * (1 + 2 * chosen.stream().filter(b -> b.node == backup.node).count());
      if (backlogs[backup.shard].offsetAfter(replica.applied(backup.shard))
              != ReplicationBacklog.NOT_HELD
          && backup.outlet.lackOfRoom(bytes, bytes) == ROOM) {
        chosen.add(backup);
      }
    }
    return chosen;
  }

  private Stream<PrimaryRole> leads() {
    return Stream.of(leads).filter(Objects::nonNull).map(Objects::requireNonNull);
  }
}
