package io.batonkv.server.persist;

import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Limits;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.engine.RetryTable;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.log.FileHeader;
import io.batonkv.server.log.FileId;
import io.batonkv.server.log.Frame;
import io.batonkv.server.log.LogRecord;
import io.batonkv.server.log.RecordView;
import io.batonkv.server.log.TransactionRecord;
import io.batonkv.server.table.Table;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Snapshot format 3: a {@link FileId}, then frames whose first byte is one of these kinds.
 *
 * <pre>
 *  SHARD   | 1 | shard (2) | epoch | index |
 *  RESULT  | 2 | shard (2) | writer | sequence | number | status (1) |
 *  ENTRY   | 3 | key length (2) | version | expiry | key | value
 *  END     | 4 | 0 (2) | last version | forgotten sequence | log position |
 *  TAIL    | 5 | a record of the log |
 *  OPEN    | 6 | an intent or a decision, as a record of the log |
 *  HISTORY | 7 | a piece of what is kept for watches, as a record of the log |
 * </pre>
 *
 * <p>Snapshot N stands for the log before segment N, and the SHARD and TAIL records say where that
 * ends: with the last record that was applied, and those behind it. The other records are each from
 * some moment after it, up to the position in the last one. So a snapshot is of use only with its
 * log replayed over it at least that far. A shard's TAIL records begin with its fence, and its
 * merge if one is under way. The OPEN and HISTORY records are as of that position too. Format 2 has
 * none of these.
 */
public final class SnapshotFormat {
  public static final String EXTENSION = "snapshot";

  public static final FileHeader HEADER = new FileHeader("BATONSNP", 3);

  /** Those that can be read. */
  public static final List<FileHeader> HEADERS = List.of(HEADER, new FileHeader("BATONSNP", 2));

  public static final byte SHARD = 1;
  static final byte RESULT = 2;
  static final byte ENTRY = 3;
  public static final byte END = 4;
  static final byte TAIL = 5;
  static final byte OPEN = 6;
  static final byte HISTORY = 7;

  // Every kind has a short and then longs at these offsets.
  public static final int SHORT = 1;
  public static final int FIRST = 3;
  public static final int SECOND = 11;
  public static final int THIRD = 19;
  static final int STATUS = 27;

  public static final int SHARD_BYTES = 19;
  static final int RESULT_BYTES = 28;
  static final int ENTRY_KEY = 19;
  public static final int END_BYTES = 27;

  public static final int MIN_ENTRY_BYTES = ENTRY_KEY + 1;

  private SnapshotFormat() {}

  /** Points the item at a record, or returns false if that is no entry. */
  public static boolean viewEntry(ByteBuffer buffer, int at, int bytes, Item item) {
    if (bytes < MIN_ENTRY_BYTES || buffer.get(at) != ENTRY) {
      return false;
    }
    int keyLength = Short.toUnsignedInt(buffer.getShort(at + SHORT));
    int valueLength = bytes - ENTRY_KEY - keyLength;
    if (!Limits.isEntry(keyLength, valueLength)) {
      return false;
    }
    item.key(buffer, at + ENTRY_KEY, keyLength)
        .value(buffer, at + ENTRY_KEY + keyLength, valueLength)
        .stamp(buffer.getLong(at + FIRST), buffer.getLong(at + SECOND));
    return true;
  }

  /** The log's record in a TAIL record, or null if the bytes are no such record. */
  public static @Nullable LogRecord viewTail(
      ByteBuffer buffer, int at, int bytes, RecordView view) {
    return buffer.get(at) == TAIL ? view.of(buffer, at + 1, bytes - 1) : null;
  }

  /** A copy of the log's record in an OPEN record, or null if the bytes are no such record. */
  public static @Nullable TransactionRecord readOpen(
      ByteBuffer buffer, int at, int bytes, RecordView view) {
    return buffer.get(at) == OPEN
            && view.of(buffer, at + 1, bytes - 1) instanceof TransactionRecord record
        ? record.copy()
        : null;
  }

  /** The part of {@link #bytesFor} that stays when every entry is deleted. Any thread may ask. */
  public static long bytesBesideEntries(RetryTable results) {
    return FileId.END
        + (Frame.HEADER_BYTES + SHARD_BYTES) * (long) Shards.COUNT
        + (Frame.HEADER_BYTES + RESULT_BYTES) * (long) results.size()
        + (Frame.HEADER_BYTES + END_BYTES);
  }

  /** No less than a snapshot of the contents would take now, apart from the tails. */
  public static long bytesFor(WorkerState contents) {
    Table table = contents.table();
    return bytesBesideEntries(contents.results())
        + (Frame.HEADER_BYTES + ENTRY_KEY) * table.size()
        + table.bytes()
        + contents.transactions().bytes()
        + contents.history().savedBytes();
  }

  /** The part of {@link #bytesFor} that is for shards of which a snapshot would have no record. */
  static long bytesOfUnusedShards(WorkerState contents) {
    int unused = 0;
    for (int shard = 0; shard < Shards.COUNT; shard++) {
      unused += contents.epoch(shard) == 0 ? 1 : 0;
    }
    return (long) unused * (Frame.HEADER_BYTES + SHARD_BYTES);
  }
}
