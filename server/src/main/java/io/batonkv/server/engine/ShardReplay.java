package io.batonkv.server.engine;

import io.batonkv.server.log.LogRecord;
import io.batonkv.server.log.RecordQueue;
import io.batonkv.server.log.ShardNote;
import java.util.function.ObjLongConsumer;

/**
 * Takes one shard's records from the files, and passes on those that are to be applied. It holds
 * back the tail until a later record commits it or cuts it. What is left at the end goes to the
 * {@link WritePipeline}, to wait there for the shard's primary.
 *
 * <p>Each record comes with its key's hash, or with zero if it is a note.
 */
public final class ShardReplay {
  private final ShardLog log;
  private final RecordQueue tail = new RecordQueue();
  private final ObjLongConsumer<LogRecord> apply;

  public ShardReplay(ShardLog log, ObjLongConsumer<LogRecord> apply) {
    this.log = log;
    this.apply =
        (record, keyHash) -> {
          if (record.isOrdered()) {
            log.setApplied(record.index());
          }
          apply.accept(record, keyHash);
        };
  }

  /** Takes a record of a snapshot, which must not be applied before its entries are. */
  public void hold(LogRecord record, long keyHash) {
    if (record.isOrdered()) {
      log.append(record);
      tail.add(record, keyHash);
    } else if (record instanceof ShardNote note) {
      log.take(note);
    }
  }

  /** Takes a record of the log. */
  public void take(LogRecord record, long keyHash) {
    applyIfAlone();
    if (record.isOrdered() && log.fence() > 0) {
      hold(record, keyHash);
      return;
    } else if (record.isOrdered()) {
      log.append(record);
    } else if (record instanceof ShardNote note) {
      switch (note.kind()) {
        case COMMIT -> tail.drainUpTo(note.index(), apply);
        case CUT -> tail.cutAfter(note.index());
        case MERGE, POSITION -> applyTail();
        default -> {}
      }
      log.take(note);
    }
    apply.accept(record, keyHash);
  }

  /** Applies the tail whether or not it was committed. */
  public void applyTail() {
    tail.drainUpTo(Long.MAX_VALUE, apply);
  }

  /** Returns the tail, once there are no more records. */
  public RecordQueue finish() {
    applyIfAlone();
    return tail;
  }

  private void applyIfAlone() {
    if (log.fence() == 0 && tail.bytes() > 0) {
      applyTail();
    }
  }
}
