package io.batonkv.server.engine;

import io.batonkv.protocol.wire.Shards;
import io.batonkv.protocol.wire.Status;
import io.batonkv.server.log.Change;
import io.batonkv.server.log.LogRecord;
import io.batonkv.server.log.ShardNote;
import io.batonkv.server.table.Table;
import java.util.concurrent.atomic.AtomicLong;

/** All of one worker's state that outlives a restart. One thread at a time may use it. */
public final class WorkerState implements AutoCloseable {
  private final Table table;
  private final RetryTable results = new RetryTable(RetryTable.WRITERS_PER_GENERATION);
  private final long[] epochs = new long[Shards.COUNT];
  private final long[] indexes = new long[Shards.COUNT];
  private final AtomicLong lastVersion = new AtomicLong();

  public WorkerState(Table table) {
    this.table = table;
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

  /** Of the shard's last change that was appended to the log, or {@link ShardNote#INCOMPLETE}. */
  public long epoch(int shard) {
    return epochs[shard];
  }

  /** Counts the shard's changes, from one. */
  public long index(int shard) {
    return indexes[shard];
  }

  public void setLast(int shard, long epoch, long index) {
    epochs[shard] = epoch;
    indexes[shard] = index;
  }

  /** Whether a change may follow the shard's last. Only part of a shard takes them out of order. */
  public boolean isNext(int shard, Change change) {
    return change.isOrdered()
        ? change.index() == indexes[shard] + 1 && change.epoch() >= Math.max(1, epochs[shard])
        : epochs[shard] == ShardNote.INCOMPLETE;
  }

  /** Moves the shard's position past a record. */
  public void advance(int shard, LogRecord record) {
    if (record instanceof Change change && change.isOrdered()) {
      boolean whole = epochs[shard] != ShardNote.INCOMPLETE;
      setLast(shard, whole ? change.epoch() : ShardNote.INCOMPLETE, change.index());
    } else if (record instanceof ShardNote note && note.isPosition()) {
      setLast(shard, note.epoch(), note.index());
    }
  }

  /** Takes in all that a change from a file or a primary says, apart from its entry. */
  public void learn(int shard, Change change) {
    issueVersionsAbove(change.item().version());
    if (change.writer() != 0) {
      results.restore(change.writer(), change.sequence(), shard, Status.OK, change.result());
    }
  }

  public void learn(ShardNote note) {
    if (!note.isPosition()) {
      results.restore(note.writer(), note.sequence(), note.shard(), Status.OK, note.result());
      return;
    }
    issueVersionsAbove(note.lastVersion());
    results.forgetUpTo(note.forgotten());
    if (note.epoch() == ShardNote.INCOMPLETE) {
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

  public void apply(long keyHash, Change change) {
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
