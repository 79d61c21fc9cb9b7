package io.batonkv.server.log;

import io.batonkv.protocol.wire.Item;
import java.nio.ByteBuffer;

/**
 * What a worker appends to its log: a {@link KeyChange}, a {@link TransactionRecord}, a {@link
 * HistoryRecord} or a {@link ShardNote}, as a view of its bytes.
 */
public abstract sealed class LogRecord
    permits KeyChange, TransactionRecord, HistoryRecord, ShardNote {
  /** Sees what a record does to one key. */
  public interface WriteVisitor {
    /** The item is valid during the call. */
    void onWrite(long keyHash, KeyChange.Kind kind, Item item);
  }

  static final ByteBuffer EMPTY = ByteBuffer.allocate(0);

  ByteBuffer buffer = EMPTY;
  int at;
  int bytes;

  /** Looks at bytes from a file or a peer. Returns false if they are no such record. */
  public abstract boolean wrap(ByteBuffer buffer, int at, int bytes);

  /** Whether it has a place in its shard's order, which {@link #epoch} and {@link #index} give. */
  public abstract boolean isOrdered();

  public abstract long epoch();

  public abstract long index();

  /** For a change, this hashes the key. */
  public abstract int shard();

  /** Visits the changes that applying it makes to the table, if any. */
  public void forEachWrite(WriteVisitor visitor) {}

  /** Lets go of the buffer, which may be large. */
  public void release() {
    buffer = EMPTY;
  }

  public int bytes() {
    return bytes;
  }

  public void copyTo(ByteBuffer to, int offset) {
    to.put(offset, buffer, at, bytes);
  }

  /** Returns another view of its kind, which then shows the same bytes. */
  public LogRecord showIn(LogRecord view) {
    view.wrap(buffer, at, bytes);
    return view;
  }

  /** Copies it, and returns another view of its kind, which then shows the copy. */
  public LogRecord copyTo(ByteBuffer to, int offset, LogRecord view) {
    copyTo(to, offset);
    view.wrap(to, offset, bytes);
    return view;
  }
}
