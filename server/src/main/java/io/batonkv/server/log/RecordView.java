package io.batonkv.server.log;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Looks at bytes that may be a {@link LogRecord} of any class. Reusable. */
public final class RecordView {
  private final KeyChange change = new KeyChange();
  private final TransactionRecord transaction = new TransactionRecord();
  private final ShardNote note = new ShardNote();
  private final HistoryRecord history = new HistoryRecord();

  /** Returns the record, which is valid until the next call, or null if the bytes are none. */
  public @Nullable LogRecord of(ByteBuffer buffer, int at, int bytes) {
    if (change.wrap(buffer, at, bytes)) {
      return change;
    }
    if (transaction.wrap(buffer, at, bytes)) {
      return transaction;
    }
    if (history.wrap(buffer, at, bytes)) {
      return history;
    }
    return note.wrap(buffer, at, bytes) ? note : null;
  }

  /** Lets go of a record's buffer, which may be large. */
  public void release() {
    change.release();
    transaction.release();
    history.release();
  }
}
