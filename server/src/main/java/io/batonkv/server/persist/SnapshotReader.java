package io.batonkv.server.persist;

import static io.batonkv.server.persist.SnapshotFormat.END;
import static io.batonkv.server.persist.SnapshotFormat.END_BYTES;
import static io.batonkv.server.persist.SnapshotFormat.FIRST;
import static io.batonkv.server.persist.SnapshotFormat.RESULT;
import static io.batonkv.server.persist.SnapshotFormat.RESULT_BYTES;
import static io.batonkv.server.persist.SnapshotFormat.SECOND;
import static io.batonkv.server.persist.SnapshotFormat.SHARD;
import static io.batonkv.server.persist.SnapshotFormat.SHARD_BYTES;
import static io.batonkv.server.persist.SnapshotFormat.SHORT;
import static io.batonkv.server.persist.SnapshotFormat.STATUS;
import static io.batonkv.server.persist.SnapshotFormat.THIRD;

import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.protocol.wire.Status;
import io.batonkv.server.engine.ShardLog;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.log.DamagedFileException;
import io.batonkv.server.log.Disk;
import io.batonkv.server.log.FileId;
import io.batonkv.server.log.FrameReader;
import io.batonkv.server.log.HistoryRecord;
import io.batonkv.server.log.LogPosition;
import io.batonkv.server.log.LogRecord;
import io.batonkv.server.log.RecordView;
import io.batonkv.server.log.ShardNote;
import io.batonkv.server.log.TransactionRecord;
import java.io.IOException;
import java.net.ProtocolException;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** Reads a snapshot, changing nothing. No record is handed on before it has verified. */
public final class SnapshotReader {
  /** Takes the records. */
  public interface Visitor {
    /** The contents that a shard belongs to, or null if this snapshot cannot have that shard. */
    @Nullable WorkerState ownerOf(int shard);

    /** The item is valid during the call. */
    void onEntry(long keyHash, Item entry);

    /** Takes the next record of a shard's tail. */
    void onTail(LogRecord record);
  }

  /** What the last record says, and the size of the file. */
  public record Summary(long lastVersion, long forgotten, long logPosition, long bytes) {}

  private final FrameReader in;
  private final Visitor visitor;
  private final Item item = new Item();
  private final RecordView view = new RecordView();

  private SnapshotReader(FrameReader in, Visitor visitor) {
    this.in = in;
    this.visitor = visitor;
  }

  public static Summary read(Disk disk, FileId id, Visitor visitor, LongConsumer progress)
      throws IOException {
    try (FrameReader in =
        new FrameReader(disk, id, SnapshotFormat.EXTENSION, SnapshotFormat.HEADERS, progress)) {
      in.verifyHeader();
      return new SnapshotReader(in, visitor).read(id);
    }
  }

  private Summary read(FileId id) throws IOException {
    while (in.next()) {
      byte kind = in.buffer().get(in.bodyAt());
      int bytes = in.bodyBytes();
      if (SnapshotFormat.viewEntry(in.buffer(), in.bodyAt(), bytes, item)) {
        long keyHash = item.keyHash();
        ownerOf(Shards.of(keyHash));
        visitor.onEntry(keyHash, item);
      } else if (kind == SHARD && bytes == SHARD_BYTES) {
        readShard();

      } else if (kind == RESULT && bytes == RESULT_BYTES) {
        readResult();
      } else if (kind == END && bytes == END_BYTES) {
        return readEnd(id);
      } else if (kind == SnapshotFormat.OPEN) {
        readOpen();
      } else if (kind == SnapshotFormat.HISTORY) {
        readHistory();
      } else {
        readTail();
      }
    }
    throw new DamagedFileException(
        in.path(),
        in.end(),
        in.end() == in.size()
            ? "the file ends before its last record"
            : "the record fails its checksum");
  }

  private void readShard() throws IOException {
    ShardLog log = ownerOf(shortField()).log(shortField());
    if (hasTail(log) || !ShardLog.canStartAt(field(SECOND))) {
      throw malformed();
    }
    log.startAt(field(FIRST), field(SECOND));
  }

  private void readTail() throws IOException {
    LogRecord record = SnapshotFormat.viewTail(in.buffer(), in.bodyAt(), in.bodyBytes(), view);
    if (record == null || !continuesTail(ownerOf(record.shard()).log(record.shard()), record)) {
      throw malformed();
    }
    visitor.onTail(record);
  }

  /** Any other note would move the shard's position, and leave behind the records that are held. */
  private static boolean continuesTail(ShardLog log, LogRecord record) {
    boolean opensTail =
        record instanceof ShardNote note
            && (note.kind() == ShardNote.Kind.FENCE || note.kind() == ShardNote.Kind.MERGE);
    return opensTail ? !hasTail(log) : record.isOrdered() && log.accepts(record);
  }

  private static boolean hasTail(ShardLog log) {
    return log.index() != log.applied();
  }

  private void readOpen() throws IOException {
    TransactionRecord record =
        SnapshotFormat.readOpen(in.buffer(), in.bodyAt(), in.bodyBytes(), view);
    if (record == null) {
      throw malformed();
    }
    WorkerState owner = ownerOf(record.shard());
    synchronized (owner) {
      owner.learn(record);
    }
  }

  private void readHistory() throws IOException {
    if (!(view.of(in.buffer(), in.bodyAt() + 1, in.bodyBytes() - 1)
        instanceof HistoryRecord piece)) {
      throw malformed();
    }
    WorkerState owner = ownerOf(piece.shard());
    synchronized (owner) {
      owner.history().take(piece.shard(), piece);
    }
  }

  private void readResult() throws IOException {
    Status status;
    try {
      status = Status.of(in.buffer().get(in.bodyAt() + STATUS));
    } catch (ProtocolException e) {
      throw malformed();
    }
    WorkerState owner = ownerOf(shortField());
    // The readers of other journals may have shards of the same worker.
    synchronized (owner) {
      owner.results().restore(field(FIRST), field(SECOND), shortField(), status, field(THIRD));
    }
  }

  private Summary readEnd(FileId id) throws IOException {
    if (field(THIRD) < LogPosition.startOf(id.number())) {
      throw malformed();
    }
    if (in.end() < in.size()) {
      throw new DamagedFileException(in.path(), in.end(), "bytes follow the last record");
    }
    return new Summary(field(FIRST), field(SECOND), field(THIRD), in.size());
  }

  private WorkerState ownerOf(int shard) throws IOException {
    WorkerState owner = shard < Shards.COUNT ? visitor.ownerOf(shard) : null;
    if (owner == null) {
      throw in.damaged("the record is of shard " + shard + ", which this journal does not hold");
    }
    return owner;
  }

  private int shortField() {
    return Short.toUnsignedInt(in.buffer().getShort(in.bodyAt() + SHORT));
  }

  private long field(int offset) {
    return in.buffer().getLong(in.bodyAt() + offset);
  }

  private DamagedFileException malformed() {
    return in.damaged("the record is malformed");
  }
}
