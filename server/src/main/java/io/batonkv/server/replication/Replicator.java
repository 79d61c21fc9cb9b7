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
  private record StreamKey(long node, long incarnation, int worker) {}

  private final Loop loop;
  private final Replica replica;
  private final ReplicationSettings settings;
  private final Peers peers;
  private final Consumer<List<ShardReport>> reports;
  private final ReplicationBacklog[] backlogs = new ReplicationBacklog[Shards.COUNT];
  private final @Nullable PrimaryRole[] primaryRoles = new PrimaryRole[Shards.COUNT];
  private final Map<StreamKey, ReplicationStream> streams = new LinkedHashMap<>();
  private final DirtyShards toUpdate;
  private final BackupRole backupRole;
  private final ShardEraser eraser;
  private final ShardTransfer transfer;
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
    eraser = new ShardEraser(loop, replica);
    backupRole = new BackupRole(loop, replica, settings, backlogs, eraser);
    transfer = new ShardTransfer(loop, replica, settings.copyBytesPerSecond(), toUpdate::add);
    replica.attach(this);
    for (int shard = 0; shard < Shards.COUNT; shard++) {
      backlogs[shard] = new ReplicationBacklog();
      backlogs[shard].reset(replica.contents().epoch(shard), replica.contents().index(shard));
    }
    loop.schedule(tick, loop.nowNs() + settings.tickNs());
  }

  /** Takes a link from a worker of another node. */
  public void accept(Link link) {
    backupRole.accept(link);
  }

  /** The map must name this start of the node, and be newer than the last. */
  public void applyMap(ClusterMap map) {
    replica.flush();
    for (int shard = settings.worker(); shard < Shards.COUNT; shard += settings.workers()) {
      Placement placement = map.shards().get(shard);
      PrimaryRole primaryRole = primaryRoles[shard];
      if (primaryRole != null && primaryRole.epoch != placement.epoch()) {
        primaryRole.resign();
        primaryRoles[shard] = null;
      }
    }
    // Old sources are cut off before any position is read, so that it stays what was read.
    backupRole.applyMap(map);
    for (int shard = settings.worker(); shard < Shards.COUNT; shard += settings.workers()) {
      applyMap(map, shard);
    }
    streams
        .values()
        .removeIf(
            stream -> {
              if (stream.isUnused()) {
                stream.close();
              }
              return stream.isUnused();
            });
    reportsChanged = true;
    sendReports();
  }

  /** Serves and follows nothing until the next map. The table then gets all that the log has. */
  public void resignAll() {
    replica.flush();
    for (int shard = settings.worker(); shard < Shards.COUNT; shard += settings.workers()) {
      PrimaryRole primaryRole = primaryRoles[shard];
      if (primaryRole != null) {
        primaryRole.resign();
      } else {
        replica.resign(shard);
      }
      primaryRoles[shard] = null;
    }
    backupRole.applyMap(null);
    transfer.stop();
    eraser.stop();
    streams.values().forEach(ReplicationStream::close);
    streams.clear();
    reports.accept(List.of());
  }

  @Override
  public int poll() {
    return backupRole.poll();
  }

  @Override
  public long roomLagNs() {
    return 2 * settings.tickNs();
  }

  @Override
  public long lackOfRoom(int shard, long growth, int bytes) {
    PrimaryRole primaryRole = primaryRoles[shard];
    return primaryRole == null ? ROOM : primaryRole.lackOfRoom(growth, bytes);
  }

  @Override
  public void reserve(int shard, int bytes) {
    backlogs[shard].reserve(bytes);
  }

  @Override
  public void onLogged(int shard, LogRecord record) {
    if (record instanceof Change change && change.isOrdered()) {
      backlogs[shard].add(change);
    } else if (record instanceof ShardNote note && note.isPosition()) {
      backlogs[shard].reset(note.epoch(), note.index());
    }
    if (primaryRoles[shard] != null) {
      toUpdate.add(shard);
    }
  }

  @Override
  public void onApplied(int shard) {
    if (primaryRoles[shard] != null) {
      toUpdate.add(shard);
    } else {
      backupRole.onApplied(shard);
    }
  }

  @Override
  public void onRefused() {
    backupRole.onRefused();
    eraser.onRefused();
  }

  private void applyMap(ClusterMap map, int shard) {
    Placement placement = map.shards().get(shard);
    if (placement.primary() != settings.self()) {
      replica.close(shard);
      // Until a copy that is in sync leads the shard, any part of it may yet be wanted.
      if (placement.stateOf(settings.self()) == null
          && placement.stateOf(placement.primary()) == ShardCopy.State.IN_SYNC) {
        eraser.wipe(shard);
      }
      return;
    }
    PrimaryRole primaryRole = primaryRoles[shard];
    if (primaryRole == null) {
      eraser.cancel(shard);
      primaryRole =
          new PrimaryRole(shard, placement, replica, backlogs[shard], settings.backlogBytes());
      primaryRoles[shard] = primaryRole;
    } else if (primaryRole.revision() == placement.revision()) {
      // Whatever happens to a node revises the shards of which it has a copy.
      return;
    }
    primaryRole.applyMap(map, node -> streamTo(requireNonNull(map.member(node)), shard));
  }

  private @Nullable ReplicationStream streamTo(Member member, int shard) {
    if (!member.isAlive()) {
      return null;
    }
    int worker = WorkerState.ownerOf(shard, member.workers());
    return streams.computeIfAbsent(
        new StreamKey(member.id(), member.incarnation(), worker),
        key -> new ReplicationStream(loop, member, peers.to(member, worker), toUpdate::add));
  }

  private void update(int shard) {
    PrimaryRole primaryRole = primaryRoles[shard];
    reportsChanged |= primaryRole != null && primaryRole.update();
  }

  private void sendReports() {
    if (reportsChanged) {
      reportsChanged = false;
      reports.accept(
          primaryRoles()
              .map(PrimaryRole::report)
              .filter(each -> !each.equals(ShardReport.NOTHING))
              .toList());
    }
  }

  private void tick() {
    loop.schedule(tick, loop.nowNs() + settings.tickNs());
    streams.values().forEach(ReplicationStream::tick);
    backupRole.tick();
    Stream.of(backlogs).forEach(ReplicationBacklog::shrink);
    eraser.resume();
    primaryRoles()
        .forEach(
            primaryRole -> {
              primaryRole.tick();
              toUpdate.add(primaryRole.shard);
            });
    if (!transfer.isUnderWay()) {
      List<BackupProgress> wiped = chooseTransfers();
      if (!wiped.isEmpty()) {
        transfer.begin(wiped);
      }
    }
  }

  /**
   * Chooses the wiped backups that are sent their shards next. Transfers that run together fill a
   * node evenly, so if they did not all fit, none would finish. Every transfer to a node but the
   * first therefore counts twice, which leaves space for what other primaries may be sending it.
   */
  private List<BackupProgress> chooseTransfers() {
    List<BackupProgress> chosen = new ArrayList<>();
    long held = IntStream.range(0, Shards.COUNT).filter(shard -> !eraser.isEmpty(shard)).count();
    long likelyBytes = 1 + Capacity.charge(replica.contents().table()) / Math.max(1, held);
    for (BackupProgress backup : primaryRoles().flatMap(PrimaryRole::wiped).toList()) {
      long bytes =
          likelyBytes * (1 + 2 * chosen.stream().filter(b -> b.node == backup.node).count());
      if (backlogs[backup.shard].offsetAfter(replica.applied(backup.shard))
              != ReplicationBacklog.NOT_HELD
          && backup.stream.lackOfRoom(bytes, bytes) == ROOM) {
        chosen.add(backup);
      }
    }
    return chosen;
  }

  private Stream<PrimaryRole> primaryRoles() {
    return Stream.of(primaryRoles).filter(Objects::nonNull).map(Objects::requireNonNull);
  }
}
