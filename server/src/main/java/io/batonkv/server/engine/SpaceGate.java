package io.batonkv.server.engine;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.protocol.wire.Status;
import io.batonkv.server.log.Log;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import java.util.Locale;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The step at which a write {@linkplain #take takes its room}: within {@code --max-data}, on the
 * disk, and on the other copies of its shard. All the rest is about a write that does not fit.
 *
 * <p>It waits while the room is on its way: entries that have expired or are to be evicted hold it,
 * on any worker, or a snapshot is about to free it on the disk. Nothing is queued here. The store
 * says that it has no room, so requests stay where they are, and each millisecond it lets them try
 * again. A wait covers the entries that had expired when it began, so it ends even if entries
 * expire all the time.
 *
 * <p>Otherwise it is refused. The gate follows the last such write until it would fit, so that the
 * node stops reporting a {@link Refusal} when there is room, even if no client tries again.
 */
final class SpaceGate {
  private static final long RECHECK_NS = MILLISECONDS.toNanos(100);
  private static final long RETRY_NS = MILLISECONDS.toNanos(1);

  /** With no room freed for so long, none is coming. Another node's sweeper pauses for less. */
  private static final long PATIENCE_NS = SECONDS.toNanos(2);

  /** After such a wait, writes are refused at once for this long. */
  private static final long REST_NS = SECONDS.toNanos(30);

  private enum State {
    IDLE,
    BLOCKED,
    /** For one pass of the loop, in which the writes that waited are decided again. */
    RETRYING
  }

  private final Loop loop;
  private final Capacity capacity;
  private final Log log;
  private final ServingState servingState;
  private final Supplier<ReplicationHooks> copies;
  private final LongSupplier clockMs;

  /** It only ends the loop's sleep, so that {@link #poll} runs. */
  private final Timer retry = new Timer(() -> {});

  private State state = State.IDLE;
  private long beganAtMs;
  private long lowestUsedBytes;
  private long addedBytes;
  private long addedAtBegin;
  private long giveUpAtNs;
  private long copiesToldAtNs;
  private long restUntilNs = Long.MIN_VALUE;

  /** An entry that had expired by this time outlasted the last wait. Zero if none did. */
  private long stuckByMs;

  // The present run of tries by transactions.
  private long firstTryNs;
  private long lastTryNs = Long.MIN_VALUE;

  // The last write that was refused.
  private final Timer recheck = new Timer(this::recheck);
  private boolean refusing;
  private int refusedShard;
  private long refusedGrowth;
  private int refusedBytes;
  private long limit;

  SpaceGate(
      Loop loop,
      Capacity capacity,
      Log log,
      ServingState servingState,
      Supplier<ReplicationHooks> copies,
      LongSupplier clockMs) {
    this.servingState = servingState;
    this.copies = copies;
    this.loop = loop;
    this.capacity = capacity;
    this.log = log;
    this.clockMs = clockMs;
  }

  /**
   * Takes the room for a change that adds {@code growth} to the capacity, and {@code bytes} to the
   * log behind the {@code bytesAhead} that it has yet to be given. If there is none, the write must
   * wait if the gate now {@link #isBlocked}, and is otherwise refused for the {@link #limit}.
   *
   * @param wanted what to evict for it: the growth, or more if it is one step of several. Nothing
   *     is evicted for more than the node can ever hold.
   */
  boolean take(int shard, long growth, long wanted, int bytes, int bytesAhead) {
    Refusal.Cause lack;
    limit = copies.get().lackOfRoom(shard, growth, bytes);
    if (limit != ReplicationHooks.ROOM) {
      lack = Refusal.Cause.COPY;
    } else if (!capacity.tryAdd(growth)) {
      lack = Refusal.Cause.STORE;
      limit = capacity.maxBytes();
    } else if (!log.hasRoomFor(bytesAhead + bytes)) {
      // The disk is asked last, so that it counts the new entry among the live ones.
      capacity.add(-growth);
      lack = Refusal.Cause.DISK;
      limit = Store.DISK_IS_FULL;
    } else {
      if (growth > 0) {
        addedBytes += growth;
        onGrown();
      }
      return true;
    }
    boolean evicting =
        servingState.evicts()
            && switch (lack) {
              case STORE -> wanted <= limit;
              case COPY -> limit != Store.DISK_IS_FULL && bytes <= limit;
              case DISK -> false;
            };
    if (evicting && lack == Refusal.Cause.STORE) {
      capacity.want(wanted, loop.nowNs());
    }
    if (!holdsBack(lack, evicting)) {
      onRefused(shard, growth, bytes);
    }
    return false;
  }

  /** The number of the {@link Status#FULL} reply to the write that was just refused. */
  long limit() {
    return limit;
  }

  /** Reports a refusal for as long as such a write would not fit. */
  void onRefused(int shard, long growth, int bytes) {
    refusing = true;
    refusedShard = shard;
    refusedGrowth = growth;
    refusedBytes = bytes;
    if (!recheck.isScheduled()) {
      recheck();
    }
  }

  /**
   * For a transaction that did not fit. It cannot wait here, so its client tries again, and each
   * try would begin a new wait. This ends a run of such tries as one wait would end.
   */
  boolean isWorthRetrying() {
    long nowNs = loop.nowNs();
    if (nowNs >= lastTryNs + RECHECK_NS) {
      firstTryNs = nowNs;
    }
    lastTryNs = nowNs;
    return isBlocked() && nowNs - firstTryNs < PATIENCE_NS;
  }

  void onRetryFitted() {
    lastTryNs = Long.MIN_VALUE;
  }

  long addedBytes() {
    return addedBytes;
  }

  boolean isBlocked() {
    return state == State.BLOCKED;
  }

  /** Once in each pass of the loop. Returns whether the writes may now try again. */
  boolean poll() {
    if (state == State.RETRYING) {
      state = State.IDLE;
    } else if (state == State.BLOCKED && !retry.isScheduled()) {
      state = State.RETRYING;
    }
    return state == State.RETRYING;
  }

  /** Returns whether a write that lacks room should wait, and if so, blocks the store. */
  private boolean holdsBack(Refusal.Cause lack, boolean evicting) {
    long nowNs = loop.nowNs();
    if (nowNs < restUntilNs) {
      return false;
    }
    // A busy cache may never be idle, but its writes get through.
    if (state == State.IDLE || (evicting && addedBytes != addedAtBegin)) {
      begin(nowNs);
    }
    boolean sweeping = capacity.earliestExpiryMs() <= beganAtMs;
    if (sweeping) {
      copiesToldAtNs = nowNs + copies.get().roomLagNs();
    }
    boolean coming =
        evicting
            || sweeping
            || (lack == Refusal.Cause.COPY && nowNs < copiesToldAtNs)
            || (lack == Refusal.Cause.DISK && log.isMakingRoom());
    if (!coming || !isPatient(nowNs)) {
      return false;
    }
    capacity.hurryWorkers();
    state = State.BLOCKED;
    loop.schedule(retry, nowNs + RETRY_NS);
    return true;
  }

  /**
   * A write has fitted, so one that was refused was only too large. That also ends a rest, unless
   * the entry that was waited for is still there.
   */
  private void onGrown() {
    refusing = false;
    if (stuckByMs == 0 || servingState.evicts() || capacity.earliestExpiryMs() > stuckByMs) {
      restUntilNs = Long.MIN_VALUE;
      stuckByMs = 0;
    }
  }

  private void begin(long nowNs) {
    beganAtMs = clockMs.getAsLong();
    addedAtBegin = addedBytes;
    lowestUsedBytes = capacity.usedBytes();
    giveUpAtNs = nowNs + PATIENCE_NS;
    long sinceSweepNs = MILLISECONDS.toNanos(Math.max(0, beganAtMs - capacity.lastSweepMs()));
    copiesToldAtNs = nowNs + Math.max(0, copies.get().roomLagNs() - sinceSweepNs);
  }

  private boolean isPatient(long nowNs) {
    if (capacity.usedBytes() < lowestUsedBytes) {
      lowestUsedBytes = capacity.usedBytes();
      giveUpAtNs = nowNs + PATIENCE_NS;
    }
    if (nowNs >= giveUpAtNs) {
      restUntilNs = nowNs + REST_NS;
      stuckByMs = capacity.earliestExpiryMs() <= beganAtMs ? beganAtMs : 0;
    }
    return nowNs < giveUpAtNs;
  }

  private void recheck() {
    Refusal refusal = refusing ? diagnose(refusedShard, refusedGrowth, refusedBytes) : null;
    if (refusal == null) {
      capacity.withdrawRefusal(this);
    } else {
      capacity.reportRefusal(this, refusal, loop.nowNs());
      loop.schedule(recheck, loop.nowNs() + RECHECK_NS);
    }
  }

  private @Nullable Refusal diagnose(int shard, long growth, int bytes) {
    long used = capacity.usedBytes();
    if (growth > Math.max(0, capacity.maxBytes() - used)) {
      return new Refusal(
          Refusal.Cause.STORE,
          String.format(
              Locale.ROOT,
              "the store is full: it holds %,d of the %,d bytes of --max-data, and a write needs %,d"
                  + " more; delete keys, or restart with a higher --max-data",
              used,
              capacity.maxBytes(),
              growth));
    }
    String disk = log.whyNoRoomFor(growth + bytes);
    if (disk != null) {
      return new Refusal(Refusal.Cause.DISK, disk);
    }
    long lack = copies.get().lackOfRoom(shard, growth, bytes);
    if (lack == ReplicationHooks.ROOM) {
      return null;
    }
    return new Refusal(
        Refusal.Cause.COPY,
        lack == Store.DISK_IS_FULL
            ? "the disk of another node with a copy of shard "
                + shard
                + " is full; make room on it, or delete keys"
            : String.format(
                Locale.ROOT,
                "another node with a copy of shard %d is full, at its --max-data of %,d bytes;"
                    + " delete keys, or restart that node with a higher --max-data",
                shard,
                lack));
  }
}
