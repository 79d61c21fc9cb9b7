package io.batonkv.transport.schedule;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

/**
 * What all senders did in a stretch of time. The node counts the calls in datagrams itself. It
 * never sees a READ, so for the rest each mark stands for a fixed number of operations.
 */
final class GoodputSample {
  /** Enough for an error of 6%, when senders are out of step. */
  private static final int MARKS = 256;

  private static final long MIN_NS = MILLISECONDS.toNanos(1);
  private static final long MAX_NS = MILLISECONDS.toNanos(250);

  /** Fewer reports are too rough to start a trial on. */
  private static final int MIN_LATENCIES = 64;

  /** A NIC that has any time to spare answers within so many times its best latency. */
  private static final int SLOW_RATIO = 8;

  /** Not a majority, because an overloaded NIC may leave all its backlog to a few heavy links. */
  private static final double SLOW_SHARE = 0.03;

  final long startNs;
  long endNs;

  /** The links that were in use at the end. */
  int links;

  /** The least latency that any sender has seen, which stands for an idle NIC's. */
  long bestLatencyNs;

  long ops;
  long heavyOps;

  /** Those that came on connections. */
  long requests;

  long datagrams;
  long datagramOps;

  /** The workers' time that those datagrams took. */
  long datagramNs;

  int marks;
  int lightMarks;
  int eagerMarks;

  /** Those that were made before their links heard of their present mode. */
  int staleMarks;

  private int latencies;
  private int slowLatencies;
  private double latencySumNs;
  private long inFlightSum;

  GoodputSample(long startNs) {
    this.startNs = startNs;
    endNs = startNs;
  }

  /** A hold is no queue, and is left out of the mean. But a long one is a sign of congestion. */
  void addLatency(long latencyNs, long heldNs, int inFlight, long bestNs) {
    latencies++;
    slowLatencies += latencyNs + heldNs > SLOW_RATIO * bestNs ? 1 : 0;
    latencySumNs += (double) latencyNs;
    inFlightSum += inFlight;
  }

  boolean isComplete(long nowNs) {
    return nowNs - startNs >= (marks >= MARKS ? MIN_NS : MAX_NS);
  }

  /** This sample and the one that came next, as one. */
  GoodputSample plus(GoodputSample next) {
    GoodputSample sum = new GoodputSample(startNs);
    sum.add(this);
    sum.add(next);
    return sum;
  }

  /** Operations in a nanosecond. */
  double goodput() {
    return (double) ops / (double) Math.max(1, endNs - startNs);
  }

  double latencyNs() {
    return latencySumNs / Math.max(1, latencies);
  }

  /** The operations that a busy link has in flight. */
  double depth() {
    return Math.max(1, (double) inFlightSum / Math.max(1, latencies));
  }

  boolean isCongested() {
    return links >= ModeSearch.CONGESTED_LINKS
        && latencies >= MIN_LATENCIES
        && slowLatencies > SLOW_SHARE * latencies;
  }

  boolean isMostlyEager() {
    return 2 * eagerMarks > lightMarks;
  }

  private void add(GoodputSample other) {
    endNs = other.endNs;
    links = other.links;
    bestLatencyNs = other.bestLatencyNs;
    ops += other.ops;
    heavyOps += other.heavyOps;
    requests += other.requests;
    datagrams += other.datagrams;
    datagramOps += other.datagramOps;
    datagramNs += other.datagramNs;
    marks += other.marks;
    lightMarks += other.lightMarks;
    eagerMarks += other.eagerMarks;
    staleMarks += other.staleMarks;
    latencies += other.latencies;
    slowLatencies += other.slowLatencies;
    latencySumNs += other.latencySumNs;
    inFlightSum += other.inFlightSum;
  }
}
