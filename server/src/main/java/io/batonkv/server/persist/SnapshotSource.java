package io.batonkv.server.persist;

import static io.batonkv.server.persist.SnapshotFormat.END;
import static io.batonkv.server.persist.SnapshotFormat.END_BYTES;
import static io.batonkv.server.persist.SnapshotFormat.ENTRY;
import static io.batonkv.server.persist.SnapshotFormat.ENTRY_KEY;
import static io.batonkv.server.persist.SnapshotFormat.RESULT;
import static io.batonkv.server.persist.SnapshotFormat.RESULT_BYTES;
import static io.batonkv.server.persist.SnapshotFormat.SHARD;
import static io.batonkv.server.persist.SnapshotFormat.SHARD_BYTES;
import static io.batonkv.server.persist.SnapshotFormat.STATUS;
import static io.batonkv.server.persist.SnapshotFormat.THIRD;

import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.engine.RetryTable;
import io.batonkv.server.engine.ShardLog;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.history.HistoryImage;
import io.batonkv.server.log.HistoryRecord;
import io.batonkv.server.log.LogRecord;
import io.batonkv.server.log.ShardNote;
import io.batonkv.server.probe.Probe;
import io.batonkv.server.table.Table;
import io.batonkv.server.table.TableWalk;
import java.util.function.ObjLongConsumer;

/** Turns a worker's contents into records, in steps between which they may change. */
public final class SnapshotSource {
  /**
   * What a step that copies nothing counts as, so that empty parts of a table also use a budget.
   */
  private static final int IDLE_STEP_BYTES = 1024;

  /** Whoever holds the records that are logged and not applied. */
  public interface Tails {
    void forEach(int shard, ObjLongConsumer<LogRecord> action);
  }

  private final WorkerState contents;
  private final Table table;
  private final RetryTable.Cursor results;
  private final long forgotten;
  private final TableWalk walk;
  private final HistoryImage history;

  /**
   * Writes the shards' records now. The contents' last changes must be those before the segment.
   */
  public SnapshotSource(WorkerState contents, Tails tails, SnapshotChunk first) {
    this.contents = contents;
    table = contents.table();
    results = contents.results().cursor();
    forgotten = contents.results().forgotten();
    walk = table.walk();
    history = HistoryImage.ofAllShards(contents.history());
    ShardNote note = ShardNote.blank();
    for (int shard = 0; shard < Shards.COUNT; shard++) {
      ShardLog log = contents.log(shard);
      if (log.epoch() != 0) {
        first.add(SHARD, shard, log.epochAt(log.applied()), log.applied(), SHARD_BYTES);
      }
      contents.transactions().forEach(shard, record -> first.add(SnapshotFormat.OPEN, record));
      if (log.fence() != 0) {
        first.add(SnapshotFormat.TAIL, note.fence(shard, log.fence()));
      }
      if (log.isPartial()) {
        first.add(SnapshotFormat.TAIL, note.merge(shard));
      }
      tails.forEach(
          shard,
          (record, keyHash) -> {
            Probe.TAIL_IN_SNAPSHOT.hit();
            first.add(SnapshotFormat.TAIL, record);
          });
    }
  }

  /**
   * Adds about so many bytes, or until the chunk is full. Returns false when it has added all but
   * the {@link #end}.
   */
  public boolean copy(SnapshotChunk chunk, long bytes) {
    long idle = 0;
    for (long start = chunk.size(); chunk.size() - start + idle < bytes && !chunk.isFull(); ) {
      // These go first, since the image holds on to blocks that the history itself may have
      // dropped.
      HistoryRecord piece = history.poll();
      if (piece != null) {
        chunk.add(SnapshotFormat.HISTORY, piece);
        continue;
      }
      TableWalk.Step step = walk.next();
      if (step == TableWalk.Step.ENTRY) {
        addEntry(chunk);
      } else if (step == TableWalk.Step.PAUSE) {
        idle += IDLE_STEP_BYTES;
      } else if (!addResult(chunk)) {
        return false;
      }
    }
    return true;
  }

  /** The log position is one past every change that the records may show. */
  public void end(SnapshotChunk chunk, long logPosition) {
    int at = chunk.add(END, 0, contents.lastVersion(), forgotten, END_BYTES);
    chunk.buffer().putLong(at + THIRD, logPosition);
  }

  private void addEntry(SnapshotChunk chunk) {
    int keyLength = walk.key().keyLength();
    int bytes = ENTRY_KEY + keyLength + table.valueLength();
    int key = chunk.add(ENTRY, keyLength, table.version(), table.expiresAtMs(), bytes) + ENTRY_KEY;
    walk.key().copyKey(chunk.buffer(), key);
    table.copyValue(chunk.buffer(), key + keyLength);
  }

  private boolean addResult(SnapshotChunk chunk) {
    return results.step(
        (writer, sequence, shard, status, number) -> {
          int at = chunk.add(RESULT, shard, writer, sequence, RESULT_BYTES);
          chunk.buffer().putLong(at + THIRD, number).put(at + STATUS, status.code());
        });
  }
}
