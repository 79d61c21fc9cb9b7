package io.batonkv.server.log;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.batonkv.server.stats.TimeHistogram;
import java.io.IOException;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Syncs a log, on a thread of its own. Each sync covers all that was written while the one before
 * it ran, which is what makes a commit a group commit. After a failure, every sync fails.
 *
 * <p>A sync counts only if the file is still in the data directory afterwards.
 */
public final class LogSyncer {
  /** Under {@link Fsync#EVERYSEC}, how often the log is synced. */
  public static final long INTERVAL_NS = MILLISECONDS.toNanos(500);

  /** And how far the syncs may fall behind before writes wait for them. */
  public static final long MAX_LAG_NS = MILLISECONDS.toNanos(1500);

  /** In every mode, how often the log's file is looked for when nothing is synced. */
  private static final long WATCH_NS = MILLISECONDS.toNanos(500);

  private final Fsync mode;
  private final SegmentWatch watch;
  private final LongSupplier clockNs;
  private final Runnable wake;
  private final Runnable onSynced;

  /** The segments that may hold unsynced bytes, oldest first. Never empty. */
  private final Queue<LogSegment> segments = new ConcurrentLinkedQueue<>();

  private final AtomicLong wanted = new AtomicLong();
  private final TimeHistogram syncTimes = new TimeHistogram();
  private @Nullable IOException failure;
  private long watchAtNs = Long.MIN_VALUE;
  private volatile long written;
  private volatile long synced;

  /** All that was written before this time is durable. */
  private volatile long caughtUpAtNs;

  /**
   * @param end of {@code last}, which is synced
   * @param wake makes this one's thread call {@link #doWork} soon
   * @param onSynced runs on that thread whenever more may be committed
   */
  public LogSyncer(
      Disk disk,
      Fsync mode,
      LogSegment last,
      long end,
      LongSupplier clockNs,
      Runnable wake,
      Runnable onSynced) {
    this.mode = mode;
    this.clockNs = clockNs;
    this.wake = wake;
    this.onSynced = onSynced;
    watch = new SegmentWatch(disk);
    segments.add(last);
    written = end;
    synced = end;
    caughtUpAtNs = clockNs.getAsLong();
  }

  public long written() {
    return written;
  }

  public long synced() {
    return synced;
  }

  public TimeHistogram syncTimes() {
    return syncTimes;
  }

  /** Asks for a sync soon, up to a position that has been written. */
  public void request(long position) {
    wanted.accumulateAndGet(position, Math::max);
    wake.run();
  }

  /** Syncs if it is time. Returns how long it may be until the next call, unless it is woken. */
  public long doWork() throws IOException {
    if (wanted.get() > synced || untilDueNs() <= 0) {
      syncAll();
    }
    long nowNs = clockNs.getAsLong();
    if (nowNs >= watchAtNs) {
      watchAtNs = nowNs + WATCH_NS;
      checkInPlace();
    }
    return Math.min(untilDueNs(), watchAtNs - nowNs);
  }

  /** Throws if the log's file has gone from the data directory. As {@link #syncAll}. */
  public void checkInPlace() throws IOException {
    long end = written;
    LogSegment oldest = segments.element();
    watch.check(oldest, LogPosition.segment(end) == oldest.id().number() ? end : synced);
  }

  /** Syncs what has been written, on the caller's thread. No other may be in {@link #doWork}. */
  public void syncAll() throws IOException {
    // The time first: it may understate what the sync covers, but never overstate it.
    long startNs = clockNs.getAsLong();
    long target = written;
    long before = synced;
    if (target > synced) {
      syncThrough(target);
      synced = target;
    }
    caughtUpAtNs = startNs;
    // A worker that appended during the sync may be waiting for either of the two.
    if (target > before || written > target) {
      onSynced.run();
    }
  }

  /** At a stop, once all is synced: gives back the room that lay ahead of the log. */
  public void cutAtEnd() throws IOException {
    segments.element().file().truncate(LogPosition.offset(written));
  }

  public void close() throws IOException {
    for (LogSegment segment : segments) {
      segment.file().close();
    }
  }

  /**
   * Syncs on the caller's thread. The system reports a failed write to only one sync, so this one
   * excludes the others, and its failure is theirs too.
   */
  synchronized void sync(LogSegment segment) throws IOException {
    if (failure != null) {
      throw failure;
    }
    try {
      segment.file().sync();
    } catch (IOException e) {
      String name = segment.id().name(LogFormat.EXTENSION);
      failure = new IOException("cannot sync " + name + ": " + e.getMessage(), e);
      throw failure;
    }
  }

  boolean mayCommitUnsynced() {
    return switch (mode) {
      case ALWAYS -> false;
      case EVERYSEC -> clockNs.getAsLong() - caughtUpAtNs < MAX_LAG_NS;
      case NEVER -> true;
    };
  }

  boolean syncsEveryWrite() {
    return mode == Fsync.ALWAYS;
  }

  boolean syncsUnasked() {
    return mode != Fsync.NEVER;
  }

  void onWritten(long end) {
    written = end;
    if (syncsEveryWrite()) {
      request(end);
    }
  }

  void onRolled(LogSegment next, long start) {
    // Queued before the position is published, so that whoever sees that finds its segment.
    segments.add(next);
    written = start;
    request(start);
  }

  private long untilDueNs() {
    return mode == Fsync.EVERYSEC
        ? caughtUpAtNs + INTERVAL_NS - clockNs.getAsLong()
        : Long.MAX_VALUE;
  }

  private void syncThrough(long target) throws IOException {
    while (true) {
      LogSegment oldest = segments.element();
      long startNs = clockNs.getAsLong();
      sync(oldest);
      syncTimes.record(clockNs.getAsLong() - startNs, 1);
      if (oldest.id().number() == LogPosition.segment(target)) {
        watch.checkAfterSync(oldest, target);
        return;
      }
      watch.check(oldest, Math.max(synced, LogPosition.startOf(oldest.id().number())));
      segments.remove().file().close();
    }
  }
}
