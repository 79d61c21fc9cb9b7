package io.batonkv.server.time;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.batonkv.server.log.Disk;
import io.batonkv.transport.link.Threads;
import java.io.IOException;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.ScheduledFuture;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Watches a node's wall clock, says in the log when it is off, and saves the time. */
public final class ClockThread implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ClockThread.class);
  private static final long TICK_MS = 100;

  // The saved time is of use only if the wall clock is set back while the node is down. Entries
  // then live longer by as much as it is stale, so it is kept fresh only while some can expire.
  private static final long SAVE_MS = 1000;
  private static final long IDLE_SAVE_MS = 60_000;

  private final ClusterClock clock;
  private final @Nullable Disk disk;
  private final BooleanSupplier hasExpiringEntries;
  private final ScheduledExecutorService thread =
      Executors.newSingleThreadScheduledExecutor(task -> Threads.daemon("baton-clock", task));
  private final ScheduledFuture<?> ticks;
  private SavedTime saved = SavedTime.NONE;
  private boolean off;

  /** The disk is null if the node keeps nothing. */
  public ClockThread(ClusterClock clock, @Nullable Disk disk, BooleanSupplier hasExpiringEntries) {
    this.clock = clock;
    this.disk = disk;
    this.hasExpiringEntries = hasExpiringEntries;
    ticks = thread.scheduleWithFixedDelay(this::tick, 0, TICK_MS, MILLISECONDS);
  }

  /** Says how a wall clock differs from its cluster's, given {@link ClusterClock#skewMs}. */
  public static String describeSkew(long skewMs) {
    return String.format(
        Locale.ROOT,
        "%,.1f s %s the cluster's",
        Math.abs(skewMs) / 1000.0,
        skewMs > 0 ? "ahead of" : "behind");
  }

  @Override
  public void close() {
    ticks.cancel(false);
    CompletableFuture.runAsync(this::save, thread).join();
    thread.shutdown();
  }

  private void tick() {
    clock.followOwnWallClock();
    logSkew(clock.skewMs());
    SavedTime now = clock.toSave();
    long staleMs = now.time().timeMs() - saved.time().timeMs();
    if (staleMs >= (hasExpiringEntries.getAsBoolean() ? SAVE_MS : IDLE_SAVE_MS)
        || now.time().leadMs() != saved.time().leadMs()
        || now.agrees() != saved.agrees()
        || now.own() != saved.own()) {
      save();
    }
  }

  private void logSkew(long skewMs) {
    if (skewMs != 0 && !off) {
      LOG.warn("this node's clock is {}; expiry follows the cluster's", describeSkew(skewMs));
    } else if (skewMs == 0 && off) {
      LOG.info("this node's clock agrees with the cluster's again");
    }
    off = skewMs != 0;
  }

  private void save() {
    saved = clock.toSave();
    try {
      if (disk != null) {
        saved.write(disk);
      }
    } catch (IOException e) {
      // The journals report a disk that is full or failing.
      LOG.debug("the time was not saved", e);
    }
  }
}
