package io.batonkv.server.log;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.util.Objects.requireNonNull;

import java.nio.ByteBuffer;
import java.util.function.ObjLongConsumer;

/**
 * Copies of records, in the order in which they were added. Each has a tag, a number that means
 * something to the queue's owner.
 *
 * <pre>
 *  | length (4) | tag (8) | record | ...
 * </pre>
 */
public final class RecordQueue {
  private static final int HEADER_BYTES = Integer.BYTES + Long.BYTES;

  private final RecordView view = new RecordView();

  /** Its position is the end of the last record. */
  private ByteBuffer buffer = LogRecord.EMPTY;

  public int bytes() {
    return buffer.position();
  }

  public void add(LogRecord record, long tag) {
    int end = bytes() + HEADER_BYTES + record.bytes();
    if (end > buffer.capacity()) {
      buffer =
          ByteBuffer.allocate(end + bytes()).order(LITTLE_ENDIAN).put(buffer.slice(0, bytes()));
    }
    record.copyTo(buffer, buffer.putInt(record.bytes()).putLong(tag).position());
    buffer.position(end);
  }

  /** Each record's bytes stay where they are until the queue is next changed. */
  public void forEach(ObjLongConsumer<LogRecord> action) {
    visitUpTo(Long.MAX_VALUE, action);
  }

  /** Removes the first records, up to an index, and hands each to the action. */
  public void drainUpTo(long index, ObjLongConsumer<LogRecord> action) {
    int end = visitUpTo(index, action);
    if (end > 0) {
      buffer.flip().position(end).compact();
    }
  }

  /** Removes the first record that has a higher index, and all that follow it. */
  public void cutAfter(long index) {
    buffer.position(visitUpTo(index, (record, tag) -> {}));
  }

  /** Returns the offset of the first record that it has not visited. */
  private int visitUpTo(long index, ObjLongConsumer<LogRecord> action) {
    int at = 0;
    for (; at < bytes(); at += HEADER_BYTES + buffer.getInt(at)) {
      LogRecord record = requireNonNull(view.of(buffer, at + HEADER_BYTES, buffer.getInt(at)));
      if (record.index() > index) {
        break;
      }
      action.accept(record, buffer.getLong(at + Integer.BYTES));
    }
    return at;
  }
}
