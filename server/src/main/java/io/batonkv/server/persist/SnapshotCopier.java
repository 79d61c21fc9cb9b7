package io.batonkv.server.persist;

import io.batonkv.server.engine.Store;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.log.Backoff;
import io.batonkv.server.log.DiskSpace;
import io.batonkv.server.log.FileId;
import io.batonkv.server.log.LogPosition;
import io.batonkv.server.log.LogWriter;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The worker's part in a snapshot: it decides when one is due, and copies the entries out for
 * {@link JournalMaintenance} to write. The table has one owner and no locks, so the copying is done
 * here, a little in each pass.
 */
final class SnapshotCopier {
  private static final Logger LOG = LoggerFactory.getLogger(SnapshotCopier.class);

  /** Some tens of small entries, which delays a request by microseconds. */
  private static final long STEP_BYTES = 4 << 10;

  /** On a tight disk a snapshot comes early, but only if it frees this share of the live data. */
  private static final int WORTHWHILE_DIVISOR = 16;

  private final Store store;
  private final WorkerState contents;
  private final LogWriter log;
  private final JournalMaintenance maintenance;
  private final DiskSpace space;
  private final FileId journal;
  private final long snapshotAfter;
  private final LongSupplier clockNs;
  private final Backoff backoff = new Backoff();
  private final AtomicLong taken = new AtomicLong();

  /** The size of the files, less what the log has written since the start. */
  private volatile long baseBytes;

  private volatile @Nullable SnapshotJob job;

  /** The room that a snapshot needs, if one is worth taking on a tight disk. */
  private final AtomicLong worthwhileBytes = new AtomicLong(Long.MAX_VALUE);

  private @Nullable SnapshotJob lastJob;
  private @Nullable SnapshotSource source;
  private @Nullable SnapshotChunk chunk;
  private long logBytesAtStart;
  private long logBytesAtStep;
  private long refusalsSeen;

  SnapshotCopier(
      Store store,
      RecoveredJournal recovered,
      LogWriter log,
      JournalMaintenance maintenance,
      DiskSpace space,
      long snapshotAfter,
      LongSupplier clockNs) {
    this.clockNs = clockNs;
    this.store = store;
    this.log = log;
    this.maintenance = maintenance;
    this.space = space;
    this.snapshotAfter = snapshotAfter;
    contents = recovered.contents();
    journal = recovered.snapshot();
    baseBytes = recovered.bytes();
  }

  long filesBytes() {
    return baseBytes + log.bytesWritten();
  }

  long taken() {
    return taken.get();
  }

  boolean isRunning() {
    return job != null;
  }

  /** Whether a snapshot is under way, or a refusal would begin one. From any thread. */
  boolean canTrim() {
    return (isRunning() || worthwhileBytes.get() < space.freeBytes()) && !maintenance.isStuck();
  }

  /** Returns whether it did anything. */
  boolean step() {
    SnapshotJob running = job;
    if (running == null) {
      if (!isDue() || backoff.remainingNs(clockNs.getAsLong()) > 0) {
        return false;
      }
      store.flush();
    }
    try {
      if (running == null) {
        return begin();
      }
      if (running.over) {
        finish(running);
        return true;
      }
      return source != null && copy(running, source);
    } catch (OutOfMemoryError e) {
      LOG.warn("there is no memory for a snapshot now; raise the JVM's -Xmx if this goes on");
      abandon();
      return false;
    }
  }

  private void abandon() {
    source = null;
    backoff.failed(clockNs.getAsLong());
    if (job != null) {
      job.abandoned = true;
    }
  }

  private boolean isDue() {
    long live = SnapshotFormat.bytesFor(contents) + store.replica().tailBytes();
    long dead = filesBytes() - live;
    boolean worthwhile = dead > live / WORTHWHILE_DIVISOR;
    worthwhileBytes.setRelease(worthwhile ? live : Long.MAX_VALUE);
    return (dead > Math.max(snapshotAfter, live) || (worthwhile && isDiskTight(dead)))
        && live - SnapshotFormat.bytesOfUnusedShards(contents) < space.freeBytes();
  }

  /** A refusal counts, since one large value may not fit where the headroom still looks ample. */
  private boolean isDiskTight(long dead) {
    return dead > space.headroom() || space.refusals() > refusalsSeen;
  }

  private boolean begin() {
    if (!log.roll()) {
      return false;
    }
    refusalsSeen = space.refusals();
    SnapshotJob begun =
        new SnapshotJob(journal.withNumber(LogPosition.segment(log.end())), lastJob);
    chunk = begun.empty.remove();
    source = new SnapshotSource(contents, store.replica()::forEachInTail, chunk);
    logBytesAtStart = log.bytesWritten();
    logBytesAtStep = logBytesAtStart;
    job = begun;
    maintenance.save(begun);
    return true;
  }

  private boolean copy(SnapshotJob running, SnapshotSource from) {
    if (chunk == null) {
      chunk = running.empty.poll();
    }
    if (chunk == null) {
      return false;
    }
    // Keeping pace with the log bounds how much it can grow before the snapshot is done.
    long budget = STEP_BYTES + log.bytesWritten() - logBytesAtStep;
    logBytesAtStep = log.bytesWritten();
    boolean more = from.copy(chunk, budget);
    // A start must apply all that the entries may show, so the log must say that it is committed.
    if (!more && !store.replica().logCommits()) {
      abandon();
      return true;
    } else if (!more) {
      from.end(chunk, log.end());
      source = null;
    }
    if (!more || chunk.isFull()) {
      running.filled.add(chunk);
      chunk = null;
      if (!more) {
        running.logPosition = log.end();
      }
      maintenance.wake();
    }
    return true;
  }

  private void finish(SnapshotJob ended) {
    if (ended.bytes != SnapshotJob.UNKNOWN) {
      baseBytes = ended.bytes - logBytesAtStart;
      taken.incrementAndGet();
      backoff.succeeded();
    }
    source = null;
    chunk = null;
    lastJob = ended;
    job = null;
  }
}
