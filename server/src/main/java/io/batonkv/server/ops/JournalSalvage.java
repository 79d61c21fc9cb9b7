package io.batonkv.server.ops;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Limits;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.engine.ShardReplay;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.log.DamagedFileException;
import io.batonkv.server.log.Disk;
import io.batonkv.server.log.FileId;
import io.batonkv.server.log.Frame;
import io.batonkv.server.log.FrameReader;
import io.batonkv.server.log.KeyChange;
import io.batonkv.server.log.LogFormat;
import io.batonkv.server.log.LogPosition;
import io.batonkv.server.log.LogRecord;
import io.batonkv.server.log.RecordView;
import io.batonkv.server.log.TransactionRecord;
import io.batonkv.server.ops.Flaw.Harm;
import io.batonkv.server.persist.SnapshotFormat;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.NavigableSet;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Replays one journal as a start does, but goes on past whatever does not verify, and notes it. */
final class JournalSalvage {
  /** Enough of a record to hold its key. */
  private static final int KEY_PREFIX_BYTES =
      Frame.HEADER_BYTES + KeyChange.bytesFor(Limits.MAX_KEY_BYTES, 0);

  private final Disk disk;
  private final Inventory inventory;
  private final FileId journal;
  private final WorkerState worker;
  private final Consumer<Flaw> flaws;
  private final KeyChange change = new KeyChange();
  private final RecordView view = new RecordView();
  private final ShardReplay[] replays = new ShardReplay[Shards.COUNT];
  private final Item entry = new Item();

  /** A position that the log is known to have reached. */
  private long durable;

  /** The log's end, unless a record turns up after it. */
  private @Nullable UnverifiedTail tail;

  /** Where a file stops verifying, short of the record that would have closed it. */
  private record UnverifiedTail(Path file, long position, long bytes, List<byte[]> keys) {
    Flaw as(Harm harm) {
      long offset = LogPosition.offset(position);
      return new Flaw(
          harm,
          bytes == 0
              ? String.format(Locale.ROOT, "%s: all from offset %d on is missing", file, offset)
              : String.format(
                  Locale.ROOT,
                  "%s: the last %d bytes, from offset %d, do not verify",
                  file,
                  bytes,
                  offset),
          keys);
    }
  }

  JournalSalvage(
      Disk disk, Inventory inventory, int journal, WorkerState worker, Consumer<Flaw> flaws) {
    this.disk = disk;
    this.inventory = inventory;
    this.journal = new FileId(inventory.id(), journal, 0);
    this.worker = worker;
    this.flaws = flaws;
    durable = inventory.durable().getOrDefault(journal, 0L);
    Arrays.setAll(
        replays, shard -> new ShardReplay(worker.log(shard), (record, hash) -> apply(record)));
  }

  void run() throws IOException {
    NavigableSet<Integer> snapshots =
        inventory.numbers(journal.journal(), SnapshotFormat.EXTENSION);
    NavigableSet<Integer> segments = inventory.numbers(journal.journal(), LogFormat.EXTENSION);
    if (snapshots.isEmpty() && segments.isEmpty()) {
      flaws.accept(
          new Flaw(
              Harm.LOSS, disk.path("journal-" + journal.journal() + ".*") + " are all missing"));
      return;
    }
    int first = snapshots.isEmpty() ? segments.first() : snapshots.last();
    if (snapshots.isEmpty()) {
      flaws.accept(missing(first, first, SnapshotFormat.EXTENSION));
    } else {
      readSnapshot(journal.withNumber(first));
    }

    int next = first;
    boolean continued = true;
    for (int number : segments.tailSet(first, true)) {
      if (number > next) {
        confirmLoss();
        flaws.accept(missing(next, number - 1, LogFormat.EXTENSION));
      }
      continued = readSegment(journal.withNumber(number), continued);
      next = number + 1;
    }
    // A write may have been acknowledged long before the log says that it is committed.
    Stream.of(replays).forEach(ShardReplay::applyTail);
    if (continued || LogPosition.segment(durable) >= next) {
      flaws.accept(
          missing(next, Math.max(next, LogPosition.segment(durable)), LogFormat.EXTENSION));
    }
    if (tail != null && durable > tail.position) {
      confirmLoss();
    } else if (tail != null && tail.bytes > 0) {
      flaws.accept(tail.as(Harm.TORN));
    }
  }

  private void readSnapshot(FileId id) throws IOException {
    Path path = disk.path(id.name(SnapshotFormat.EXTENSION));
    Disk.File file = new ReadableParts(disk.open(id.name(SnapshotFormat.EXTENSION)));
    try (FrameReader in = new FrameReader(path, file, id, SnapshotFormat.HEADERS, bytes -> {})) {
      noteHeader(in);
      boolean ended = false;
      for (long from = in.end(); in.skipToNext(); from = in.end()) {
        noteGap(in, file, from, SnapshotFormat.MIN_ENTRY_BYTES, this::keyOfEntry);
        ended = applySnapshotRecord(in.buffer(), in.bodyAt(), in.bodyBytes());
      }
      if (!ended) {
        flaws.accept(tailOf(in, file, id, this::keyOfEntry).as(Harm.LOSS));
      } else {
        noteExcess(in);
      }
    }
  }

  /**
   * Returns whether the log goes on in the next segment.
   *
   * @param entered the segment before it says that the log goes on in this one
   */
  private boolean readSegment(FileId id, boolean entered) throws IOException {
    Path path = disk.path(id.name(LogFormat.EXTENSION));
    Disk.File file = new ReadableParts(disk.open(id.name(LogFormat.EXTENSION)));
    try (FrameReader in = new FrameReader(path, file, id, LogFormat.HEADERS, bytes -> {})) {
      noteHeader(in);
      boolean continued = false;
      for (long from = in.end(); in.skipToNext(); from = in.end()) {
        confirmLoss();
        noteGap(in, file, from, KeyChange.bytesFor(1, 0), this::keyOfChange);
        continued = applyLogRecord(in.buffer(), in.bodyAt(), in.bodyBytes());
      }
      if (continued) {
        if (in.endsInDebris()) {
          noteExcess(in);
        }
      } else if (entered && in.size() < FileId.END) {
        flaws.accept(tailOf(in, file, id, this::keyOfChange).as(Harm.LOSS));
      } else if (entered || in.end() > FileId.END || in.endsInDebris()) {
        confirmLoss();
        tail = tailOf(in, file, id, this::keyOfChange);
      }
      return continued;
    }
  }

  /** Returns whether it is the snapshot's last. */
  private boolean applySnapshotRecord(ByteBuffer buffer, int at, int bytes) {

    LogRecord unapplied = SnapshotFormat.viewTail(buffer, at, bytes, view);
    TransactionRecord open = SnapshotFormat.readOpen(buffer, at, bytes, view);
    if (SnapshotFormat.viewEntry(buffer, at, bytes, entry)) {
      write(entry.keyHash(), KeyChange.Kind.PUT, entry);
    } else if (open != null) {
      worker.learn(open);
    } else if (buffer.get(at) == SnapshotFormat.SHARD && bytes == SnapshotFormat.SHARD_BYTES) {
      int shard = Short.toUnsignedInt(buffer.getShort(at + SnapshotFormat.SHORT));
      if (shard < Shards.COUNT) {
        worker
            .log(shard)
            .startAt(
                buffer.getLong(at + SnapshotFormat.FIRST),
                buffer.getLong(at + SnapshotFormat.SECOND));
      }

    } else if (unapplied != null) {
      replays[unapplied.shard()].hold(unapplied, 0);

    } else if (buffer.get(at) == SnapshotFormat.END && bytes == SnapshotFormat.END_BYTES) {
      durable = Math.max(durable, buffer.getLong(at + SnapshotFormat.THIRD));
      return true;
    }
    return false;
  }

  /** Returns whether it is the segment's last. */
  private boolean applyLogRecord(ByteBuffer buffer, int at, int bytes) {
    LogRecord record = view.of(buffer, at, bytes);
    if (record != null) {
      replays[record.shard()].take(record, 0);

    } else if (buffer.get(at) == LogFormat.SYNCED && bytes == LogFormat.SYNCED_BYTES) {
      durable = Math.max(durable, buffer.getLong(at + 1));
    }
    return buffer.get(at) == LogFormat.CONTINUED;
  }

  private void apply(LogRecord record) {
    record.forEachWrite(this::write);
    if (record instanceof TransactionRecord step) {
      worker.learn(step.toKeep());
    }
  }

  /** A snapshot may hold a newer entry than the last of the key's changes that still verifies. */
  private void write(long keyHash, KeyChange.Kind kind, Item item) {
    if (kind != KeyChange.Kind.PUT
        || !worker.table().find(keyHash, item)
        || worker.table().version() <= item.version()) {
      worker.apply(keyHash, kind, item);
    }
  }

  /** The log is known to go on past its {@link #tail}. */
  private void confirmLoss() {
    if (tail != null) {
      flaws.accept(tail.as(Harm.LOSS));
      tail = null;
    }
  }

  private void noteHeader(FrameReader in) {
    DamagedFileException damage = in.headerDamage();
    if (damage != null) {
      flaws.accept(new Flaw(Harm.NONE, damage.getMessage() + "; a header holds no keys"));
    }
  }

  private void noteExcess(FrameReader in) {
    if (in.end() < in.size()) {
      flaws.accept(
          new Flaw(
              Harm.NONE,
              in.path()
                  + ": "
                  + (in.size() - in.end())
                  + " bytes follow its last record, at offset "
                  + in.end()));
    }
  }

  /** Notes what lies between {@code from} and the reader's frame. */
  private void noteGap(
      FrameReader in, Disk.File file, long from, int minBodyWithKey, KeyReader keys)
      throws IOException {
    long bytes = in.start() - from;
    if (bytes == 0) {
      return;
    }
    String problem = in.path() + ": " + bytes + " bytes at offset " + from + " do not verify";
    flaws.accept(
        bytes < Frame.HEADER_BYTES + minBodyWithKey
            ? new Flaw(Harm.NONE, problem + "; they are too few to hold a key")
            : new Flaw(Harm.LOSS, problem, keysIn(file, from, in.start(), keys)));
  }

  private static UnverifiedTail tailOf(FrameReader in, Disk.File file, FileId id, KeyReader keys)
      throws IOException {
    long end = Math.min(in.end(), in.size());
    long bytes = in.endsInDebris() ? in.size() - end : 0;
    return new UnverifiedTail(
        in.path(), LogPosition.of(id.number(), end), bytes, keysIn(file, end, end + bytes, keys));
  }

  /** Follows the records' lengths through damaged bytes, for as long as they look like records. */
  private static List<byte[]> keysIn(Disk.File file, long from, long to, KeyReader reader)
      throws IOException {
    List<byte[]> keys = new ArrayList<>();
    ByteBuffer prefix = ByteBuffer.allocate(KEY_PREFIX_BYTES).order(LITTLE_ENDIAN);
    for (long at = from; to - at > Frame.HEADER_BYTES; ) {
      file.read(prefix.clear(), at);
      long rest = to - at - Frame.HEADER_BYTES;
      long length = prefix.getInt(0) > 0 ? Math.min(prefix.getInt(0), rest) : rest;
      Item item =
          reader.keyOf(prefix, (int) Math.min(length, KEY_PREFIX_BYTES - Frame.HEADER_BYTES));
      if (item == null) {
        break;
      }
      byte[] key = new byte[item.keyLength()];
      prefix.get(item.keyOffset(), key);
      keys.add(key);
      at += Frame.HEADER_BYTES + length;
    }
    return keys;
  }

  private @Nullable Item keyOfEntry(ByteBuffer frame, int bodyBytes) {
    return SnapshotFormat.viewEntry(frame, Frame.HEADER_BYTES, bodyBytes, entry) ? entry : null;
  }

  private @Nullable Item keyOfChange(ByteBuffer frame, int bodyBytes) {
    return change.wrap(frame, Frame.HEADER_BYTES, bodyBytes) ? change.item() : null;
  }

  private Flaw missing(int first, int last, String extension) {
    Path file = disk.path(journal.withNumber(first).name(extension));
    return new Flaw(
        Harm.LOSS,
        first == last
            ? file + " is missing"
            : file + " is missing, and all up to " + journal.withNumber(last).name(extension));
  }

  /** Finds the key in the first bytes of a frame that does not verify. */
  private interface KeyReader {
    @Nullable Item keyOf(ByteBuffer frame, int bodyBytes);
  }
}
