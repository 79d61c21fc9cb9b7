package io.batonkv.server.replication;

import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.engine.Replica;
import io.batonkv.server.log.LogArchive;
import io.batonkv.server.log.LogRecord;
import io.batonkv.server.log.LogScan;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/**
 * Sends the backups of one link what they have missed, from the log on disk. One scan serves all of
 * their shards, and begins where the one that is furthest behind needs it to.
 */
final class LogCatchUp {
  /**
   * The worker itself reads a rest of this size, which it has only just written. A busy log would
   * otherwise always have moved on by the time that a scan came back.
   */
  private static final long LAST_STRETCH_BYTES = 256 << 10;

  private final Replica replica;
  private final ReplicationStream stream;
  private final LogArchive archive;
  private final BitSet wanted = new BitSet(Shards.COUNT);

  // The scan that is under way.
  private final BitSet scanned = new BitSet(Shards.COUNT);
  private @Nullable LogScan scan;
  private long from;

  LogCatchUp(Replica replica, ReplicationStream stream, LogArchive archive) {
    this.replica = replica;
    this.stream = stream;
    this.archive = archive;
  }

  void add(int shard) {
    wanted.set(shard);
  }

  /** Once in each pass of the loop. Returns whether it did anything. */
  boolean poll() {
    if (scan == null && !wanted.isEmpty() && stream.hasRoomForCopies()) {
      begin();
    }
    LogScan done = scan;
    if (done == null || done.state() == LogScan.State.PENDING) {
      return false;
    }
    scan = null;
    done.records().forEach((record, shard) -> offer((int) shard, record));
    for (int shard = scanned.nextSetBit(0); shard >= 0; shard = scanned.nextSetBit(shard + 1)) {
      BackupProgress backup = coveredByScan(shard);
      if (backup != null) {
        backup.onScanned(
            done.position(),
            done.state() == LogScan.State.FAILED || done.position() == replica.logEnd());
      }
    }
    stream.sendCommits();
    return true;
  }

  private void begin() {
    from = Long.MAX_VALUE;
    for (int shard = wanted.nextSetBit(0); shard >= 0; shard = wanted.nextSetBit(shard + 1)) {
      BackupProgress backup = catchingUp(shard);
      if (backup == null) {
        wanted.clear(shard);
      } else {
        backup.logPosition = Math.max(backup.logPosition, archive.start());
        from = Math.min(from, backup.logPosition);
      }
    }
    if (wanted.isEmpty()) {
      return;
    }
    scanned.clear();
    scanned.or(wanted);
    scan = new LogScan(from, replica.logEnd(), scanned);
    if (replica.logEnd() - from <= LAST_STRETCH_BYTES) {
      archive.run(scan);
    } else {
      archive.submit(scan);
    }
  }

  private void offer(int shard, LogRecord record) {
    BackupProgress backup = coveredByScan(shard);
    if (backup != null) {
      backup.onRead(record);
    }
  }

  private @Nullable BackupProgress coveredByScan(int shard) {
    BackupProgress backup = catchingUp(shard);
    return backup != null && backup.logPosition >= from ? backup : null;
  }

  private @Nullable BackupProgress catchingUp(int shard) {
    BackupProgress backup = stream.backups[shard];
    return backup != null && backup.phase() == BackupProgress.Phase.CATCHING_UP ? backup : null;
  }
}
