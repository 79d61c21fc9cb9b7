package io.batonkv.server.replication;

import static java.util.Objects.requireNonNull;

import io.batonkv.server.log.Change;
import io.batonkv.server.log.LogRecord;
import io.batonkv.server.log.ShardNote;
import java.net.ProtocolException;
import java.nio.ByteBuffer;

/**
 * What a primary knows of one backup of a shard: how far its log goes, and what to send it next.
 */
final class BackupProgress {
  /** A backup moves only to a later phase, or back to the first. */
  enum Phase {
    UNKNOWN,
    PROBED,
    /** Its position is known, and the primary's backlog does not continue from there. */
    DIVERGED,
    WIPING,
    /** It is empty, and waits for a {@link ShardTransfer}. */
    WIPED,
    /** It gets the table's entries, and among them the changes that are committed. */
    COPYING,
    /** It gets each change as it is logged. */
    STREAMING
  }

  private enum Sync {
    NOT_ASKED,
    ASKED,
    DONE
  }

  private static final long NO_TOKEN = -1;

  final long node;
  final int shard;
  final ReplicationStream stream;
  private final ReplicationBacklog backlog;
  private Phase phase = Phase.UNKNOWN;
  private long token = NO_TOKEN;

  // The position of the backup's log, once all that was sent has arrived.
  private long epoch;
  private long index;

  /** Where in the backlog the next change for it is. */
  private long cursor;

  private long acknowledged;
  private Sync sync = Sync.NOT_ASKED;
  private int idleTicks;

  /** The backup has refused this link, so the next probe waits for a tick. */
  private boolean backingOff;

  BackupProgress(long node, int shard, ReplicationStream stream, ReplicationBacklog backlog) {
    this.node = node;
    this.shard = shard;
    this.stream = stream;
    this.backlog = backlog;
    stream.backups[shard] = this;
  }

  Phase phase() {
    return phase;
  }

  /** The index up to which it is known to have the primary's log. */
  long acknowledged() {
    return acknowledged;
  }

  /** The index of the last change that it was sent. */
  long sent() {
    return index;
  }

  boolean hasCursor() {
    return phase == Phase.COPYING || phase == Phase.STREAMING;
  }

  long unsentBytes() {
    return hasCursor() ? backlog.end() - cursor : 0;
  }

  /** Whether all that it had when it was asked to {@link #sync} is on its disk. */
  boolean isSynced() {
    return sync == Sync.DONE;
  }

  /** Whether it said that its log goes further than one that ends at this position. */
  boolean isAheadOf(long ownEpoch, long ownIndex) {
    return phase == Phase.DIVERGED
        && epoch > 0
        && (epoch != ownEpoch ? epoch > ownEpoch : index > ownIndex);
  }

  /** Whether it has owed an answer for too long. */
  boolean isStuck() {
    return idleTicks > ReplicationSettings.TIMEOUT_TICKS;
  }

  boolean hasToken(long token) {
    return token == this.token;
  }

  void tick() {
    boolean owes = phase != Phase.STREAMING || acknowledged < backlog.lastIndex();
    idleTicks = owes ? idleTicks + 1 : 0;
    backingOff = false;
  }

  /** Forgets what was under way. The next step is a probe. */
  void startOver() {
    phase = Phase.UNKNOWN;
    token = NO_TOKEN;
    acknowledged = 0;
    sync = Sync.NOT_ASKED;
  }

  void leave() {
    startOver();
    stream.backups[shard] = null;
  }

  void probe(long shardEpoch, long mapVersion) {
    if (!backingOff && stream.channel() != null) {
      phase = Phase.PROBED;
      token = stream.newToken();
      send(ReplicationMessage.PROBE, shardEpoch, mapVersion);
    }
  }

  void wipe() {
    assert phase == Phase.DIVERGED : phase;
    phase = Phase.WIPING;
    send(ReplicationMessage.WIPE, 0, 0);
  }

  void sync() {
    if (sync == Sync.NOT_ASKED) {
      sync = Sync.ASKED;
      send(ReplicationMessage.SYNC, 0, 0);
    }
  }

  void trim(long upTo) {
    if (hasCursor()) {
      send(ReplicationMessage.TRIM, upTo, 0);
    }
  }

  /** Sends the changes up to an index: all of them, or only while the link has room. */
  void sendChanges(long upTo, boolean all) {
    while (index < upTo && (all || stream.isWritable())) {
      Change change = backlog.at(cursor);
      assert change.index() == index + 1 : "a gap in the stream";
      epoch = change.epoch();
      index = change.index();
      send(ReplicationMessage.CHANGE, change);
      cursor = backlog.after(cursor);
    }
  }

  /** The table has the changes up to this index, which the backlog holds. */
  void beginCopy(long applied, ShardNote note) {
    assert phase == Phase.WIPED : phase;
    phase = Phase.COPYING;
    moveTo(backlog.epochOf(applied), applied);
    send(ReplicationMessage.NOTE, note.position(shard, ShardNote.INCOMPLETE, applied, 0, 0));
  }

  void endCopy(long lastVersion, long forgotten, ShardNote note) {
    assert phase == Phase.COPYING : phase;
    phase = Phase.STREAMING;
    idleTicks = 0;
    send(ReplicationMessage.NOTE, note.position(shard, epoch, index, lastVersion, forgotten));
  }

  void send(ReplicationMessage message, LogRecord record) {
    message.send(requireNonNull(stream.channel()), shard, token, record);
  }

  void onMessage(ReplicationMessage message, ByteBuffer body, int at) throws ProtocolException {
    switch (message) {
      case POSITION -> onPosition(body.getLong(at), body.getLong(at + Long.BYTES));
      case APPLIED -> {
        if (hasCursor() && body.getLong(at) > acknowledged && body.getLong(at) <= index) {
          acknowledged = body.getLong(at);
          idleTicks = 0;
        }
      }
      case SYNCED -> sync = sync == Sync.ASKED ? Sync.DONE : sync;
      case REFUSED -> {
        startOver();
        backingOff = true;
      }
      default -> throw new ProtocolException("a backup's " + message);
    }
  }

  private void onPosition(long itsEpoch, long itsIndex) {
    if (phase != Phase.PROBED && phase != Phase.WIPING) {
      return;
    }
    epoch = itsEpoch;
    index = itsIndex;
    if (backlog.continues(itsEpoch, itsIndex)) {
      phase = Phase.STREAMING;
      moveTo(itsEpoch, itsIndex);
      acknowledged = itsIndex;
    } else {
      phase = phase == Phase.WIPING ? Phase.WIPED : Phase.DIVERGED;
    }
  }

  private void moveTo(long newEpoch, long newIndex) {
    epoch = newEpoch;
    index = newIndex;
    cursor = backlog.offsetAfter(newIndex);
  }

  private void send(ReplicationMessage message, long first, long second) {
    message.send(requireNonNull(stream.channel()), shard, token, first, second);
  }
}
