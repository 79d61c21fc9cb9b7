package io.batonkv.server.engine;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.server.log.Log;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import java.util.function.LongSupplier;

/**
 * Makes a worker's writes wait, instead of being refused, while the room that one lacks is on its
 * way: expired entries hold it, on any worker, or a snapshot is about to free it on the disk.
 *
 * <p>Nothing is queued here. The store says that it has no room, so requests stay where they are,
 * and each millisecond it lets them try again. A wait covers the entries that had expired when it
 * began, so it ends even if entries expire all the time.
 */
final class SpaceWait {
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
  private final LongSupplier clockMs;

  /** It only ends the loop's sleep, so that {@link #poll} runs. */
  private final Timer retry = new Timer(() -> {});

  private State state = State.IDLE;
  private long beganAtMs;
  private long lowestUsedBytes;
  private long giveUpAtNs;
  private long copiesToldAtNs;
  private long restUntilNs = Long.MIN_VALUE;

  /** An entry that had expired by this time outlasted the last wait. Zero if none did. */
  private long stuckByMs;

  SpaceWait(Loop loop, Capacity capacity, Log log, LongSupplier clockMs) {
    this.loop = loop;
    this.capacity = capacity;
    this.log = log;
    this.clockMs = clockMs;
  }

  boolean isBlocked() {
    return state == State.BLOCKED;
  }

  /** Returns whether a write that lacks room should wait, and if so, blocks the store. */
  boolean holdsBack(Refusal.Cause lack, ReplicationHooks copies) {
    long nowNs = loop.nowNs();
    if (nowNs < restUntilNs) {
      return false;
    }
    if (state == State.IDLE) {
      begin(nowNs, copies);
    }
    boolean sweeping = capacity.earliestExpiryMs() <= beganAtMs;
    if (sweeping) {
      copiesToldAtNs = nowNs + copies.roomLagNs();
    }
    boolean coming =
        sweeping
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

  /** A write has fitted. That ends a rest, unless the entry that was waited for is still there. */
  void onGrown() {
    if (stuckByMs == 0 || capacity.earliestExpiryMs() > stuckByMs) {
      restUntilNs = Long.MIN_VALUE;
      stuckByMs = 0;
    }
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

  private void begin(long nowNs, ReplicationHooks copies) {
    beganAtMs = clockMs.getAsLong();
    lowestUsedBytes = capacity.usedBytes();
    giveUpAtNs = nowNs + PATIENCE_NS;
    long sinceSweepNs = MILLISECONDS.toNanos(Math.max(0, beganAtMs - capacity.lastSweepMs()));
    copiesToldAtNs = nowNs + Math.max(0, copies.roomLagNs() - sinceSweepNs);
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
}
