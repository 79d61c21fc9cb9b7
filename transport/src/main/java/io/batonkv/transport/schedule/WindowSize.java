package io.batonkv.transport.schedule;

/**
 * How many turns run at once: the fewest that keep the NIC busy, which is best for a cache of any
 * size. The window grows while READs in turns find no queue, and shrinks while they do.
 */
final class WindowSize {
  private static final int LEAST = 8;
  private static final int BUSY_RATIO = 2;
  private static final double STEP = 1 + 1.0 / 64;

  private double least = LEAST;
  private double exact = LEAST;
  private volatile int size = LEAST;

  /** Any thread may ask. */
  int get() {
    return size;
  }

  /** It starts at this size, and never goes below it. */
  void restart(int leastSize) {
    least = Math.max(LEAST, leastSize);
    set(least);
  }

  /**
   * Takes the latency of a READ in a turn.
   *
   * @param linksWait whether a larger window would have any use
   * @param caughtUp whether the turns that were granted under a larger window have ended
   */
  void onLatency(long latencyNs, long idleNs, boolean linksWait, boolean caughtUp) {
    if (latencyNs < BUSY_RATIO * idleNs) {
      set(linksWait ? Math.max(exact + 1, exact * STEP) : exact);
    } else if (caughtUp) {
      set(Math.max(least, exact / STEP));
    }
  }

  private void set(double next) {
    exact = next;
    size = (int) next;
  }
}
