package io.batonkv.transport.link;

/** An action that a {@link Loop} runs at a deadline. Reusable, so arming it allocates nothing. */
public final class Timer {
  static final int UNSCHEDULED = -1;

  final Runnable action;
  long deadlineNs;
  int heapIndex = UNSCHEDULED;

  public Timer(Runnable action) {
    this.action = action;
  }

  /** Meaningful while scheduled. */
  public long deadlineNs() {
    return deadlineNs;
  }

  public boolean isScheduled() {
    return heapIndex != UNSCHEDULED;
  }
}
