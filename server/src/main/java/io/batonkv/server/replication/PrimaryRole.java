package io.batonkv.server.replication;

import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.Placement;
import io.batonkv.protocol.map.VotingSet;
import io.batonkv.server.engine.Replica;
import io.batonkv.server.engine.ReplicationHooks;
import io.batonkv.server.engine.ShardLog;
import io.batonkv.server.log.LogRecord;
import io.batonkv.server.log.ShardNote;
import io.batonkv.server.probe.Probe;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.function.LongFunction;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The primary's work for one shard in one epoch: its promotion, the commit rule, changes of the
 * voting set, and the handover. The package's documentation has the invariants that it keeps.
 */
final class PrimaryRole {
  private enum Phase {
    /** It has yet to log its own fence. */
    APPOINTED,
    /** It waits until enough copies have synced a fence and told their positions. */
    HEARING,
    /** Its log is the longest, and the first record of its epoch is on the way to that log. */
    ANNOUNCING,
    /** It sends its log, and waits for that record to be committed. */
    PROMOTED,
    SERVING
  }

  /** How far the next voting set has come. Each revision of the shard starts it again. */
  private enum NextSet {
    IGNORED,
    /** Commits wait for its quorum too, or under steady writes that might never be level. */
    AWAITED,
    /** The controller has been told that it may take effect, which cannot be taken back. */
    ACCEPTED
  }

  private static final long NOT_LOGGED = Long.MAX_VALUE;

  final int shard;
  final long epoch;
  private final ReplicationContext context;
  private final Replica replica;
  private final ShardLog log;
  private Placement placement;
  private Phase phase = Phase.APPOINTED;
  private NextSet nextSet = NextSet.IGNORED;

  // The copies on other nodes that are alive: all, those that vote, and those that are to.
  private BackupProgress[] backups = {};
  private BackupProgress[] voting = {};
  private BackupProgress[] votingNext = {};

  /**
   * The position of the log behind this primary's fence, and then behind its epoch's first record.
   */
  private long notePosition = NOT_LOGGED;

  /** The index of the first record of this epoch. */
  private long epochIndex = NOT_LOGGED;

  /** The disk has refused a record, so the next attempt waits for a tick. */
  private boolean backingOff;

  /** Once it has been reported, the shard stays closed until the next revision. */
  private long handTo = Member.NONE;

  /** Nothing but commits depends on the progress of the backups. */
  private boolean atRest;

  /** The map has a living backup as behind. */
  private boolean awaitsCatchUp;

  private ShardReport report = ShardReport.NOTHING;

  PrimaryRole(ReplicationContext context, int shard, Placement placement) {
    this.context = context;
    this.shard = shard;
    this.placement = placement;
    epoch = placement.epoch();
    replica = context.replica();
    log = replica.log(shard);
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
  void revise(Placement revised, LongFunction<@Nullable ReplicationStream> streams) {
    assert revised.epoch() == epoch : "a new epoch needs a new role";
    placement = revised;
    List<BackupProgress> kept = new ArrayList<>();
    for (long node : placement.holders()) {
      ReplicationStream stream = node == placement.primary() ? null : streams.apply(node);
      if (stream != null) {
        BackupProgress known = stream.backups[shard];
        kept.add(known != null ? known : new BackupProgress(context, this, node, stream));
      }
    }
    Stream.of(backups).filter(backup -> !kept.contains(backup)).forEach(BackupProgress::leave);
    kept.forEach(BackupProgress::forgetConfirmation);
    awaitsCatchUp = kept.stream().anyMatch(backup -> revised.isToCatchUp(backup.node));
    backups = kept.toArray(BackupProgress[]::new);
    voting = backupsIn(placement.voting());
    votingNext = backupsIn(placement.next());
    nextSet = NextSet.IGNORED;
    handTo = Member.NONE;
    replica
        .servingState()
        .setTooFewCopies(
            shard, !canCommit() || placement.voting().quorum() < placement.minInSync());
    commit();
  }

  /** Does whatever has become possible. Returns whether the {@link #report} has changed. */
  boolean update(long mapVersion) {
    if (phase == Phase.APPOINTED && !backingOff) {
      phase = Phase.HEARING;
      replica.follow(ShardNote.blank().fence(shard, epoch));
    }
    if (phase == Phase.HEARING && !backingOff && handTo == Member.NONE) {
      hear();
    }
    for (BackupProgress backup : backups) {
      backup.advance(isPromoted(), mapVersion);
    }
    if (isPromoted()) {
      considerNextSet();
      phase = log.applied() >= epochIndex ? Phase.SERVING : phase;
    }
    if (phase == Phase.SERVING && handTo == Member.NONE) {
      serveOrHandOver();
    }
    return refreshReport();
  }

  /** Returns whether any backup lags. */
  boolean tick() {
    backingOff = false;
    boolean lagging = false;
    for (BackupProgress backup : backups) {
      backup.tick();
      lagging |= !backup.isPrompt();
    }
    if (lagging || !atRest || awaitsCatchUp || !report.equals(ShardReport.NOTHING)) {
      context.markDirty().accept(shard);
    }
    return lagging;
  }

  void end() {
    Stream.of(backups).forEach(BackupProgress::leave);
  }

  // Promotion.

  private boolean isPromoted() {
    return phase == Phase.PROMOTED || phase == Phase.SERVING;
  }

  private void hear() {
    long self = placement.primary();
    if (!placement.mayPromoteWith(node -> node == self || votingOn(node) != null)) {
      // A copy that it needs has gone down. The map is to show that the shard waits for it.
      Probe.PROMOTION_STALLED.hit();
      handTo = self;
      return;
    }
    if (!replica.isDurable(notePosition)
        || !placement.mayPromoteWith(node -> node == self || isHeard(votingOn(node)))) {
      return;
    }
    CopyPosition highest = CopyPosition.of(replica, shard);
    for (BackupProgress backup : voting) {
      if (isHeard(backup) && backup.heard().isAheadOf(highest)) {
        highest = backup.heard();
        handTo = backup.node;
      }
    }
    if (handTo == Member.NONE) {
      announce();
    } else {
      Probe.PROMOTION_HANDED_ON.hit();
    }
  }

  private static boolean isHeard(@Nullable BackupProgress backup) {
    return backup != null && backup.phase() == BackupProgress.Phase.HEARD;
  }

  private void announce() {
    ShardNote note = ShardNote.blank();
    if (log.isPartial()) {
      // Every better copy is lost, so this one is now the shard, and no other log continues it.
      replica.follow(note.position(shard, epoch, log.index() + 1, 0, 0));
    }
    if (!log.isPartial()) {
      phase = Phase.ANNOUNCING;
      replica.follow(
          note.beginEpoch(shard, epoch, log.index() + 1, replica.contents().lastVersion()));
    }
  }

  /**
   * The log has taken this primary's fence or its epoch's first record, and ends at this position.
   */
  void onNoteLogged(long position) {
    notePosition = position;
  }

  void onRefused() {
    backingOff = true;
    if (phase == Phase.ANNOUNCING) {
      phase = Phase.HEARING;
    } else if (phase == Phase.HEARING && notePosition == NOT_LOGGED) {
      phase = Phase.APPOINTED;
    }
    // A primary whose disk is full would keep the shard closed, though the others could serve it.
    if (!isPromoted()
        && handTo == Member.NONE
        && placement.mayPromoteWith(node -> votingOn(node) != null)) {
      Probe.PROMOTION_LEFT_TO_OTHERS.hit();
      handTo = nextInTurn();
      context.markDirty().accept(shard);
    }
  }

  /** In a ring by their ids, or two full disks could pass the shard between them for ever. */
  private long nextInTurn() {
    long self = placement.primary();
    return Stream.of(voting)
        .map(backup -> backup.node)
        .min(Comparator.comparing(node -> node - self, Long::compareUnsigned))
        .orElseThrow();
  }

  // The path of every write.

  /** The log has taken an ordered record. It goes to the backups while the log is synced. */
  void onLogged(LogRecord record) {
    if (record instanceof ShardNote) {
      phase = Phase.PROMOTED;
      epochIndex = record.index();
      context.markDirty().accept(shard);
    }
    for (BackupProgress backup : backups) {
      backup.onLogged(record);
    }
  }

  void onAcknowledged() {
    commit();
    if (!atRest) {
      context.markDirty().accept(shard);
    }
  }

  void onApplied(LogRecord record) {
    for (BackupProgress backup : backups) {
      backup.onApplied(record);
    }
    if (!atRest) {
      context.markDirty().accept(shard);
    }
  }

  private void commit() {
    if (!isPromoted()) {
      return;
    }
    long index = heldByQuorum(voting, placement.voting().quorum());
    if (nextSet != NextSet.IGNORED) {
      index = Math.min(index, heldByQuorum(votingNext, placement.next().quorum()));
    }
    // However many copies have a record of an earlier epoch, a log of a later one could still win.
    // So a quorum must have a record of this epoch, and the primary counts only once it has synced
    // it.
    boolean announced =
        index >= epochIndex && (phase == Phase.SERVING || replica.isDurable(notePosition));
    replica.setReplicated(shard, announced ? index : 0);
  }

  /** The primary is one of the quorum, since the pipeline waits for its own log. */
  private static long heldByQuorum(BackupProgress[] backups, int quorum) {
    long held = quorum == 1 ? Long.MAX_VALUE : 0;
    for (BackupProgress candidate : backups) {
      int holders = 1;
      for (BackupProgress backup : backups) {
        holders += backup.acknowledged() >= candidate.acknowledged() ? 1 : 0;
      }
      held = holders >= quorum ? Math.max(held, candidate.acknowledged()) : held;
    }
    return held;
  }

  long lackOfRoom(long growth, int bytes) {
    long lack = ReplicationHooks.ROOM;
    for (int i = 0; i < voting.length && lack == ReplicationHooks.ROOM; i++) {
      lack = voting[i].stream.lackOfRoom(growth, bytes);
    }
    return lack;
  }

  // Changes of the map.

  boolean countsVoteOf(long node) {
    return votingOn(node) != null;
  }

  private boolean canCommit() {
    return 1 + voting.length >= placement.voting().quorum();
  }

  /** A set that has lost its quorum never commits, and only a change can give it one again. */
  private boolean hasSettledIn() {
    return phase == Phase.SERVING || (phase == Phase.PROMOTED && !canCommit());
  }

  private void considerNextSet() {
    VotingSet next = placement.next();
    if (nextSet != NextSet.ACCEPTED) {
      boolean awaited = placement.isChanging() && hasSettledIn() && canAwaitNextSet();
      nextSet = awaited ? NextSet.AWAITED : NextSet.IGNORED;
    }
    commit();
    if (nextSet == NextSet.AWAITED
        && heldByQuorum(votingNext, next.quorum()) >= Math.max(epochIndex, log.applied())) {
      nextSet = NextSet.ACCEPTED;
      if (!canCommit()) {
        Probe.SET_CHANGED_WITHOUT_QUORUM.hit();
      }
    }
  }

  private boolean canAwaitNextSet() {
    int ready = 1;
    for (BackupProgress backup : votingNext) {
      if (nextSet == NextSet.AWAITED ? backup.isLive() : backup.isPrompt()) {
        ready++;
      } else if (!countsVoteOf(backup.node)) {
        return false;
      }
    }
    return ready >= placement.next().quorum();
  }

  private void serveOrHandOver() {
    BackupProgress successor = votingOn(placement.successor());
    if (successor != null && successor.isLive()) {
      replica.close(shard);
      if (Math.min(log.applied(), successor.acknowledged()) == log.index()) {
        handTo = successor.node;
      }
    } else if (!replica.isOpen(shard, epoch)) {
      replica.open(shard, epoch);
    }
  }

  private boolean refreshReport() {
    assert handTo == Member.NONE || !replica.isOpen(shard, epoch) : "two primaries could serve";
    List<Long> caughtUp = new ArrayList<>();
    List<Long> behind = new ArrayList<>();
    if (hasSettledIn() && placement.isToCatchUp(placement.primary())) {
      caughtUp.add(placement.primary());
    }
    atRest =
        phase == Phase.SERVING && !placement.isChanging() && placement.successor() == Member.NONE;
    for (BackupProgress backup : backups) {
      if (placement.isToCatchUp(backup.node)) {
        if (backup.confirmCaughtUp(epochIndex, placement.revision())) {
          caughtUp.add(backup.node);
        }
      } else if (backup.isBehind() && placement.stateOf(backup.node) != null) {
        behind.add(backup.node);
      }
    }
    boolean accepts = nextSet == NextSet.ACCEPTED;
    ShardReport before = report;
    report =
        caughtUp.isEmpty() && behind.isEmpty() && !accepts && handTo == Member.NONE
            ? ShardReport.NOTHING
            : new ShardReport(shard, placement.revision(), caughtUp, behind, accepts, handTo);
    return !report.equals(before);
  }

  private @Nullable BackupProgress votingOn(long node) {
    for (BackupProgress backup : voting) {
      if (backup.node == node) {
        return backup;
      }
    }
    return null;
  }

  private BackupProgress[] backupsIn(VotingSet set) {
    return Stream.of(backups).filter(backup -> set.has(backup.node)).toArray(BackupProgress[]::new);
  }
}
