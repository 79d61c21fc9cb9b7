package io.batonkv.server.engine;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.table.Table;
import io.batonkv.server.table.TableWalk;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** Deletes expired entries that nobody asks for, a few in each pass of the loop. */
final class ExpirySweeper {
  private static final long MIN_PAUSE_NS = MILLISECONDS.toNanos(100);

  /** The wall clock may step, and an earlier expiry may come, so no wait or pause is longer. */
  private static final long MAX_WAIT_NS = SECONDS.toNanos(1);

  /** The pause after a sweep, as a multiple of its own work, which limits its share of the CPU. */
  private static final int PAUSE_FACTOR = 8;

  private static final int ENTRIES_PER_STEP = 32;

  private final Loop loop;
  private final LongSupplier clockMs;
  private final Table table;
  private final WritePipeline pipeline;
  private final KeyLocks locks;
  private final ServingState servingState;

  private final Timer timer = new Timer(this::step);
  private @Nullable TableWalk walk;
  private long changesSeen;
  private long refusalsSeen;
  private long searchedNs;

  /**
   * The last sweep met entries that only their primary, or their transaction, can delete. To hurry
   * would not help.
   */
  private boolean metCopies;

  private long pauseEndNs;

  // Shared with the other workers, whose writes may wait for this one's expired entries.
  private volatile long earliestExpiryMs;
  private volatile long lastSweepMs;
  private volatile boolean hurried;
  private volatile Runnable wake = () -> {};

  ExpirySweeper(
      Loop loop,
      Table table,
      WritePipeline pipeline,
      KeyLocks locks,
      ServingState servingState,
      LongSupplier clockMs) {
    this.servingState = servingState;
    this.loop = loop;
    this.clockMs = clockMs;
    this.pipeline = pipeline;
    this.locks = locks;

    this.table = table;
    earliestExpiryMs = table.earliestExpiryMs();
  }

  void wakeBy(Runnable wake) {
    this.wake = wake;
  }

  /** Any thread may ask. */
  long earliestExpiryMs() {
    return earliestExpiryMs;
  }

  /** Any thread may ask. */
  long lastSweepMs() {
    return lastSweepMs;
  }

  /** Ends the pause between two sweeps. From any thread. */
  void hurry() {
    hurried = true;
    wakeWorker();
  }

  /** From any thread. */
  void wakeWorker() {
    wake.run();
  }

  /** Once in each pass of the loop. */
  void poll() {
    if (hurried && walk == null) {
      hurried = false;
      if (table.earliestExpiryMs() <= clockMs.getAsLong()) {
        loop.schedule(timer, metCopies ? pauseEndNs : loop.nowNs());
      }
    }
    arm();
  }

  /** Sets the timer if any entry will expire. A table with none costs nothing. */
  private void arm() {
    if (earliestExpiryMs != table.earliestExpiryMs()) {
      earliestExpiryMs = table.earliestExpiryMs();
    }
    if (!timer.isScheduled() && table.earliestExpiryMs() != Long.MAX_VALUE) {
      long dueNs = MILLISECONDS.toNanos(table.earliestExpiryMs() - clockMs.getAsLong());
      long pauseNs = Math.max(MIN_PAUSE_NS, PAUSE_FACTOR * searchedNs);
      pauseEndNs = loop.nowNs() + Math.min(MAX_WAIT_NS, PAUSE_FACTOR * searchedNs);
      searchedNs = 0;
      loop.schedule(timer, loop.nowNs() + Math.min(MAX_WAIT_NS, Math.max(pauseNs, dueNs)));
    }
  }

  private void step() {
    if (walk == null && table.earliestExpiryMs() <= clockMs.getAsLong()) {
      walk = table.walkExpired(clockMs.getAsLong());
      changesSeen = pipeline.changes();
      refusalsSeen = pipeline.refusals();
      metCopies = false;
    }
    if (walk != null && pipeline.refusals() > refusalsSeen) {
      // The log takes nothing, so the same entries would only come round again.
      walk = null;
      loop.schedule(timer, loop.nowNs() + MAX_WAIT_NS);
    } else if (walk == null || !advance(walk)) {
      lastSweepMs = walk == null ? lastSweepMs : clockMs.getAsLong();
      walk = null;
      arm();
    } else {
      loop.schedule(timer, loop.nowNs() + (pipeline.mayDelete() ? 1 : MILLISECONDS.toNanos(1)));
    }
  }

  /** Outpaces the clients' writes, each of which may be another entry to sweep. */
  private boolean advance(TableWalk walk) {
    long budget = ENTRIES_PER_STEP + 2 * (pipeline.changes() - changesSeen);
    TableWalk.Step step = TableWalk.Step.PAUSE;
    while (budget > 0 && step != TableWalk.Step.END && pipeline.mayDelete()) {
      long startNs = loop.nowNs();
      step = walk.next();
      searchedNs += loop.nowNs() - startNs;
      budget -= step == TableWalk.Step.ENTRY ? 1 : ENTRIES_PER_STEP;
      if (step == TableWalk.Step.ENTRY) {
        int shard = Shards.of(walk.keyHash());
        // A backup's entries go when its primary's deletes arrive.
        if (servingState.serves(shard)
            && !pipeline.putsOff(shard)
            && !locks.isLocked(walk.keyHash())) {
          pipeline.intake.expire(walk.keyHash(), walk.key());
        } else {
          metCopies = true;
        }
      }
    }
    changesSeen = pipeline.changes();
    return step != TableWalk.Step.END;
  }
}
