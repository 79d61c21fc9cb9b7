package io.batonkv.server.replication;

import io.batonkv.server.engine.ShardLog;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.log.HistoryRecord;
import io.batonkv.server.log.LogRecord;
import io.batonkv.server.log.ShardNote;
import io.batonkv.server.probe.Probe;

/**
 * What a primary knows of one backup of a shard: how far its log goes, and what to send it next.
 */
final class BackupProgress {
  enum Phase {
    UNKNOWN,
    /** It has been asked for its position, after a fence or after a cut. */
    PROBED,
    /** Its position is known. It is sent nothing until the primary has been promoted. */
    HEARD,
    /** It gets each record as that is logged, or from the tail once the link has room. */
    STREAMING,
    /**
     * It lacks records that have left the primary's memory, and gets them by {@link LogCatchUp}.
     */
    CATCHING_UP,
    /** The primary's log does not continue its own, so it waits for a {@link ShardTransfer}. */
    DIVERGED,
    /** It gets the table's entries, and among them each change as that is applied. */
    MERGING
  }

  private static final long NONE = -1;

  final long node;
  final int shard;
  final ReplicationStream stream;

  /** While it catches up: the log has none of the records that it lacks before this position. */
  long logPosition;

  private final ReplicationContext context;
  private final PrimaryRole role;
  private final ShardLog log;

  private Phase phase = Phase.UNKNOWN;
  private CopyPosition heard = CopyPosition.EMPTY;
  private long token = NONE;

  /** What the link had sent at the last probe. An acknowledgement up to there is out of date. */
  private long probedAtBytes = Long.MAX_VALUE;

  // Indexes up to which it has been sent the primary's log, and has logged it.
  private long sent;
  private long acknowledged;

  /** The token of the last request for a sync, while the answer to that is of use. */
  private long syncToken = NONE;

  private boolean synced;

  /** How many ticks it has so far taken to acknowledge the index that was the last at a tick. */
  private int lagTicks;

  private long indexAtTick;

  /** The backup has refused this link, so the next probe waits for a tick. */
  private boolean backingOff;

  BackupProgress(
      ReplicationContext context, PrimaryRole role, long node, ReplicationStream stream) {
    this.context = context;
    this.role = role;
    this.node = node;
    this.stream = stream;
    shard = role.shard;
    log = context.replica().log(shard);
    stream.backups[shard] = this;
  }

  Phase phase() {
    return phase;
  }

  /** What it last said in answer to a probe or a cut. */
  CopyPosition heard() {
    return heard;
  }

  long acknowledged() {
    return acknowledged;
  }

  /** How many records it lacks. Zero until it has said where it stands. */
  long behind() {
    return switch (phase) {
      case UNKNOWN, PROBED, HEARD -> 0;
      case STREAMING, CATCHING_UP, DIVERGED, MERGING -> log.index() - acknowledged;
    };
  }

  /** The index up to which it may apply what it has been sent. */
  long committed() {
    return isFollowing() ? Math.min(sent, log.applied()) : 0;
  }

  boolean votes() {
    return role.countsVoteOf(node);
  }

  /** Whether it has been sent all that is committed, and keeps answering. */
  boolean isLive() {
    return phase == Phase.STREAMING && sent >= log.applied() && !isBehind();
  }

  /** Whether it is live, and a wait for it is likely to be short. */
  boolean isPrompt() {
    return isLive() && lagTicks <= 1;
  }

  boolean isBehind() {
    return lagTicks > ReplicationSettings.TIMEOUT_TICKS
        || phase == Phase.DIVERGED
        || phase == Phase.MERGING;
  }

  /**
   * Whether it has caught up, past this index, and has that on its disk whatever {@code --fsync}
   * says: another copy may be deleted on the strength of it. Asks for the sync if need be.
   */
  boolean confirmCaughtUp(long index, long revision) {
    if (!isLive() || sent < index) {
      forgetConfirmation();
    } else if (syncToken == NONE) {
      syncToken = stream.newToken();
      stream.send(ReplicationMessage.SYNC, shard, syncToken, revision, 0);
    }
    return synced;
  }

  /** Lets the next {@link #confirmCaughtUp} rely on no earlier one. */
  void forgetConfirmation() {
    syncToken = NONE;
    synced = false;
  }

  void tick() {
    backingOff = false;
    if (phase == Phase.HEARD || (phase == Phase.STREAMING && acknowledged >= indexAtTick)) {
      lagTicks = 0;
      indexAtTick = log.index();
    } else if (lagTicks <= ReplicationSettings.TIMEOUT_TICKS) {
      lagTicks++;
    }
  }

  /** Forgets what was under way. The next step is a probe. */
  void startOver() {
    enter(Phase.UNKNOWN);
    token = NONE;
    probedAtBytes = Long.MAX_VALUE;
    acknowledged = 0;
    forgetConfirmation();
  }

  void leave() {
    startOver();
    stream.backups[shard] = null;
  }

  /** Sends whatever has become possible. */
  void advance(boolean promoted, long mapVersion) {
    if (phase == Phase.UNKNOWN && !backingOff && stream.isConnected()) {
      phase = Phase.PROBED;
      token = stream.newToken();
      probedAtBytes = stream.sentBytes();
      stream.send(ReplicationMessage.PROBE, shard, token, role.epoch, mapVersion);
    } else if (phase == Phase.HEARD && promoted) {
      matchLogs();
    }
    if (phase == Phase.STREAMING && sent < log.applied()) {
      catchUp();
    } else if (phase == Phase.STREAMING && sent < log.index()) {
      sendTail();
    }
  }

  /** Sends an ordered record if it is the next, and the link has room. */
  void onLogged(LogRecord record) {
    if (phase == Phase.STREAMING && record.index() == sent + 1 && stream.hasRoom()) {
      sendNext(record);
    }
  }

  void onApplied(LogRecord record) {
    if (isFollowing()) {
      stream.onCommitted(shard);
    } else if (phase == Phase.MERGING && stream.isSwamped()) {
      startOver();
    } else if (phase == Phase.MERGING
        && !(record instanceof ShardNote || record instanceof HistoryRecord)) {
      Probe.CHANGE_DURING_MERGE.hit();
      stream.sendUnordered(shard, record);
    }
  }

  /** Takes an ordered record from the log on disk, which also has those that were cut. */
  void onRead(LogRecord record) {
    if (!log.has(record.epoch(), record.index())) {
      return;
    } else if (record.index() == sent + 1) {
      Probe.RECORD_READ_FROM_LOG.hit();
      sendNext(record);
    } else if (record.index() > sent && sent < log.applied()) {
      diverge();
    }
  }

  /** It has been offered the log up to a position, and {@code exhausted} says that is all. */
  void onScanned(long position, boolean exhausted) {
    logPosition = Math.max(logPosition, position);
    stream.onCommitted(shard);
    if (sent >= log.applied()) {
      enter(Phase.STREAMING);
      sendTail();
    } else if (exhausted) {
      diverge();
    }
  }

  void beginMerge(ShardNote note) {
    assert phase == Phase.DIVERGED : phase;
    enter(Phase.MERGING);
    stream.sendRecord(shard, note.merge(shard), 0);
    context
        .replica()
        .contents()
        .transactions()
        .forEach(shard, open -> stream.sendRecord(shard, open, 0));
  }

  /** It has been sent all that the table has. */
  void endMerge(ShardNote note) {
    assert phase == Phase.MERGING : phase;
    WorkerState contents = context.replica().contents();
    beginStreaming(log.applied());
    note.position(
        shard, log.epochAt(sent), sent, contents.lastVersion(), contents.results().forgotten());
    stream.sendRecord(shard, note, sent);
  }

  /** The backup has logged the record with this index, which ended so many bytes into the link. */
  void onAcknowledged(long index, long bytes) {
    if (bytes > probedAtBytes) {
      acknowledged = index;
      role.onAcknowledged();
    }
  }

  void onPosition(long itsToken, CopyPosition position) {
    if (itsToken == token && phase == Phase.PROBED) {
      heard = position;
      enter(Phase.HEARD);
    } else if (itsToken == syncToken && isFollowing() && position.isPrefixOf(log)) {
      synced = true;
      context.markDirty().accept(shard);
    }
  }

  void onRefused(long itsToken) {
    if (itsToken == token) {
      startOver();
      backingOff = true;
    }
  }

  private boolean isFollowing() {
    return phase == Phase.STREAMING || phase == Phase.CATCHING_UP;
  }

  /** Goes on from the backup's last record, or first has it cut those that this log lacks. */
  private void matchLogs() {
    if (heard.isPrefixOf(log)) {
      beginStreaming(heard.index());
      acknowledged = heard.index();
      stream.onCommitted(shard);
      return;
    }
    long last = log.lastUpTo(heard.epoch());
    if (heard.applied() == CopyPosition.PARTIAL) {
      Probe.PARTIAL_COPY_FOUND.hit();
      diverge();
    } else if (heard.applied() >= heard.index()
        || last == ShardLog.UNKNOWN
        || (log.epochAt(last) == heard.epoch() && last >= heard.index())) {
      diverge();
    } else {
      phase = Phase.PROBED;
      stream.send(ReplicationMessage.CUT, shard, token, log.epochAt(last), last);
    }
  }

  private void beginStreaming(long index) {
    enter(Phase.STREAMING);
    sent = index;
    forgetConfirmation();
    lagTicks = 0;
  }

  private void catchUp() {
    LogCatchUp catchUp = stream.catchUp;
    // For a copy that has nothing, the table is shorter than the log.
    if (catchUp == null || sent == 0 || sent < log.base()) {
      diverge();
    } else {
      enter(Phase.CATCHING_UP);
      logPosition = context.logIndex().before(shard, sent + 1);
      catchUp.add(shard);
    }
  }

  private void diverge() {
    enter(Phase.DIVERGED);
    stream.transfer.resume();
  }

  private void sendTail() {
    context.replica().forEachInTail(shard, (record, keyHash) -> onLogged(record));
  }

  private void sendNext(LogRecord record) {
    sent = record.index();
    stream.sendRecord(shard, record, sent);
  }

  private void enter(Phase next) {
    phase = next;
    context.markDirty().accept(shard);
  }
}
