package io.batonkv.server.persist;

import io.batonkv.server.log.Disk;
import io.batonkv.server.log.FileId;
import io.batonkv.server.log.LogArchive;
import io.batonkv.server.log.LogPosition;
import io.batonkv.server.log.LogScan;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;

/** Reads a journal's segments for its worker, on the thread that also trims them. */
final class JournalArchive implements LogArchive {
  private final Disk disk;
  private final FileId journal;
  private final SegmentPool pool;
  private final BlockingRunner runner;
  private final Runnable wakeWorker;
  private final Queue<LogScan> submitted = new ConcurrentLinkedQueue<>();

  JournalArchive(
      Disk disk, FileId journal, SegmentPool pool, BlockingRunner runner, Runnable wakeWorker) {
    this.disk = disk;
    this.journal = journal;
    this.pool = pool;
    this.runner = runner;
    this.wakeWorker = wakeWorker;
  }

  @Override
  public long start() {
    return LogPosition.startOf(pool.firstSegment());
  }

  @Override
  public void retain(boolean wanted) {
    pool.retain(wanted);
  }

  @Override
  public void submit(LogScan scan) {
    submitted.add(scan);
    runner.wake();
  }

  @Override
  public void run(LogScan scan) {
    scan.run(disk, journal);
  }

  /** On the runner's thread. Later scans wait for the next call, so that snapshots get a turn. */
  void runSubmitted() {
    for (int left = submitted.size(); left > 0; left--) {
      run(submitted.remove());
      wakeWorker.run();
    }
  }
}
