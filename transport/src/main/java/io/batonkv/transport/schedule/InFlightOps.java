package io.batonkv.transport.schedule;

/**
 * Counts a link's posts of one kind that are in flight, and times one of them at a time. They
 * complete nearly in order, so the timed one is done when as many as were then in flight are.
 */
final class InFlightOps {
  private int count;
  private int untilTimedDone;
  private int timedBehind;
  private long timedFromNs;
  private int sampledInFlight;
  private long latencyNs;
  private long bestLatencyNs;

  int count() {
    return count;
  }

  /** Zero until something has completed. */
  long latencyNs() {
    return latencyNs;
  }

  long bestLatencyNs() {
    return bestLatencyNs;
  }

  /**
   * Whether the post that is being timed, or else the last that was, has taken longer than this.
   */
  boolean isSlowerThan(long limitNs, long nowNs) {
    return latencyNs > limitNs || (untilTimedDone > 0 && nowNs - timedFromNs > limitNs);
  }

  void onPosted(long nowNs) {
    count++;
    if (untilTimedDone == 0) {
      untilTimedDone = count;
      timedBehind = count;
      timedFromNs = nowNs;
    }
  }

  void onDone(long nowNs) {
    count--;
    if (untilTimedDone > 0 && --untilTimedDone == 0) {
      latencyNs = nowNs - timedFromNs;
      bestLatencyNs = bestLatencyNs == 0 ? latencyNs : Math.min(bestLatencyNs, latencyNs);
      // The one that had just completed was still counted when its successor was posted.
      sampledInFlight = Math.max(1, timedBehind - 1);
    }
  }

  /** For a link whose node does not listen, which is spared the clock. */
  void onPostedUntimed() {
    count++;
  }

  /**
   * Gives each sample once, so that a quiet link does not keep repeating an old one. The latency is
   * that of a call which finds {@code held} others waiting to be posted.
   */
  void describe(SenderReport report, int held) {
    report.inFlight = sampledInFlight;
    report.latencyNs = latencyNs + latencyNs * held / Math.max(1, sampledInFlight);
    report.bestLatencyNs = bestLatencyNs;
    sampledInFlight = 0;
  }
}
