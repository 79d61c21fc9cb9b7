package io.batonkv.client.internal.session;

import static java.util.concurrent.TimeUnit.MICROSECONDS;

/**
 * Weighs what a link carries, and says when the node should hear of it. An idle link says nothing.
 */
final class Demand {
  /** An operation counts as one, and one more for each so many bytes: a NIC takes about as long. */
  private static final int BYTES_PER_UNIT = 256;

  private static final int UNITS_PER_REPORT = 512;
  private static final long MIN_INTERVAL_NS = MICROSECONDS.toNanos(500);

  private long units;
  private long operations;
  private long unreported = UNITS_PER_REPORT * 3 / 4;
  private long notBeforeNs;
  private int reported;
  private boolean awaitingAdvice;

  /**
   * Calls that take any rail keep the reports coming, but are not what the link's own rail carries.
   */
  void add(Call call, int bytes) {
    int weight = 1 + bytes / BYTES_PER_UNIT;
    unreported += weight;
    if (!call.takesAnyRail()) {
      units += weight;
      operations++;
    }
  }

  boolean isDue(long nowNs) {
    return unreported >= UNITS_PER_REPORT && nowNs >= notBeforeNs && !awaitingAdvice;
  }

  /** The weight of so many calls like the recent ones, for a report that is about to go. */
  int report(long nowNs, int calls) {
    long weight = operations == 0 ? 0 : calls * units / operations;
    units = 0;
    operations = 0;
    unreported = 0;
    notBeforeNs = nowNs + MIN_INTERVAL_NS;
    awaitingAdvice = true;
    reported = (int) Math.min(weight, Integer.MAX_VALUE);
    return reported;
  }

  int reported() {
    return reported;
  }

  void onAdvice() {
    awaitingAdvice = false;
  }
}
