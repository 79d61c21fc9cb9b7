package io.batonkv.server.persist;

import io.batonkv.server.engine.Store;
import io.batonkv.server.log.Disk;
import io.batonkv.server.log.DiskSpace;
import io.batonkv.server.log.FileId;
import io.batonkv.server.log.Log;
import io.batonkv.server.log.LogPosition;
import io.batonkv.server.log.LogSegment;
import io.batonkv.server.log.LogSyncer;
import io.batonkv.server.log.LogWriter;
import io.batonkv.server.stats.TimeHistogram;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Poller;
import java.io.Closeable;
import java.io.IOException;
import java.util.function.Function;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** One worker's files while it serves: {@link #log}, {@link #start}, poll, {@link #stop}. */
public final class Journal implements Poller {
  /** The job of the thread that syncs the log. */
  public static final String SYNCER = "syncer";

  /**
   * The worker that a journal belongs to.
   *
   * @param wake ends the sleep of the loop's thread, from any other
   * @param runners makes a thread, given what it is for
   */
  public record Owner(Loop loop, Runnable wake, Function<String, BlockingRunner> runners) {}

  private final DiskSpace space;
  private final SizeHint sizeHint;
  private final RecoveredJournal recovered;
  private final JournalSettings settings;
  private final LongSupplier clockNs;
  private final BlockingRunner syncRunner;
  private final BlockingRunner keepRunner;
  private final LogSyncer syncer;
  private final JournalMaintenance maintenance;
  private final JournalArchive archive;
  private final LogWriter log;
  private volatile @Nullable SnapshotCopier copier;

  /** {@code stateFile} names the journal to a later start, so it is watched with its own files. */
  Journal(
      Disk disk,
      String stateFile,
      DiskSpace space,
      SizeHint sizeHint,
      RecoveredJournal recovered,
      JournalSettings settings,
      Owner owner)
      throws IOException {
    this.space = space;
    this.sizeHint = sizeHint;
    this.recovered = recovered;
    this.settings = settings;
    syncRunner = owner.runners().apply(SYNCER);
    keepRunner = owner.runners().apply("snapshot");
    clockNs = owner.loop()::nowNs;
    FileId id = recovered.snapshot().withNumber(LogPosition.segment(recovered.end()));
    LogSegment last = LogSegment.open(disk, id);
    syncer =
        new LogSyncer(
            disk,
            settings.fsync(),
            last,
            recovered.end(),
            clockNs,
            syncRunner::wake,
            () -> syncRunner.onResults(owner.wake()));
    SegmentPool pool = new SegmentPool(disk, space, settings, recovered.snapshot().number());
    space.addTrimmer(() -> !pool.isEmpty());
    archive = new JournalArchive(disk, id, pool, keepRunner, owner.wake());
    maintenance =
        new JournalMaintenance(
            disk,
            stateFile,
            space,
            pool,
            recovered.snapshot(),
            syncer,
            keepRunner,
            clockNs,
            owner.wake());
    log =
        new LogWriter(
            owner.loop(), last, syncer, space, maintenance::spare, settings.segmentBytes());
  }

  public Log log() {
    return log;
  }

  /** Starts its threads, for the store that was made with its log and its contents. */
  public void start(Store store) {
    copier =
        new SnapshotCopier(
            store, recovered, log, maintenance, space, settings.snapshotAfter(), clockNs);
    space.addTrimmer(copier::canTrim);
    store.replica().setArchive(archive);
    syncRunner.start(this::sync);
    keepRunner.start(
        () -> {
          sizeHint.save();
          archive.runSubmitted();
          return maintenance.doWork();
        });
  }

  /** On the worker. */
  @Override
  public int poll() {
    return copier != null && copier.step() ? 1 : 0;
  }

  /**
   * Stops its threads and syncs, once the worker has stopped. Returns the position at which the log
   * ends, all of it durable.
   */
  public long stop() throws IOException {
    keepRunner.stop();
    syncRunner.stop();
    try (Closeable segments = syncer::close;
        Closeable drafts = maintenance::close) {

      syncer.syncAll();
      syncer.checkInPlace();
      maintenance.checkFiles();
      syncer.cutAtEnd();
      maintenance.releaseRoom();
      return log.end();
    }
  }

  /** The position up to which the log is durable, even if its threads have failed. */
  public long synced() {
    return syncer.synced();
  }

  public long logBytes() {
    return log.bytesWritten();
  }

  public long syncs() {
    return syncTimes().count();
  }

  public TimeHistogram.Reading syncTimes() {
    return syncer.syncTimes().read();
  }

  public TimeHistogram.Reading writeTimes() {
    return log.writeTimes().read();
  }

  public long filesBytes() {
    return copier == null ? recovered.bytes() : copier.filesBytes();
  }

  public long snapshotsTaken() {
    return copier == null ? 0 : copier.taken();
  }

  public boolean isTakingSnapshot() {
    return copier != null && copier.isRunning();
  }

  private long sync() throws IOException {
    long waitNs = syncer.doWork();
    // Every move to a new segment asks for a sync, so this is where it is first known.
    if (maintenance.needsSpare()) {
      maintenance.wake();
    }
    return waitNs;
  }
}
