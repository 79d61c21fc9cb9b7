package io.batonkv.server.persist;

import static java.util.Objects.requireNonNull;

import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.engine.ShardReplay;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.log.DamagedFileException;
import io.batonkv.server.log.Disk;
import io.batonkv.server.log.FileId;
import io.batonkv.server.log.KeyChange;
import io.batonkv.server.log.LogFormat;
import io.batonkv.server.log.LogReader;
import io.batonkv.server.log.LogRecord;
import io.batonkv.server.log.LogTail;
import io.batonkv.server.log.ShardNote;
import io.batonkv.server.log.TransactionRecord;
import java.io.IOException;
import java.nio.file.NoSuchFileException;
import java.util.List;
import java.util.Set;
import java.util.function.IntPredicate;
import java.util.function.LongConsumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * Reads one journal into memory, on a thread of the starting node. Nothing on the disk changes
 * before {@link #repair}.
 */
public final class JournalReplay {
  private final Disk disk;
  private final List<JournalFile> files;
  private final FileId snapshot;
  private final int lastSegment;
  private long lastVersion;
  private long forgotten;
  private long snapshotBytes;
  private @Nullable LogTail tail;

  /** Finds the journal's latest snapshot, and checks that no file is missing after it. */
  public JournalReplay(Disk disk, List<JournalFile> all, long directory, int journal)
      throws IOException {
    this.disk = disk;
    files = all.stream().filter(file -> file.journal() == journal).toList();
    int number = numbers(SnapshotFormat.EXTENSION).max().orElse(0);
    snapshot = new FileId(directory, journal, number);
    if (number == 0) {
      int first = numbers(LogFormat.EXTENSION).min().orElse(1);
      throw missing(snapshot.withNumber(first).name(SnapshotFormat.EXTENSION));
    }
    lastSegment = Math.max(number, numbers(LogFormat.EXTENSION).max().orElse(0));
    Set<Integer> segments = numbers(LogFormat.EXTENSION).boxed().collect(Collectors.toSet());
    for (int segment = number; segment <= lastSegment; segment++) {
      if (!segments.contains(segment)) {
        throw missing(snapshot.withNumber(segment).name(LogFormat.EXTENSION));
      }
    }
  }

  /** How much {@link #read} has to read. */
  public long bytesToRead() throws IOException {
    long bytes = 0;
    for (JournalFile file : files) {
      if (isCurrent(file)) {
        try (Disk.File opened = disk.open(file.name())) {
          bytes += opened.size();
        }
      }
    }
    return bytes;
  }

  /**
   * Reads the snapshot, and then the log.
   *
   * @param holds whether a shard is this journal's
   * @param tables by worker. The readers of other journals may be feeding them too.
   * @param durable a position that the log is known to have reached
   * @param sameBoot the system has lost no write since the log was last opened
   */
  void read(
      IntPredicate holds,
      List<TableLoader> tables,
      long durable,
      boolean sameBoot,
      LongConsumer progress)
      throws IOException {
    Loader loader = new Loader(holds, tables);
    try {
      SnapshotReader.Summary summary = SnapshotReader.read(disk, snapshot, loader, progress);
      lastVersion = summary.lastVersion();
      forgotten = summary.forgotten();
      snapshotBytes = summary.bytes();
      long reached = Math.max(durable, summary.logPosition());
      tail = readLog(new LogReader(disk, reached, sameBoot, progress), loader);
      loader.finish();
    } finally {
      loader.feeds.forEach(TableLoader.Feed::abandon);
    }
  }

  /** Gives contents the journal's bounds, which hold for all of its shards together. */
  public void passBoundsTo(WorkerState contents) {
    contents.issueVersionsAbove(lastVersion);
    contents.results().forgetUpTo(forgotten);
  }

  /** Makes what was read durable, and deletes the rest. It may be stopped and run again. */
  public void repair() throws IOException {
    // The last node may have died between naming the snapshot and syncing that name.
    disk.syncNames();
    for (JournalFile file : files) {
      if (!isCurrent(file)) {
        disk.delete(file.name());
      }
    }
    requireNonNull(tail).repair(disk);
  }

  /** The journal as repaired, given the contents that took all of it. */
  public RecoveredJournal with(WorkerState contents) {
    LogTail found = requireNonNull(tail);
    return new RecoveredJournal(contents, snapshot, found.end(), snapshotBytes + found.bytes());
  }

  private LogTail readLog(LogReader reader, Loader loader) throws IOException {
    try {
      return reader.read(snapshot, lastSegment, loader);
    } catch (NoSuchFileException e) {
      throw missing(snapshot.withNumber(lastSegment + 1).name(LogFormat.EXTENSION));
    }
  }

  private boolean isCurrent(JournalFile file) {
    return file.number() >= snapshot.number()
        && Set.of(SnapshotFormat.EXTENSION, LogFormat.EXTENSION).contains(file.extension());
  }

  private IntStream numbers(String extension) {
    return files.stream()
        .filter(file -> file.extension().equals(extension))
        .mapToInt(JournalFile::number);
  }

  private IOException missing(String name) {
    return new DamagedFileException(disk.path(name));
  }

  /**
   * Does all but the table's work on the reader's thread. A shard's position is only this reader's,
   * but a worker's retry records are shared with the others, under the lock of its contents.
   */
  private static final class Loader implements SnapshotReader.Visitor, LogReader.Visitor {
    private final List<TableLoader.Feed> feeds;
    private final @Nullable WorkerState[] ownerByShard = new WorkerState[Shards.COUNT];
    private final TableLoader.Feed[] feedByShard = new TableLoader.Feed[Shards.COUNT];

    private final ShardReplay[] replays = new ShardReplay[Shards.COUNT];

    Loader(IntPredicate holds, List<TableLoader> tables) {
      feeds = tables.stream().map(table -> table.new Feed()).toList();
      for (int shard = 0; shard < Shards.COUNT; shard++) {
        int worker = WorkerState.ownerOf(shard, tables.size());
        ownerByShard[shard] = holds.test(shard) ? tables.get(worker).contents() : null;
        feedByShard[shard] = feeds.get(worker);
        replays[shard] = new ShardReplay(tables.get(worker).contents().log(shard), this::apply);
      }
    }

    @Override
    public @Nullable WorkerState ownerOf(int shard) {
      return ownerByShard[shard];
    }

    @Override
    public void onEntry(long keyHash, Item entry) {
      feedByShard[Shards.of(keyHash)].add(keyHash, KeyChange.Kind.PUT, entry);
    }

    @Override
    public @Nullable String onRecord(LogRecord record) {
      long keyHash = hashOf(record);
      int shard = shardOf(record, keyHash);
      WorkerState owner = ownerOf(shard);
      if (owner == null) {
        return "the record is of shard " + shard + ", which this journal does not hold";
      }
      if (!owner.log(shard).accepts(record)) {
        return "change %d of shard %d follows change %d"
            .formatted(record.index(), shard, owner.index(shard));
      }
      replays[shard].take(record, keyHash);
      return null;
    }

    @Override
    public void onTail(LogRecord record) {
      replays[record.shard()].hold(record, hashOf(record));
    }

    /** Returns when the tables have all that is committed. */
    void finish() {
      for (int shard = 0; shard < Shards.COUNT; shard++) {
        WorkerState owner = ownerOf(shard);
        if (owner != null) {
          owner.setRecoveredTail(shard, replays[shard].finish());
        }
      }
      feeds.forEach(TableLoader.Feed::flush);
    }

    private void apply(LogRecord record, long keyHash) {
      int shard = shardOf(record, keyHash);
      WorkerState owner = requireNonNull(ownerOf(shard));
      if (record instanceof KeyChange change) {
        synchronized (owner) {
          owner.learn(shard, change);
        }
        feedByShard[shard].add(keyHash, change.kind(), change.item());
      } else if (record instanceof TransactionRecord step) {
        step.forEachWrite(feedByShard[shard]::add);
        synchronized (owner) {
          owner.learn(step.toKeep());
        }
      } else if (record instanceof ShardNote note) {
        synchronized (owner) {
          owner.learn(note);
        }
      }
      synchronized (owner) {
        owner.history().take(shard, record);
      }
    }

    private static long hashOf(LogRecord record) {
      return record instanceof KeyChange change ? change.item().keyHash() : 0;
    }

    private static int shardOf(LogRecord record, long keyHash) {
      return record instanceof KeyChange ? Shards.of(keyHash) : record.shard();
    }
  }
}
