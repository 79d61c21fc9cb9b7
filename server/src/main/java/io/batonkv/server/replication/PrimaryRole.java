package io.batonkv.server.replication;

import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.Placement;
import io.batonkv.protocol.map.ShardCopy;
import io.batonkv.server.engine.Replica;
import io.batonkv.server.engine.ReplicationHooks;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.log.ShardNote;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongFunction;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The primary's work for one shard in one epoch: it brings the backups level, opens the shard, and
 * tells the store how far the backups have its log.
 *
 * <p>A commit waits for every copy that the map calls in sync, and for every copy that a later map
 * may call so. So commits wait for a joining copy from before it is proposed to the controller
 * until the shard's next revision shows the outcome.
 */
final class PrimaryRole {
  /** A joining copy that falls this far behind starts over, which bounds the backlog. */
  private static final int MAX_LAG_BYTES = 40 << 20;

  final int shard;
  final long epoch;
  private final Replica replica;
  private final ReplicationBacklog backlog;
  private final int keptBytes;
  private final List<Backup> backups = new ArrayList<>();
  private Placement placement;
  private long mapVersion;

  /** Every copy in sync has had the whole log, so all that the table holds is committed. */
  private boolean recovered;

  /** A copy in sync whose log goes further, and which should lead instead. */
  private long furtherAhead = Member.NONE;

  private ShardReport report = ShardReport.NOTHING;

  /** What a backup means for commits. Each revision of the shard resets it from the map. */
  private enum Standing {
    /** It is catching up, and commits do not wait for it. */
    JOINING,
    /** It has nearly caught up. Commits wait for it, but the controller has not been told. */
    AWAITED,
    /** The controller has been asked to call it in sync, which cannot be taken back. */
    PROPOSED,
    /** The map has it in the primary's own state: in sync or, while logs are compared, suspect. */
    IN_SYNC,
    /** The controller has been asked to drop it. Commits wait for it until the map has. */
    GIVEN_UP;

    boolean holdsUpCommits() {
      return this != JOINING;
    }

    /** Whether the map calls it in sync or may come to, so that it must not lose any change. */
    boolean mayBeInSync() {
      return this != JOINING && this != AWAITED;
    }
  }

  private static final class Backup {
    final BackupProgress progress;
    Standing standing = Standing.JOINING;

    Backup(BackupProgress progress) {
      this.progress = progress;
    }
  }

  /** The log must have been flushed. */
  PrimaryRole(
      int shard, Placement placement, Replica replica, ReplicationBacklog backlog, int keptBytes) {
    this.shard = shard;
    this.placement = placement;
    this.replica = replica;
    this.backlog = backlog;
    this.keptBytes = keptBytes;
    epoch = placement.epoch();
    // A node that was alone goes on serving as it founds a cluster.
    recovered = replica.isOpen(shard, epoch);
  }

  long revision() {
    return placement.revision();
  }

  ShardReport report() {
    return report;
  }

  /**
   * Applies the shard's first revision in this epoch, or a later one. {@code streams} gives the
   * link to a node's copy, or null if the node is down.
   */
  void applyMap(ClusterMap map, LongFunction<@Nullable ReplicationStream> streams) {
    placement = map.shards().get(shard);
    assert placement.epoch() == epoch : "a new epoch needs a new role";
    mapVersion = map.version();
    backups.removeIf(
        backup -> {
          boolean gone =
              placement.stateOf(backup.progress.node) == null
                  || !backup.progress.stream.equals(streams.apply(backup.progress.node));
          if (gone) {
            backup.progress.leave();
          }
          return gone;
        });
    for (ShardCopy copy : placement.copies()) {
      if (copy.node() != placement.primary()) {
        applyMap(copy, streams.apply(copy.node()));
      }
    }
    replica.servingState().setTooFewCopies(shard, placement.hasTooFewCopies());
    furtherAhead = placement.stateOf(furtherAhead) == ownState() ? furtherAhead : Member.NONE;
    update();
  }

  /** Does whatever has become possible. Returns whether the {@link #report} has changed. */
  boolean update() {
    long replicated = Long.MAX_VALUE;
    boolean allStreaming = true;
    for (int i = 0; i < backups.size(); i++) {
      Backup backup = backups.get(i);
      advance(backup);
      if (backup.standing.holdsUpCommits()) {
        replicated = Math.min(replicated, backup.progress.acknowledged());
        allStreaming &= backup.progress.phase() == BackupProgress.Phase.STREAMING;
      }
    }
    replica.setReplicated(shard, replicated);
    if (!recovered && !isComparing() && allStreaming && replicated >= backlog.lastIndex()) {
      finishRecovery();
    }
    if (placement.successor() != Member.NONE) {
      replica.close(shard);
    } else if (recovered && !replica.isOpen(shard, epoch)) {
      assert !isComparing() && furtherAhead == Member.NONE : "another copy may have more";
      replica.open(shard, epoch);
    }
    trim();
    return refreshReport();
  }

  void tick() {
    backups.forEach(backup -> backup.progress.tick());
  }

  long lackOfRoom(long growth, int bytes) {
    long lack = ReplicationHooks.ROOM;
    for (int i = 0; i < backups.size() && lack == ReplicationHooks.ROOM; i++) {
      Backup backup = backups.get(i);
      if (backup.standing.holdsUpCommits()) {
        lack = backup.progress.stream.lackOfRoom(growth, bytes);
      }
    }
    return lack;
  }

  /** The backups that wait for a {@link ShardTransfer}. */
  Stream<BackupProgress> wiped() {
    return backups.stream()
        .map(backup -> backup.progress)
        .filter(b -> b.phase() == BackupProgress.Phase.WIPED);
  }

  void resign() {
    backups.forEach(backup -> backup.progress.leave());
    replica.resign(shard);
  }

  private ShardCopy.@Nullable State ownState() {
    return placement.stateOf(placement.primary());
  }

  /**
   * Whether every copy is suspect. The primary then serves nothing: it only finds out which log is
   * the longest, for which it must hear from every copy.
   */
  private boolean isComparing() {
    return ownState() == ShardCopy.State.SUSPECT;
  }

  private boolean hasLongestLog() {
    return furtherAhead == Member.NONE
        && backups.stream()
            .filter(backup -> backup.standing == Standing.IN_SYNC)
            .map(backup -> backup.progress.phase())
            .allMatch(
                phase ->
                    phase == BackupProgress.Phase.DIVERGED
                        || phase == BackupProgress.Phase.STREAMING);
  }

  /** The nodes whose copies have all of this log, this node among them. */
  private List<Long> levelNodes() {
    List<Long> levelNodes = new ArrayList<>(List.of(placement.primary()));
    levelNodes.addAll(
        nodes(
            backup ->
                backup.standing == Standing.IN_SYNC
                    && backup.progress.phase() == BackupProgress.Phase.STREAMING
                    && backup.progress.acknowledged() == backlog.lastIndex()));
    return levelNodes;
  }

  private void applyMap(ShardCopy copy, @Nullable ReplicationStream stream) {
    boolean inSync = copy.state() == ownState();
    if (stream == null) {
      if (inSync) {
        throw new IllegalStateException("shard " + shard + " has a copy in sync on a dead node");
      }
      return;
    }
    Backup backup =
        backups.stream().filter(each -> each.progress.node == copy.node()).findAny().orElse(null);
    if (backup == null) {
      backup = new Backup(new BackupProgress(copy.node(), shard, stream, backlog));
      backups.add(backup);
    } else if (!inSync
        && (backup.standing == Standing.IN_SYNC || backup.standing == Standing.GIVEN_UP)) {
      backup.progress.startOver();
    }
    backup.standing = inSync ? Standing.IN_SYNC : Standing.JOINING;
  }

  private void advance(Backup backup) {
    BackupProgress progress = backup.progress;
    if (!backup.standing.mayBeInSync() && progress.unsentBytes() > MAX_LAG_BYTES) {
      progress.startOver();
    }
    switch (progress.phase()) {
      case UNKNOWN -> progress.probe(epoch, mapVersion);
      case DIVERGED -> onDiverged(backup);
      case COPYING -> progress.sendChanges(replica.applied(shard), false);
      case STREAMING -> progress.sendChanges(backlog.lastIndex(), false);
      default -> {}
    }
    if (!backup.standing.mayBeInSync()) {
      advanceJoiner(backup);
    } else if (progress.isStuck() && !isComparing()) {
      backup.standing = Standing.GIVEN_UP;
    }
  }

  private void onDiverged(Backup backup) {
    WorkerState contents = replica.contents();
    if (!backup.standing.mayBeInSync()) {
      // Until this log is known to be whole, the backup's copy may be the best that there is.
      if (recovered) {
        backup.progress.wipe();
      }
    } else if (!recovered
        && backup.progress.isAheadOf(contents.epoch(shard), contents.index(shard))) {
      furtherAhead = furtherAhead == Member.NONE ? backup.progress.node : furtherAhead;
    } else if (furtherAhead == Member.NONE && !isComparing()) {
      backup.standing = Standing.GIVEN_UP;
    }
  }

  /**
   * A joining copy syncs its log before it is proposed, since the copy that it replaces may then be
   * deleted.
   */
  private void advanceJoiner(Backup backup) {
    BackupProgress progress = backup.progress;
    boolean streaming =
        recovered && progress.phase() == BackupProgress.Phase.STREAMING && !progress.isStuck();
    if (streaming && progress.unsentBytes() == 0) {
      progress.sync();
    }
    if (!streaming || !progress.isSynced()) {
      backup.standing = Standing.JOINING;
    } else if (progress.acknowledged() < replica.applied(shard)) {
      // Under steady writes it might never be level, unless commits waited for it.
      backup.standing = Standing.AWAITED;
    } else {
      backup.standing = Standing.PROPOSED;
    }
  }

  private void finishRecovery() {
    if (furtherAhead != Member.NONE || !replica.isSettled(shard)) {
      return;
    }
    if (replica.contents().epoch(shard) == ShardNote.INCOMPLETE) {
      // Every whole copy was given up by an operator, so this part is now the shard.
      replica.follow(ShardNote.blank().position(shard, epoch, replica.applied(shard) + 1, 0, 0));
      backups.forEach(backup -> backup.progress.startOver());
    } else {
      assert replica.applied(shard) == backlog.lastIndex() : "the table lacks part of the log";
      recovered = true;
      backups.forEach(this::advance);
    }
  }

  private void trim() {
    if (backlog.size() <= 2 * keptBytes || !recovered) {
      return;
    }
    long needed = replica.applied(shard);
    for (int i = 0; i < backups.size(); i++) {
      BackupProgress progress = backups.get(i).progress;
      needed = progress.hasCursor() ? Math.min(needed, progress.sent()) : needed;
    }
    // Trimming copies what is kept, so it waits until more than half of the backlog can go.
    long base = backlog.baseIndex();
    if (2 * (needed - base) > backlog.lastIndex() - base) {
      backlog.trim(needed, keptBytes);
      for (int i = 0; i < backups.size(); i++) {
        backups.get(i).progress.trim(backlog.baseIndex());
      }
    }
  }

  private boolean refreshReport() {
    ShardReport before = report;
    if (!recovered && isComparing() && hasLongestLog()) {
      report = new ShardReport(shard, placement.revision(), levelNodes(), List.of(), Member.NONE);
      return !report.equals(before);
    }
    long handTo = furtherAhead;
    // A successor that had not been brought level would hand the shard straight back, for ever.
    if (handTo == Member.NONE && recovered && replica.isSettled(shard)) {
      handTo = placement.successor();
    }
    assert handTo == Member.NONE || !replica.isOpen(shard, epoch) : "two primaries could serve";
    boolean quiet = handTo == Member.NONE;
    for (int i = 0; i < backups.size(); i++) {
      Standing standing = backups.get(i).standing;
      quiet &= standing != Standing.PROPOSED && standing != Standing.GIVEN_UP;
    }
    report =
        quiet
            ? ShardReport.NOTHING
            : new ShardReport(
                shard,
                placement.revision(),
                nodes(backup -> backup.standing == Standing.PROPOSED),
                nodes(backup -> backup.standing == Standing.GIVEN_UP),
                handTo);
    return !report.equals(before);
  }

  private List<Long> nodes(Predicate<Backup> wanted) {
    return backups.stream().filter(wanted).map(backup -> backup.progress.node).toList();
  }
}
