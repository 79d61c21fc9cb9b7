package io.batonkv.server.persist;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.batonkv.server.log.Backoff;
import io.batonkv.server.log.Disk;
import io.batonkv.server.log.DiskSpace;
import io.batonkv.server.log.FileId;
import io.batonkv.server.log.LogFormat;
import io.batonkv.server.log.LogPosition;
import io.batonkv.server.log.LogSegment;
import io.batonkv.server.log.LogSyncer;
import java.io.IOException;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A journal's slow work, on a thread of its own: it makes the next segment, writes snapshots,
 * trims, and watches the disk's room and files. What fails here loses nothing, and is tried again
 * after a pause. Only a file that has gone stops the node.
 */
final class JournalMaintenance implements BlockingRunner.Chore {
  private static final Logger LOG = LoggerFactory.getLogger(JournalMaintenance.class);
  private static final long TICK_NS = MILLISECONDS.toNanos(200);

  private static final long NO_FAILURE = -1;
  private static final long SYNC_POLL_NS = MILLISECONDS.toNanos(2);

  private final Disk disk;
  private final String stateFile;
  private final DiskSpace space;
  private final SegmentPool pool;
  private final LogSyncer syncer;
  private final BlockingRunner runner;
  private final LongSupplier clockNs;
  private final Runnable wakeWorker;

  /** The latest one that is whole, which a start would read. */
  private FileId snapshot;

  private volatile @Nullable LogSegment spare;
  private volatile @Nullable SnapshotJob job;
  private @Nullable SnapshotWriter writer;
  private long draftBytes;
  private long refusalsSeen;
  private long tickAtNs = Long.MIN_VALUE;
  private final Backoff backoff = new Backoff();

  /** The least room that the disk has had since the last failure, if no success has followed. */
  private volatile long freeBytesAtFailure = NO_FAILURE;

  JournalMaintenance(
      Disk disk,
      String stateFile,
      DiskSpace space,
      SegmentPool pool,
      FileId snapshot,
      LogSyncer syncer,
      BlockingRunner runner,
      LongSupplier clockNs,
      Runnable wakeWorker) {
    this.disk = disk;
    this.stateFile = stateFile;
    this.space = space;
    this.pool = pool;
    this.snapshot = snapshot;
    this.syncer = syncer;
    this.runner = runner;
    this.clockNs = clockNs;
    this.wakeWorker = wakeWorker;
  }

  /** The latest segment that was made, which the log may already be in. From any thread. */
  @Nullable LogSegment spare() {
    return spare;
  }

  /** From any thread. */
  boolean needsSpare() {
    LogSegment made = spare;
    return made == null || made.id().number() == LogPosition.segment(syncer.written());
  }

  /** From the worker, when no other job is under way. */
  void save(SnapshotJob job) {
    this.job = job;
    wake();
  }

  /** Whether its work has failed, and the disk has gained no room since. From any thread. */
  boolean isStuck() {
    return space.freeBytes() <= freeBytesAtFailure;
  }

  void wake() {
    runner.wake();
  }

  @Override
  public long doWork() throws IOException {
    long nowNs = clockNs.getAsLong();
    if (nowNs >= tickAtNs) {
      tickAtNs = nowNs + TICK_NS;
      checkFiles();
      watchSpace(nowNs);
    }
    if (backoff.remainingNs(nowNs) > 0) {
      return TICK_NS;
    }
    SnapshotJob running = job;
    try {
      makeSpare(nowNs);
      if (running != null && running.abandoned) {
        end(running);
      } else if (running != null) {
        return advance(running);
      }
    } catch (IOException e) {
      if (backoff.failed(nowNs)) {
        LOG.warn("cannot trim the log for now, and will try again: {}", e.toString());
      }
      if (running != null) {
        end(running);
      }
      space.measure();
      freeBytesAtFailure = space.freeBytes();
    }
    return TICK_NS;
  }

  /** Throws if a file that the next start needs has gone. */
  void checkFiles() throws IOException {
    disk.checkHolds(stateFile);
    disk.checkHolds(snapshot.name(SnapshotFormat.EXTENSION));
    int last = LogPosition.segment(syncer.written());
    for (int number = snapshot.number(); number <= last; number++) {
      disk.checkHolds(snapshot.withNumber(number).name(LogFormat.EXTENSION));
    }
  }

  /** After its thread has stopped: gives back the room that was kept for segments to come. */
  void releaseRoom() throws IOException {
    pool.clear();
    if (spare != null && !needsSpare()) {
      spare.file().truncate(FileId.END);
    }
  }

  /** After its thread has stopped. */
  void close() throws IOException {
    if (job != null) {
      end(job);
    }
    if (spare != null) {
      spare.file().close();
    }
  }

  private void watchSpace(long nowNs) {
    long before = space.freeBytes();
    space.payDebt();
    space.measure();
    pool.shrink(nowNs);
    space.restoreReserve(nowNs);
    // Writes may be refused until the work that failed is done.
    if (!isStuck()) {
      backoff.endPause();
    } else {
      freeBytesAtFailure = space.freeBytes();
      if (space.refusals() > refusalsSeen) {
        backoff.shortenPause();
      }
    }
    // Others' use of the disk may have made a snapshot due, or possible.
    if (space.freeBytes() != before || space.refusals() > refusalsSeen) {
      refusalsSeen = space.refusals();
      wakeWorker.run();
    }
  }

  private void makeSpare(long nowNs) throws IOException {
    if (needsSpare()) {
      spare = pool.take(snapshot.withNumber(LogPosition.segment(syncer.written()) + 1), nowNs);
      freeBytesAtFailure = NO_FAILURE;
      wakeWorker.run();
    }
  }

  private long advance(SnapshotJob running) throws IOException {
    if (writer == null) {
      writer = new SnapshotWriter(disk, running.id);
    }
    // Read before the queue is found empty, since it is set after the last chunk is queued.
    long logPosition = running.logPosition;
    SnapshotChunk chunk = running.filled.poll();
    if (chunk != null) {
      writer.write(chunk);
      space.addDraft(writer.bytes() - draftBytes);
      draftBytes = writer.bytes();
      running.empty.add(chunk);
      wakeWorker.run();
      return 0;
    }
    if (logPosition == SnapshotJob.UNKNOWN) {
      return TICK_NS;
    }
    if (syncer.synced() < logPosition) {
      syncer.request(logPosition);
      return SYNC_POLL_NS;
    }
    writer.publish();
    snapshot = running.id;
    pool.trimBefore(running.id, clockNs.getAsLong());
    running.bytes = writer.bytes();
    backoff.succeeded();
    freeBytesAtFailure = NO_FAILURE;
    end(running);
    return 0;
  }

  private void end(SnapshotJob ended) {
    try {
      if (writer != null) {
        writer.close();
      }
    } catch (IOException e) {
      LOG.warn("cannot remove an unfinished snapshot; the next start will: {}", e.toString());
    }
    writer = null;
    space.addDraft(-draftBytes);
    draftBytes = 0;
    space.measure();
    job = null;
    ended.over = true;
    wakeWorker.run();
  }
}
