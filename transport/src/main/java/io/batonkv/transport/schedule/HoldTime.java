package io.batonkv.transport.schedule;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

/**
 * How long light links hold a call for others to join it: about as long as the slowest tenth of
 * calls have lately spent in queues. Fuller datagrams shorten those queues, so the two settle
 * together, and at zero on a node that keeps up. It cannot leave the NIC idle for long, since it
 * falls as soon as nothing queues.
 */
final class HoldTime {
  /** Past this, a queue at the node does the batching. */
  private static final double MAX_NS = MILLISECONDS.toNanos(2);

  // One report moves it only so far, since its sender may merely have been paused.
  private static final double RISE = 1.5;
  private static final double FALL = 1 - 1.0 / 32;

  private double exactNs;
  private volatile int ns;

  /** Any thread may ask. */
  int ns() {
    return ns;
  }

  void onLatency(long latencyNs, long idleNs) {
    double queuedNs = Math.min((double) (latencyNs - 2 * idleNs), MAX_NS);
    exactNs =
        queuedNs > exactNs ? Math.min(queuedNs, RISE * exactNs + (double) idleNs) : FALL * exactNs;
    ns = (int) exactNs;
  }
}
