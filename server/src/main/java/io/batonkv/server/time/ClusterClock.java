package io.batonkv.server.time;

import static io.batonkv.server.time.ClusterTime.TOLERANCE_MS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.util.ArrayList;
import java.util.List;
import java.util.function.LongSupplier;

/**
 * One node's view of {@link ClusterTime}. It runs on the monotonic clock, and is set by the leader
 * or, while the node is alone, by the node's wall clock. Reading it takes no lock.
 */
public final class ClusterClock implements ExpiryClock {
  /** What has set the clock. */
  private enum Source {
    /** Nothing yet. The node is a member, and serves nothing until it has the time. */
    NONE,
    OWN_WALL_CLOCK,
    LEADER
  }

  /** The clock read {@code time} at {@code atNs}, and reads no less than {@code floorMs}. */
  private record Anchor(ClusterTime time, long atNs, long floorMs) {
    long msAt(long ns) {
      return time.timeMs() + NANOSECONDS.toMillis(ns - atNs);
    }

    Anchor withLead(long leadMs) {
      return new Anchor(new ClusterTime(time.timeMs(), leadMs), atNs, floorMs);
    }
  }

  private final LongSupplier monotonicNs;
  private final LongSupplier wallMs;
  private volatile Anchor anchor;
  private Source source = Source.OWN_WALL_CLOCK;

  /** The clocks of a new cluster's nodes have set it, and those nodes do not all vote yet. */
  private boolean founding;

  /** As of the last time that the clock was set, in this start or the one before. */
  private SavedTime latest;

  /** Starts as the clock of a node that is alone. A member then calls {@link #awaitLeader}. */
  public ClusterClock(LongSupplier monotonicNs, LongSupplier wallMs, SavedTime saved) {
    this.monotonicNs = monotonicNs;
    this.wallMs = wallMs;
    latest = saved;
    anchor = new Anchor(saved.time().resumedAt(wallMs.getAsLong()), monotonicNs.getAsLong(), 0);
  }

  @Override
  public long nowMs() {
    Anchor now = anchor;
    return Math.max(now.floorMs, now.msAt(monotonicNs.getAsLong()));
  }

  @Override
  public long leadMs() {
    return anchor.time.leadMs();
  }

  /** Forgets what only this node's wall clock has said, which its cluster must not take up. */
  public synchronized void awaitLeader() {
    source = founding ? Source.LEADER : Source.NONE;
    latest = latest.own() ? SavedTime.NONE : latest;
  }

  /**
   * Starts a new cluster of three or more at the median of its nodes' wall clocks. The founder
   * votes alone at first, and a wrong clock of its own would otherwise set a time that cannot be
   * taken back.
   */
  public synchronized void found(List<Long> othersWallsMs) {
    if (othersWallsMs.size() >= 2) {
      List<Long> wallsMs = new ArrayList<>(othersWallsMs);
      wallsMs.add(wallMs.getAsLong());
      wallsMs.sort(null);
      anchor =
          new Anchor(
              new ClusterTime(wallsMs.get((wallsMs.size() - 1) / 2), 0),
              monotonicNs.getAsLong(),
              0);
      founding = true;
    }
  }

  synchronized boolean isFounding() {
    return founding;
  }

  public synchronized boolean isSet() {
    return source != Source.NONE;
  }

  /** Follows any step in the wall clock of a node that is alone. */
  public synchronized void followOwnWallClock() {
    if (source == Source.OWN_WALL_CLOCK) {
      long wallNowMs = wallMs.getAsLong();
      moveTo(read().correctedBy(wallNowMs));
      latest = new SavedTime(read(), true, true);
    }
  }

  /**
   * Takes the time that the leader read at some moment of a round trip which has just ended. The
   * clock moves only as far as that proves it wrong, so a slow reply does not disturb it.
   */
  public synchronized void follow(ClusterTime told, long roundTripNs) {
    if (!told.isKnown() || told.timeMs() < latest.time().timeMs()) {
      return;
    }
    long nowNs = monotonicNs.getAsLong();
    Anchor old = anchor;
    long aheadMs = old.msAt(nowNs - roundTripNs) - told.timeMs();
    if (source == Source.NONE || old.msAt(nowNs) < told.timeMs()) {
      anchor = new Anchor(told, nowNs, source == Source.NONE ? 0 : old.floorMs);
    } else if (aheadMs > 0) {
      // The clock stands still until the leader's has caught up. It can have gained more than the
      // tolerance only while the node was long out of touch, and so served nobody.
      anchor = new Anchor(told, nowNs - roundTripNs, aheadMs <= TOLERANCE_MS ? nowMs() : 0);
    } else {
      anchor = old.withLead(told.leadMs());
    }
    source = Source.LEADER;
    latest = new SavedTime(told, skewMs() == 0, false);
  }

  /** How far the node's wall clock is ahead of its cluster's; zero if they agree. */
  public synchronized long skewMs() {
    long skewMs = wallMs.getAsLong() - read().wallMs();
    return source == Source.LEADER && Math.abs(skewMs) > TOLERANCE_MS ? skewMs : 0;
  }

  public synchronized ClockReport report() {
    long wallNowMs = wallMs.getAsLong();
    boolean wentBack = wallNowMs < latest.time().wallMs() - TOLERANCE_MS;
    return new ClockReport(
        wallNowMs, isSet() ? nowMs() : 0, latest.agrees() && !wentBack, latest.time());
  }

  /** What the next start is to be given. */
  public synchronized SavedTime toSave() {
    return latest;
  }

  public ClusterTime read() {
    return new ClusterTime(nowMs(), leadMs());
  }

  /** Takes the time that this node has worked out as the leader. */
  synchronized void lead(ClusterTime time) {
    moveTo(time);
    source = Source.LEADER;
    founding = false;
  }

  /** A clock that is set never moves back here. */
  private void moveTo(ClusterTime time) {
    anchor =
        source == Source.NONE || time.timeMs() > nowMs()
            ? new Anchor(time, monotonicNs.getAsLong(), 0)
            : anchor.withLead(time.leadMs());
  }
}
