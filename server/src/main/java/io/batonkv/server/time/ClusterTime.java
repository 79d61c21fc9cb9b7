package io.batonkv.server.time;

import java.nio.ByteBuffer;

/**
 * A moment in cluster time, which is the wall clock's time except that it never goes back. If the
 * wall clock is set back ten minutes, cluster time runs on and leads it by ten minutes from then
 * on. So every entry still lives as long as it was told to.
 *
 * @param timeMs what entries' expiries are compared with
 * @param leadMs how far that is ahead of the wall clock; nearly always zero
 */
public record ClusterTime(long timeMs, long leadMs) {
  public static final int BYTES = 16;

  /** Earlier than any other. */
  public static final ClusterTime UNKNOWN = new ClusterTime(0, 0);

  /** Clocks that differ by no more than this agree. */
  public static final long TOLERANCE_MS = 1000;

  public static ClusterTime get(ByteBuffer in) {
    return new ClusterTime(in.getLong(), in.getLong());
  }

  public void put(ByteBuffer out) {
    out.putLong(timeMs).putLong(leadMs);
  }

  public boolean isKnown() {
    return timeMs > 0;
  }

  public long wallMs() {
    return timeMs - leadMs;
  }

  ClusterTime orLater(ClusterTime other) {
    return other.timeMs > timeMs ? other : this;
  }

  /**
   * This moment, given what the wall clock reads at it. The lead changes only by whole steps, so
   * that users are told the same expiry each time they ask.
   */
  ClusterTime correctedBy(long wallNowMs) {
    long aheadMs = timeMs - wallNowMs;
    if (aheadMs <= TOLERANCE_MS) {
      return new ClusterTime(Math.max(timeMs, wallNowMs), 0);
    }
    return Math.abs(aheadMs - leadMs) <= TOLERANCE_MS ? this : new ClusterTime(timeMs, aheadMs);
  }

  /**
   * The time after a stop that began at this moment, of whose length only the wall clock can tell.
   * One that has made up most of the lead may just have been put right. Its gain is then not
   * counted on top of the lead, since to expire entries early is worse than to expire them late.
   */
  ClusterTime resumedAt(long wallNowMs) {
    long stoppedMs = wallNowMs - wallMs();
    long countedMs = stoppedMs < 0 || stoppedMs > leadMs / 2 ? 0 : stoppedMs;
    return new ClusterTime(timeMs + countedMs, leadMs).correctedBy(wallNowMs);
  }
}
