package io.batonkv.server.engine;

import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.protocol.wire.Status;
import io.batonkv.server.history.ChangeHistory;
import io.batonkv.server.log.KeyChange;
import io.batonkv.server.log.LogRecord;
import io.batonkv.server.log.RecordQueue;
import io.batonkv.server.log.ShardNote;
import io.batonkv.server.log.TransactionRecord;
import io.batonkv.server.table.Table;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.ObjLongConsumer;
import org.jspecify.annotations.Nullable;

/** All of one worker's state that outlives a restart. One thread at a time may use it. */
public final class WorkerState implements AutoCloseable {
  private final Table table;
  private final RetryTable results = new RetryTable(RetryTable.WRITERS_PER_GENERATION);
  private final OpenTransactions transactions = new OpenTransactions();
  private final ChangeHistory history = new ChangeHistory();
  private final LogRecord.WriteVisitor toTable = this::apply;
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

  public ChangeHistory history() {
    return history;
  }

  public OpenTransactions transactions() {
    return transactions;
  }

  /** What it all counts for in the {@link Capacity}. */
  long charge() {
    return Capacity.charge(table)
        + transactions.charge()
        + (table.keepsOrder() ? OrderedIndex.charge(table.size(), table.keyBytes()) : 0);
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

  /** The same, apart from its writes. A PREPARE is kept, so it must be no one else's view. */
  public void learn(TransactionRecord record) {
    issueVersionsAbove(Math.max(record.version(), record.transaction()));
    if (record.writer() != 0) {
      results.restore(
          record.writer(), record.sequence(), record.shard(), Status.OK, record.version());
    }
    transactions.apply(record);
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
      transactions.clear(note.shard());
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
    apply(keyHash, change.kind(), change.item());
  }

  void applyWrites(TransactionRecord record) {
    record.forEachWrite(toTable);
  }

  /** Every change to an entry comes through here. */
  public void apply(long keyHash, KeyChange.Kind kind, Item item) {
    switch (kind) {
      case PUT -> table.put(keyHash, item);
      case DELETE -> table.remove(keyHash, item);
      case TOUCH -> table.touch(keyHash, item);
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
