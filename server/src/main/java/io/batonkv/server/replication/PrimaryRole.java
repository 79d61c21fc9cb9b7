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
 * One shard, for one epoch, on its primary.
 *
 * <p>The copies that a commit waits for are those that the map calls in sync, and any that it may
 * come to call so. A joining copy therefore counts from before it is put forward until a later
 * revision shows how that ended.
 */
final class PrimaryRole {
  /** A joining copy that falls this far behind starts over, which bounds the backlog. */
  private static final int MAX_LAG_BYTES = 40 << 20;

  final int shard;
  final long epoch;
  private final Replica replica;
  private final ReplicationBacklog backlog;
  private final int keptBytes;
  private final List<Part> parts = new ArrayList<>();
  private Placement placement;
  private long mapVersion;

  /** Every copy in sync has had the whole log, so all that the table holds is committed. */
  private boolean recovered;

  /** A copy in sync whose log goes further, and which should lead instead. */
  private long better = Member.NONE;

  private ShardReport report = ShardReport.NOTHING;

  /** A backup, and what the primary holds it to. */
  private static final class Part {
    final BackupProgress backup;

    /** Or, while logs are compared, a suspect. */
    boolean inSync;

    /** Commits wait for it. */
    boolean counts;

    // What has been asked of the control plane at this revision, and so cannot be taken back.
    boolean putForward;
    boolean givenUp;

    Part(BackupProgress backup) {
      this.backup = backup;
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
   * Takes up its first revision or a later one. {@code streams} gives the link to a node's copy, or
   * null if the node is down.
   */
  void applyMap(ClusterMap map, LongFunction<@Nullable ReplicationStream> streams) {
    placement = map.shards().get(shard);
    mapVersion = map.version();
    parts.removeIf(
        part -> {
          boolean gone =
              placement.stateOf(part.backup.node) == null
                  || !part.backup.stream.equals(streams.apply(part.backup.node));
          if (gone) {
            part.backup.leave();
          }
          return gone;
        });
    for (ShardCopy copy : placement.copies()) {
      if (copy.node() != placement.primary()) {
        applyMap(copy, streams.apply(copy.node()));
      }
    }
    replica.authority().setTooFewCopies(shard, placement.hasTooFewCopies());
    better = placement.stateOf(better) == ownState() ? better : Member.NONE;
    update();
  }

  /** Does whatever has become possible. Returns whether the {@link #report} has changed. */
  boolean update() {
    long replicated = Long.MAX_VALUE;
    boolean allStreaming = true;
    for (int i = 0; i < parts.size(); i++) {
      Part part = parts.get(i);
      advance(part);
      if (part.counts) {
        replicated = Math.min(replicated, part.backup.acknowledged());
        allStreaming &= part.backup.phase() == BackupProgress.Phase.STREAMING;
      }
    }
    replica.setReplicated(shard, replicated);
    if (!recovered && !isComparing() && allStreaming && replicated >= backlog.lastIndex()) {
      finishRecovery();
    }
    if (placement.successor() != Member.NONE) {
      replica.close(shard);
    } else if (recovered && !replica.isOpen(shard, epoch)) {
      replica.open(shard, epoch);
    }
    trim();
    return refreshReport();
  }

  void tick() {
    parts.forEach(part -> part.backup.tick());
  }

  long lackOfRoom(long growth, int bytes) {
    long lack = ReplicationHooks.ROOM;
    for (int i = 0; i < parts.size() && lack == ReplicationHooks.ROOM; i++) {
      lack = parts.get(i).counts ? parts.get(i).backup.stream.lackOfRoom(growth, bytes) : lack;
    }
    return lack;
  }

  /** The backups that wait for a {@link ShardTransfer}. */
  Stream<BackupProgress> wiped() {
    return parts.stream()
        .map(part -> part.backup)
        .filter(b -> b.phase() == BackupProgress.Phase.WIPED);
  }

  void resign() {
    parts.forEach(part -> part.backup.leave());
    replica.resign(shard);
  }

  private ShardCopy.@Nullable State ownState() {
    return placement.stateOf(placement.primary());
  }

  /** No copy is trusted, so this one may only find out which has most, and must hear from all. */
  private boolean isComparing() {
    return ownState() == ShardCopy.State.SUSPECT;
  }

  private boolean hasLongestLog() {
    return better == Member.NONE
        && parts.stream()
            .filter(part -> part.inSync)
            .map(part -> part.backup.phase())
            .allMatch(
                phase ->
                    phase == BackupProgress.Phase.DIVERGED
                        || phase == BackupProgress.Phase.STREAMING);
  }

  /** This copy, and those that have all of its log. */
  private List<Long> level() {
    List<Long> level = new ArrayList<>(List.of(placement.primary()));
    level.addAll(
        nodes(
            part ->
                part.inSync
                    && part.backup.phase() == BackupProgress.Phase.STREAMING
                    && part.backup.acknowledged() == backlog.lastIndex()));
    return level;
  }

  private void applyMap(ShardCopy copy, @Nullable ReplicationStream stream) {
    boolean inSync = copy.state() == ownState();
    if (stream == null) {
      if (inSync) {
        throw new IllegalStateException("shard " + shard + " has a copy in sync on a dead node");
      }
      return;
    }
    Part part =
        parts.stream().filter(each -> each.backup.node == copy.node()).findAny().orElse(null);
    if (part == null) {
      part = new Part(new BackupProgress(copy.node(), shard, stream, backlog));
      parts.add(part);
    } else if (!inSync && (part.inSync || part.givenUp)) {
      part.backup.startOver();
    }
    part.inSync = inSync;
    part.counts = inSync;
    part.putForward = false;
    part.givenUp = false;
  }

  private void advance(Part part) {
    BackupProgress backup = part.backup;
    boolean bound = part.inSync || part.putForward;
    if (!bound && backup.unsentBytes() > MAX_LAG_BYTES) {
      backup.startOver();
    }
    switch (backup.phase()) {
      case UNKNOWN -> backup.probe(epoch, mapVersion);
      case DIVERGED -> onDiverged(part);
      case COPYING -> backup.sendChanges(replica.applied(shard), false);
      case STREAMING -> backup.sendChanges(backlog.lastIndex(), false);
      default -> {}
    }
    if (bound) {
      part.givenUp |= backup.isStuck() && !isComparing();
    } else {
      advanceJoiner(part);
    }
  }

  private void onDiverged(Part part) {
    WorkerState contents = replica.contents();
    if (!part.inSync && !part.putForward) {
      // What it has may be the best there is, until this log is known to be whole.
      if (recovered) {
        part.backup.wipe();
      }
    } else if (!recovered && part.backup.isAheadOf(contents.epoch(shard), contents.index(shard))) {
      better = better == Member.NONE ? part.backup.node : better;
    } else if (better == Member.NONE && !isComparing()) {
      part.givenUp = true;
    }
  }

  /** What it caught up on is synced first, since the copy that it replaces may then be deleted. */
  private void advanceJoiner(Part part) {
    BackupProgress backup = part.backup;
    boolean flowing =
        recovered && backup.phase() == BackupProgress.Phase.STREAMING && !backup.isStuck();
    if (flowing && backup.unsentBytes() == 0) {
      backup.sync();
    }
    // Under steady writes it might never be level, unless commits waited for it.
    part.counts = flowing && backup.isSynced();
    part.putForward = part.counts && backup.acknowledged() >= replica.applied(shard);
  }

  private void finishRecovery() {
    if (better != Member.NONE || !replica.isSettled(shard)) {
      return;
    }
    if (replica.contents().epoch(shard) == ShardNote.INCOMPLETE) {
      // Every whole copy was given up by an operator, so this part is now the shard.
      replica.follow(ShardNote.blank().position(shard, epoch, replica.applied(shard) + 1, 0, 0));
      parts.forEach(part -> part.backup.startOver());
    } else {
      recovered = true;
      parts.forEach(this::advance);
    }
  }

  private void trim() {
    if (backlog.size() <= 2 * keptBytes || !recovered) {
      return;
    }
    long needed = replica.applied(shard);
    for (int i = 0; i < parts.size(); i++) {
      BackupProgress backup = parts.get(i).backup;
      needed = backup.hasCursor() ? Math.min(needed, backup.sent()) : needed;
    }
    // Moving the rest costs its size, so while much is needed, wait until as much can go.
    long base = backlog.baseIndex();
    if (2 * (needed - base) > backlog.lastIndex() - base) {
      backlog.trim(needed, keptBytes);
      for (int i = 0; i < parts.size(); i++) {
        parts.get(i).backup.trim(backlog.baseIndex());
      }
    }
  }

  private boolean refreshReport() {
    ShardReport before = report;
    if (!recovered && isComparing() && hasLongestLog()) {
      report = new ShardReport(shard, placement.revision(), level(), List.of(), Member.NONE);
      return !report.equals(before);
    }
    long handTo = better;
    // A successor that had not been brought level would hand the shard straight back, for ever.
    if (handTo == Member.NONE && recovered && replica.isSettled(shard)) {
      handTo = placement.successor();
    }
    boolean quiet = handTo == Member.NONE;
    for (int i = 0; i < parts.size(); i++) {
      quiet &= !parts.get(i).putForward && !parts.get(i).givenUp;
    }
    report =
        quiet
            ? ShardReport.NOTHING
            : new ShardReport(
                shard,
                placement.revision(),
                nodes(part -> part.putForward && !part.givenUp),
                nodes(part -> part.givenUp),
                handTo);
    return !report.equals(before);
  }

  private List<Long> nodes(Predicate<Part> wanted) {
    return parts.stream().filter(wanted).map(part -> part.backup.node).toList();
  }
}
