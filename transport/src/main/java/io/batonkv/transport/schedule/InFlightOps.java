package io.batonkv.transport.schedule;

import io.batonkv.transport.link.Loop;

/**
 * Counts a link's operations in flight, and times one of them at a time. They complete nearly in
 * order, so the timed one is done when as many as were then in flight are.
 */
final class InFlightOps {
  private final Loop loop;
  private int count;
  private int untilTimedDone;
  private int timedBehind;
  private long timedFromNs;
  private int sampledInFlight;
  private long latencyNs;
  private long bestLatencyNs;

  InFlightOps(Loop loop) {
    this.loop = loop;
  }

  int count() {
    return count;
  }

  /** Zero until something has completed. */
  long bestLatencyNs() {
    return bestLatencyNs;
  }

  void onPosted(long nowNs) {
    count++;
    if (untilTimedDone == 0) {
      untilTimedDone = count;
      timedBehind = count;
      timedFromNs = nowNs;
    }
  }

  /** Spares the clock when nobody would hear the result. */
  void onPostedUntimed() {
    count++;
  }

  void onDone() {
    count--;
    if (untilTimedDone > 0 && --untilTimedDone == 0) {
      latencyNs = loop.nowNs() - timedFromNs;
      bestLatencyNs = bestLatencyNs == 0 ? latencyNs : Math.min(bestLatencyNs, latencyNs);
      // The one that had just completed was still counted when its successor was posted.
      sampledInFlight = Math.max(1, timedBehind - 1);
    }
  }

  /** Gives each sample once, so that a quiet link does not keep repeating an old one. */
  void describe(SenderReport report) {
    report.inFlight = sampledInFlight;
    sampledInFlight = 0;
    report.latencyNs = latencyNs;
    report.bestLatencyNs = bestLatencyNs;
  }
}
