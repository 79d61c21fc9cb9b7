package io.batonkv.transport.schedule;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

/**
 * How long light links hold a call for others to join it. Fuller datagrams shorten the node's
 * queues, steeply at first and then hardly at all, so the least wait in all is with a hold of
 * several times what is left of the queue. It cannot leave the NIC idle for long, since it falls to
 * zero while nothing queues.
 */
final class HoldTime {
  private static final int TIMES_THE_QUEUE = 4;

  /** Past this, a queue at the node does the batching. */
  private static final double MAX_NS = MILLISECONDS.toNanos(2);

  // A hold that grows by a quarter of the time that passes takes a quarter off the datagrams
  // meanwhile. So it moves at gentle slopes, and rests where about a tenth of reports ask for more.
  private static final double RISE = 1.0 / 4;
  private static final double FALL = 1.0 / 64;

  /** A long hold also decays, with this time constant. */
  private static final double DECAY_NS = MILLISECONDS.toNanos(16);

  /** A NIC that is full starves its heaviest link first, and few of the reports are that link's. */
  private static final double RISE_FOR_HEAVY = 1;

  private long heardAtNs;
  private double exactNs;
  private volatile int ns;

  /** Any thread may ask. */
  int ns() {
    return ns;
  }

  void reset() {
    exactNs = 0;
    ns = 0;
  }

  void onLatency(long nowNs, long latencyNs, long idleNs, boolean heavy) {
    double elapsedNs = (double) Math.max(0, nowNs - heardAtNs);
    heardAtNs = Math.max(heardAtNs, nowNs);
    double wantedNs = Math.min(TIMES_THE_QUEUE * (double) (latencyNs - 2 * idleNs), MAX_NS);
    if (wantedNs > exactNs) {
      // One report cannot more than double it, since its sender may merely have been paused.
      double stepNs =
          Math.min((heavy ? RISE_FOR_HEAVY : RISE) * elapsedNs, exactNs + (double) idleNs);
      exactNs = Math.min(wantedNs, exactNs + stepNs);
    } else {
      double stepNs = (FALL + exactNs / DECAY_NS) * elapsedNs;
      exactNs = Math.max(0, Math.max(wantedNs, exactNs - stepNs));
    }
    ns = (int) exactNs;
  }
}
