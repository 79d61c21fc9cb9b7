package io.batonkv.server.engine;

import io.batonkv.protocol.wire.Shards;
import io.batonkv.protocol.wire.Status;
import io.batonkv.server.log.KeyChange;
import io.batonkv.server.log.LogRecord;
import io.batonkv.server.log.RecordQueue;
import io.batonkv.server.log.ShardNote;
import io.batonkv.server.table.Table;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.ObjLongConsumer;
import org.jspecify.annotations.Nullable;

/** All of one worker's state that outlives a restart. One thread at a time may use it. */
public final class WorkerState implements AutoCloseable {
  private final Table table;
  private final RetryTable results = new RetryTable(RetryTable.WRITERS_PER_GENERATION);
  private final ShardLog[] logs = new ShardLog[Shards.COUNT];

  /** What a start has found of each shard's tail, until the pipeline takes it. */
  private final @Nullable RecordQueue[] recoveredTails = new RecordQueue[Shards.COUNT];

  private final AtomicLong lastVersion = new AtomicLong();

  public WorkerState(Table table) {
    this.table = table;
    Arrays.setAll(logs, shard -> new ShardLog());
  }

  /** The index of the worker, of so many, that owns a shard. */
  public static int ownerOf(int shard, int workers) {
    return shard % workers;
  }

  public Table table() {
    return table;
  }

  public RetryTable results() {
    return results;
  }

  public ShardLog log(int shard) {
    return logs[shard];
  }

  /** See {@link ShardLog#epoch}. */
  public long epoch(int shard) {
    return logs[shard].epoch();
  }

  /** See {@link ShardLog#index}. */
  public long index(int shard) {
    return logs[shard].index();
  }

  public void setRecoveredTail(int shard, @Nullable RecordQueue tail) {
    recoveredTails[shard] = tail;
  }

  /** Visits the records that a start has found and not applied, each with its key's hash. */
  public void forEachRecovered(int shard, ObjLongConsumer<LogRecord> action) {
    RecordQueue tail = recoveredTails[shard];
    if (tail != null) {
      tail.forEach(action);
    }
  }

  /** Takes in all that a change from a file or a primary says, apart from its entry. */
  public void learn(int shard, KeyChange change) {
    issueVersionsAbove(change.item().version());
    if (change.writer() != 0) {
      results.restore(change.writer(), change.sequence(), shard, Status.OK, change.result());
    }
  }

  public void learn(ShardNote note) {
    if (note.kind() == ShardNote.Kind.RESULT) {
      results.restore(note.writer(), note.sequence(), note.shard(), Status.OK, note.result());
      return;
    }
    issueVersionsAbove(note.lastVersion());
    results.forgetUpTo(note.forgotten());
    if (note.kind() == ShardNote.Kind.MERGE || note.epoch() == ShardNote.INCOMPLETE) {
      results.retract(note.shard());
    }
  }

  /** No entry has, or had, a higher one. Any thread may ask. */
  public long lastVersion() {
    return lastVersion.getOpaque();
  }

  public void issueVersionsAbove(long version) {
    lastVersion.setOpaque(Math.max(lastVersion.getPlain(), version));
  }

  public void apply(long keyHash, KeyChange change) {
    if (change.isDelete()) {
      table.remove(keyHash, change.item());
    } else {
      table.put(keyHash, change.item());
    }
  }

  @Override
  public void close() {
    table.close();
  }

  long nextVersion() {
    long version = lastVersion.getPlain() + 1;
    lastVersion.setOpaque(version);
    return version;
  }
}
