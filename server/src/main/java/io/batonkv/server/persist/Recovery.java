package io.batonkv.server.persist;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.engine.Capacity;
import io.batonkv.server.engine.Store;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.log.DamagedFileException;
import io.batonkv.server.log.Disk;
import io.batonkv.server.log.DiskSpace;
import io.batonkv.server.log.FileHeader;
import io.batonkv.server.table.BucketArray;
import io.batonkv.server.table.Table;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Turns what a start finds into one journal for each worker. It reads and verifies everything
 * first, so a directory that it refuses is unchanged. What it then writes may be stopped at any
 * step: the state file switches from old journals to new ones at once.
 */
final class Recovery {
  private static final Logger LOG = LoggerFactory.getLogger(Recovery.class);

  /**
   * Versions skip this many at each start, more than a power loss can have taken with the log's
   * tail. So none repeats, even if the clock was set back too.
   */
  private static final long VERSION_GAP = 1L << 32;

  /** Enough entries to outweigh a hand-over between threads, and few enough to stay in a cache. */
  private static final int BATCH_BYTES = 256 << 10;

  /** The journals, and the state that describes them. It is on the disk if they are new. */
  record Outcome(List<RecoveredJournal> journals, DirectoryState state) {}

  private final Disk disk;
  private final DirectoryState previous;
  private final DataSettings settings;
  private final int workers;
  private final List<JournalReplay> replays = new ArrayList<>();

  /** By worker. */
  private final @Nullable WorkerState[] contents;

  Recovery(Disk disk, DirectoryState previous, DataSettings settings) {
    this.disk = disk;
    this.previous = previous;
    this.settings = settings;
    workers = settings.workers();
    contents = new WorkerState[workers];
  }

  Outcome run() throws IOException {
    try {
      read();
      return write(all());
    } catch (IOException | RuntimeException | Error e) {
      Stream.of(contents).filter(Objects::nonNull).forEach(WorkerState::close);
      throw e;
    }
  }

  private void read() throws IOException {
    long startNs = System.nanoTime();
    List<JournalFile> files = JournalFile.list(disk);
    checkNoneIsNewer(files);
    long bytes = 0;
    for (int i = 0; i < previous.journals(); i++) {
      replays.add(new JournalReplay(disk, files, previous.id(), previous.firstJournal() + i));
      bytes += replays.get(i).bytesToRead();
    }
    if (bytes > 0) {
      LOG.info("recovering the data in {}", disk.path(""));
    }
    load(bytes);
    if (bytes > 0) {
      LOG.info(
          "recovered {} entries in {} ms",
          all().stream().mapToLong(each -> each.table().size()).sum(),
          NANOSECONDS.toMillis(System.nanoTime() - startNs));
    }
    // Under an unchanged limit the data is let in whatever its size: after a power loss, one
    // worker's inserts may have outlived the deletes on another that made room for them.
    long used = all().stream().mapToLong(each -> Capacity.charge(each.table())).sum();
    if (used > settings.maxData() && isLimitLowered()) {
      throw new IOException(
          "the saved data, of %d bytes, does not fit in %d; raise --max-data"
              .formatted(used, settings.maxData()));
    }
  }

  /**
   * Journals after the state's are to be deleted, as a rewrite that did not finish. If one has been
   * written to, it is the state that is out of date, as when an old copy is put over a directory.
   */
  private void checkNoneIsNewer(List<JournalFile> files) throws IOException {
    for (JournalFile file : files) {
      if (file.journal() >= previous.firstJournal() + previous.journals()
          && RecoveredJournal.showsUse(disk, file)) {
        throw new DamagedFileException(
            disk.path(DirectoryState.FILE),
            FileHeader.BYTES,
            "it is older than " + file.name() + ", or of another directory");
      }
    }
  }

  private void load(long bytes) throws IOException {
    Arrays.setAll(contents, i -> new WorkerState(new Table(settings.region(), i)));
    all().forEach(each -> each.history().limitFor(settings.maxData(), workers));
    List<BucketArray> sizes = bytes == 0 ? List.of() : SizeHint.read(disk);
    if (!sizes.isEmpty() && settings.region().reserve(sizes)) {
      Parallel.forEach(workers, settings.executor(), i -> presize(i, sizes));
    }
    // With another number of workers, each reader may have batches for every table.
    long share = BATCH_BYTES / (previous.journals() == workers ? 1 : workers);
    int batchBytes = (int) Math.min(share, bytes);
    List<TableLoader> tables =
        all().stream().map(each -> new TableLoader(each, settings.executor(), batchBytes)).toList();
    RecoveryProgress progress = new RecoveryProgress(bytes);
    Parallel.forEach(replays.size(), settings.executor(), i -> replay(i, tables, progress));
    for (WorkerState each : all()) {
      replays.forEach(replay -> replay.passBoundsTo(each));
    }
  }

  private void presize(int worker, List<BucketArray> sizes) {
    for (int shard = worker; shard < Shards.COUNT; shard += workers) {
      all().get(worker).table().presize(shard, sizes.get(shard));
    }
  }

  private void replay(int journal, List<TableLoader> tables, RecoveryProgress progress)
      throws IOException {
    replays
        .get(journal)
        .read(
            shard -> WorkerState.ownerOf(shard, replays.size()) == journal,
            tables,
            previous.ends().get(journal),
            previous.boot() != Disk.UNKNOWN_BOOT && previous.boot() == disk.boot(),
            progress);
  }

  private Outcome write(List<WorkerState> all) throws IOException {
    long lastVersion = all.stream().mapToLong(WorkerState::lastVersion).max().orElse(0);
    long versionFloor =
        Math.max(
            Math.max(previous.versionFloor(), lastVersion) + VERSION_GAP,
            Store.versionAt(settings.nowMs()));
    all.forEach(each -> each.issueVersionsAbove(versionFloor));

    // The last node may have died between naming its state file and syncing that name.
    disk.syncNames();
    deleteOthersThan(previous);

    for (int i = 0; i < replays.size(); i++) {
      repair(replays.get(i));
    }
    if (previous.journals() == workers && !isLimitLowered()) {
      List<RecoveredJournal> journals =
          IntStream.range(0, workers).mapToObj(i -> replays.get(i).with(all.get(i))).toList();
      return new Outcome(journals, stateOf(journals, versionFloor));
    }
    List<RecoveredJournal> journals = rewrite(all);
    DirectoryState state = stateOf(journals, versionFloor);
    state.write(disk);
    deleteOthersThan(state);
    return new Outcome(journals, state);
  }

  private void repair(JournalReplay replay) throws IOException {
    try {
      try {
        replay.repair();
      } catch (IOException e) {
        // A file system that copies on write needs room even to write the same bytes again.
        disk.delete(DiskSpace.RESERVE);
        replay.repair();
      }
    } catch (IOException e) {
      throw new IOException(
          "cannot make the log in %s durable (%s); check the disk and its room"
              .formatted(disk.path(""), e.getMessage()),
          e);
    }
  }

  private List<RecoveredJournal> rewrite(List<WorkerState> all) throws IOException {
    if (previous.journals() > 0) {
      LOG.info("rewriting the data for the new --workers or --max-data");
    }
    int first = previous.firstJournal() + previous.journals();
    RecoveredJournal[] journals = new RecoveredJournal[workers];
    try {
      Parallel.forEach(
          workers,
          settings.executor(),
          i -> journals[i] = RecoveredJournal.create(disk, previous.id(), first + i, all.get(i)));
    } catch (IOException e) {
      deleteOthersThan(previous);
      throw new IOException(
          "cannot write new journals in %s (%s); make room for a second copy of the data"
              .formatted(disk.path(""), e.getMessage()),
          e);
    }
    return List.of(journals);
  }

  private DirectoryState stateOf(List<RecoveredJournal> journals, long versionFloor) {
    return new DirectoryState(
        previous.id(),
        settings.maxData(),
        versionFloor,
        previous.lease(),
        disk.boot(),
        journals.get(0).snapshot().journal(),
        journals.stream().map(RecoveredJournal::end).toList());
  }

  /** Deletes what a rewrite replaced, or had begun. The state must be durable. */
  private void deleteOthersThan(DirectoryState state) throws IOException {
    for (JournalFile file : JournalFile.list(disk)) {
      int index = file.journal() - state.firstJournal();
      if (index < 0 || index >= state.journals()) {
        disk.delete(file.name());
      }
    }
  }

  private boolean isLimitLowered() {
    return settings.maxData() < previous.maxData();
  }

  private List<WorkerState> all() {
    return Stream.of(contents).map(Objects::requireNonNull).toList();
  }
}
