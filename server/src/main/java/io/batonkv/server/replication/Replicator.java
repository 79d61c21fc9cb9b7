package io.batonkv.server.replication;

import static java.util.Objects.requireNonNull;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.Placement;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.protocol.wire.Status;
import io.batonkv.server.engine.Answer;
import io.batonkv.server.engine.Replica;
import io.batonkv.server.engine.ReplicationHooks;
import io.batonkv.server.engine.ShardMessage;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.log.LogArchive;
import io.batonkv.server.log.LogRecord;
import io.batonkv.server.log.ShardNote;
import io.batonkv.transport.connect.Connector;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Poller;
import io.batonkv.transport.link.Timer;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One worker's replication: it gives each of its shards the role that the map does. */
public final class Replicator implements ReplicationHooks, Poller {
  /** Makes links to one worker of another node. */
  public interface Peers {
    Connector to(Member member, int worker);
  }

  /** A link is for one start of a node, so a restart is never mistaken for a reconnection. */
  private record StreamKey(long node, long incarnation, long losses, int worker) {}

  private static final long NO_NOTE = Long.MAX_VALUE;

  private final ReplicationContext context;
  private final Loop loop;
  private final Replica replica;
  private final ReplicationSettings settings;
  private final Peers peers;
  private final Consumer<List<ShardReport>> reports;
  private final @Nullable PrimaryRole[] primaryRoles = new PrimaryRole[Shards.COUNT];
  private final Map<StreamKey, ReplicationStream> streams = new LinkedHashMap<>();
  private final DirtyShards toUpdate;
  private final BackupRole backupRole;
  private final ShardEraser eraser;
  private final Timer tick = new Timer(this::tick);

  /** Those of the streams, in a form that each pass can go through without allocating. */
  private LogCatchUp[] catchUps = {};

  /** Null while it follows none. */
  private @Nullable ClusterMap map;

  private long mapVersion;

  /** The position of the log behind the last note of a promotion, until that is durable. */
  private long notePosition = NO_NOTE;

  /**
   * The map has a copy of one of this worker's shards as behind, which any holder may have to help.
   */
  private boolean copyIsAway;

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
    context = new ReplicationContext(loop, replica, settings, new LogIndex(replica), toUpdate::add);
    eraser = new ShardEraser(loop, replica);
    backupRole = new BackupRole(context, eraser);
    replica.attach(this);
    loop.schedule(tick, loop.nowNs() + settings.tickNs());
  }

  /** Takes a link from a worker of another node. */
  public void accept(Link link) {
    backupRole.accept(link);
  }

  /** The map must name this start of the node, and be newer than the last. */
  public void applyMap(ClusterMap map) {
    replica.flush();
    this.map = map;
    mapVersion = map.version();
    replica.placeCopies(map, settings.self());
    copyIsAway = false;
    boolean catchingUp = false;
    for (int shard = settings.worker(); shard < Shards.COUNT; shard += settings.workers()) {
      Placement placement = map.shards().get(shard);
      PrimaryRole primaryRole = primaryRoles[shard];
      if (primaryRole == null || primaryRole.epoch != placement.epoch()) {
        resign(shard, placement.primary() == settings.self() ? placement.epoch() : 0);
      }
      catchingUp |= placement.isHeldBy(settings.self()) && placement.isToCatchUp(settings.self());
      copyIsAway |=
          placement.isHeldBy(settings.self())
              && placement.voting().nodes().stream().anyMatch(placement::isToCatchUp);
    }
    replica.servingState().setCatchingUp(catchingUp);
    // Old sources are cut off before any position is read, so that it stays what was read.
    backupRole.applyMap(map);
    for (int shard = settings.worker(); shard < Shards.COUNT; shard += settings.workers()) {
      applyMap(map, shard);
    }
    closeUnusedStreams();
    reportsChanged = true;
    toUpdate.add(settings.worker());
  }

  /** Serves and follows nothing until the next map. */
  public void resignAll() {
    replica.flush();
    for (int shard = settings.worker(); shard < Shards.COUNT; shard += settings.workers()) {
      resign(shard, 0);
    }
    map = null;
    backupRole.applyMap(null);
    eraser.stop();
    closeUnusedStreams();
    // The next start then has in its table all that this one has.
    replica.logCommits();
    reports.accept(List.of());
  }

  @Override
  public int poll() {
    int count = backupRole.poll();
    for (LogCatchUp catchUp : catchUps) {
      count += catchUp.poll() ? 1 : 0;
    }
    if (notePosition != NO_NOTE && replica.isDurable(notePosition)) {
      notePosition = NO_NOTE;
      primaryRoles().forEach(primaryRole -> toUpdate.add(primaryRole.shard));
    }
    return count;
  }

  @Override
  public boolean sendToPrimary(ShardMessage message, Answer answer) {
    long primary = map == null ? settings.self() : map.shards().get(message.shard()).primary();
    if (primary == settings.self()) {
      return false;
    }
    Member member = requireNonNull(map).member(primary);
    ReplicationStream stream = member == null ? null : streamTo(member, message.shard());
    if (stream == null) {
      answer.accept(Status.MOVED, 0);
    } else {
      stream.call(message, answer);
    }
    return true;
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
  public void onLogged(int shard, LogRecord record) {
    PrimaryRole primaryRole = primaryRoles[shard];
    if (primaryRole == null) {
      return;
    }
    if (record instanceof ShardNote note
        && (note.kind() == ShardNote.Kind.FENCE || note.kind() == ShardNote.Kind.EPOCH)) {
      notePosition = replica.logEnd();
      primaryRole.onNoteLogged(notePosition);
      replica.sync();
    }
    if (record.isOrdered()) {
      primaryRole.onLogged(record);
    }
  }

  @Override
  public void onApplied(int shard, LogRecord record) {
    PrimaryRole primaryRole = primaryRoles[shard];
    if (primaryRole != null) {
      primaryRole.onApplied(record);
    }
  }

  @Override
  public void onRefused() {
    backupRole.onRefused();
    eraser.onRefused();
    primaryRoles().forEach(PrimaryRole::onRefused);
  }

  /** A node that was alone goes on serving as it founds a cluster, so an epoch may be spared. */
  private void resign(int shard, long sparedEpoch) {
    PrimaryRole primaryRole = primaryRoles[shard];
    primaryRoles[shard] = null;
    if (primaryRole != null) {
      primaryRole.end();
    }
    if (!replica.isOpen(shard, sparedEpoch)) {
      replica.resign(shard);
    }
  }

  private void applyMap(ClusterMap map, int shard) {
    Placement placement = map.shards().get(shard);
    if (placement.primary() != settings.self()) {
      // Until the shard is served again, any part of it may yet be wanted.
      if (!placement.isHeldBy(settings.self()) && placement.isServed()) {
        eraser.wipe(shard);
      }
      return;
    }
    PrimaryRole primaryRole = primaryRoles[shard];
    if (primaryRole == null) {
      eraser.cancel(shard);
      primaryRole = new PrimaryRole(context, shard, placement);
      primaryRoles[shard] = primaryRole;
    } else if (primaryRole.revision() == placement.revision()) {
      // Whatever happens to a node revises the shards of which it has a copy.
      return;
    }
    primaryRole.revise(placement, node -> streamTo(requireNonNull(map.member(node)), shard));
    toUpdate.add(shard);
  }

  private @Nullable ReplicationStream streamTo(Member member, int shard) {
    if (!member.isAlive()) {
      return null;
    }
    int worker = WorkerState.ownerOf(shard, member.workers());
    return streams.computeIfAbsent(
        new StreamKey(member.id(), member.incarnation(), member.losses(), worker),
        key -> new ReplicationStream(context, member, peers.to(member, worker)));
  }

  private boolean isCurrent(StreamKey key) {
    Member member = map == null ? null : map.member(key.node);
    return member != null
        && member.isAlive()
        && member.incarnation() == key.incarnation
        && member.losses() == key.losses;
  }

  private void closeUnusedStreams() {
    for (StreamKey key : List.copyOf(streams.keySet())) {
      if (!isCurrent(key) || requireNonNull(streams.get(key)).isUnused()) {
        requireNonNull(streams.remove(key)).close();
      }
    }
    catchUps =
        streams.values().stream()
            .flatMap(stream -> Stream.ofNullable(stream.catchUp))
            .toArray(LogCatchUp[]::new);
  }

  private void update(int shard) {
    PrimaryRole primaryRole = primaryRoles[shard];
    reportsChanged |= primaryRole != null && primaryRole.update(mapVersion);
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
    eraser.resume();
    boolean lagging = false;
    for (PrimaryRole primaryRole : primaryRoles) {
      lagging |= primaryRole != null && primaryRole.tick();
    }

    LogArchive archive = replica.archive();
    if (archive != null) {
      archive.retain(copyIsAway || lagging);
      context.logIndex().tick(archive);
    }
  }

  private Stream<PrimaryRole> primaryRoles() {
    return Stream.of(primaryRoles).filter(Objects::nonNull).map(Objects::requireNonNull);
  }
}
