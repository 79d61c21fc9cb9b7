package io.batonkv.transport.schedule;

/** Tells an observer of one link's first post in each interval. */
final class TouchReporter {
  private final TurnObserver observer;
  private long intervalEndNs;

  TouchReporter(TurnObserver observer) {
    this.observer = observer;
  }

  void add(long nowNs) {
    if (nowNs >= intervalEndNs) {
      intervalEndNs = nowNs - nowNs % TurnObserver.INTERVAL_NS + TurnObserver.INTERVAL_NS;
      observer.onTouched(nowNs);
    }
  }
}
