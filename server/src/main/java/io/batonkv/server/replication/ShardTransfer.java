package io.batonkv.server.replication;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.protocol.region.ShardLayout;
import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Status;
import io.batonkv.server.engine.Capacity;
import io.batonkv.server.engine.RetryTable;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.history.HistoryImage;
import io.batonkv.server.log.HistoryRecord;
import io.batonkv.server.log.KeyChange;
import io.batonkv.server.log.ShardNote;
import io.batonkv.server.table.Table;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Copies whole shards to the backups of one link, a shard at a time and range by range, for a
 * {@link ShardMerge} to take. Each entry is as the table has it when it is sent, and each change
 * follows as it is applied, so the last word on any key is the newest.
 */
final class ShardTransfer {
  private static final int STEP_BYTES = 32 << 10;

  /** What a look that sends nothing counts as. */
  private static final int IDLE_BYTES = 16;

  private static final int KEYS_PER_RANGE = 64;

  /** The pause after a step while clients write, as a multiple of the step's own work. */
  private static final int PAUSE_FACTOR = 3;

  private final ReplicationContext context;
  private final ReplicationStream stream;
  private final Loop loop;
  private final WorkerState contents;
  private final Table table;
  private final Timer timer = new Timer(this::step);
  private final RangeKeys keys = new RangeKeys();
  private final ShardNote note = ShardNote.blank();
  private final KeyChange change = new KeyChange();
  private boolean blocked;
  private long versionAtStep;

  // The shard that is being sent.
  private @Nullable BackupProgress backup;
  private RetryTable.@Nullable Cursor results;
  private @Nullable HistoryImage history;
  private long rangeWidth;
  private long rangeEnd;

  ShardTransfer(ReplicationContext context, ReplicationStream stream) {
    this.context = context;
    this.stream = stream;
    loop = context.loop();
    contents = context.replica().contents();
    table = contents.table();
  }

  /** Looks for backups that have diverged. */
  void resume() {
    blocked = false;
    if (!timer.isScheduled()) {
      loop.schedule(timer, loop.nowNs() + 1);
    }
  }

  void resumeIfBlocked() {
    if (blocked) {
      resume();
    }
  }

  private void step() {
    long startNs = loop.nowNs();
    long startBytes = stream.sentBytes();
    for (long idle = 0; stream.sentBytes() - startBytes + idle < STEP_BYTES; idle += IDLE_BYTES) {
      if (!stream.hasRoomForCopies()) {
        blocked = true;
        break;
      } else if (backup != null && backup.phase() == BackupProgress.Phase.MERGING) {
        sendMore(backup);
      } else if (!beginNext()) {
        return;
      }
    }
    long bytes = stream.sentBytes() - startBytes;
    if (bytes > 0 || !blocked) {
      boolean busy = contents.lastVersion() != versionAtStep;
      versionAtStep = contents.lastVersion();
      long nowNs = loop.nowNs();
      long paceNs = SECONDS.toNanos(bytes) / context.settings().copyBytesPerSecond();
      loop.schedule(
          timer,
          1 + Math.max(startNs + paceNs, nowNs + (busy ? PAUSE_FACTOR * (nowNs - startNs) : 0)));
    }
  }

  /** Returns false if no backup waits that can be served now. */
  private boolean beginNext() {
    backup = null;
    history = null;
    for (BackupProgress each : stream.backups) {
      // Commits may be waiting for a copy that votes.
      if (each != null
          && each.phase() == BackupProgress.Phase.DIVERGED
          && (each.votes() || (backup == null && fits(each)))) {
        backup = each;
      }
    }
    if (backup == null) {
      return false;
    }
    long entries = Math.max(table.size(backup.shard), backup.heard().entries());
    rangeWidth = Math.max(1, ShardLayout.POSITIONS / (1 + entries / KEYS_PER_RANGE));
    rangeEnd = 0;
    keys.clear();
    results = null;
    stream.spendRoom(likelyGrowth(backup));
    backup.beginMerge(note);
    return true;
  }

  private boolean fits(BackupProgress target) {
    return stream.hasRoomForShard(likelyGrowth(target));
  }

  private long likelyGrowth(BackupProgress target) {
    long entries = Math.max(0, table.size(target.shard) - Math.max(0, target.heard().entries()));
    return entries * (Capacity.charge(table) / Math.max(1, table.size()));
  }

  private void sendMore(BackupProgress target) {
    if (!keys.isEmpty()) {
      sendEntry(target.shard, keys.take());
    } else if (rangeEnd < ShardLayout.POSITIONS) {
      long from = rangeEnd;
      rangeEnd = Math.min(ShardLayout.POSITIONS, from + rangeWidth);
      keys.gather(table, target.shard, from, rangeEnd);
      stream.send(ReplicationMessage.RANGE, target.shard, 0, rangeEnd, 0);
    } else if (results == null) {
      results = contents.results().cursor();
    } else if (!results.step(this::sendResult)) {
      sendHistory(target);
    }
  }

  /** Sends the next piece of what watches need, and ends the merge after the last. */
  private void sendHistory(BackupProgress target) {
    if (history == null) {
      history = new HistoryImage(contents.history());
      history.catchUp(target.shard);
    }
    if (!sendPiece(history, target.shard)) {
      // What was applied meanwhile goes at once, so that the history ends at the merge's position.
      history.catchUp(target.shard);
      while (sendPiece(history, target.shard)) {}
      // A send that found no memory has ended the link.
      if (target.phase() == BackupProgress.Phase.MERGING) {
        target.endMerge(note);
      }
    }
  }

  private boolean sendPiece(HistoryImage image, int shard) {
    HistoryRecord piece = image.poll();
    if (piece != null) {
      stream.sendRecord(shard, piece, 0);
    }
    return piece != null;
  }

  private void sendEntry(int shard, Item key) {
    if (!table.find(key.keyHash(), key)) {
      return;
    }
    int bytes = KeyChange.bytesFor(key.keyLength(), table.valueLength());
    ByteBuffer buffer = loop.buffers().take(bytes);
    key.stamp(table.version(), table.expiresAtMs());
    table.copyValue(buffer, change.encode(buffer, 0, KeyChange.Kind.PUT, key).unordered().bytes());
    change.wrap(buffer, 0, bytes);
    stream.sendRecord(shard, change, 0);
    change.release();
    loop.buffers().release(buffer);
  }

  /**
   * Sends the results of successful writes only. A refusal is not logged, so no backup knows of
   * one.
   */
  private void sendResult(long writer, long sequence, int shard, Status status, long number) {
    if (shard == requireNonNull(backup).shard && status == Status.OK) {
      stream.sendRecord(shard, note.result(shard, writer, sequence, number), 0);
    }
  }
}
