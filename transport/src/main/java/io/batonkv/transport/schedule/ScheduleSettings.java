package io.batonkv.transport.schedule;

import java.time.Duration;

/**
 * How a node schedules. A value outside its limits is refused with the flag's name.
 *
 * @param maxWait the longest that a link waits for a turn
 * @param window how many links are active at once, or {@link #ADAPTIVE}
 */
public record ScheduleSettings(boolean enabled, Duration maxWait, int window) {
  /** An adaptive window starts open. */
  public static final int ADAPTIVE = Scheduler.OPEN;

  /** Long enough for 10,000 links to have full turns at 8 million operations a second. */
  public static final Duration DEFAULT_MAX_WAIT = Duration.ofMillis(250);

  public static final ScheduleSettings AUTO =
      new ScheduleSettings(true, DEFAULT_MAX_WAIT, ADAPTIVE);
  public static final ScheduleSettings OFF =
      new ScheduleSettings(false, DEFAULT_MAX_WAIT, ADAPTIVE);

  private static final int MAX_WINDOW = 1_000_000;

  public ScheduleSettings {
    if (maxWait.compareTo(Duration.ofNanos(10_000)) < 0
        || maxWait.compareTo(Duration.ofHours(1)) > 0) {
      throw new IllegalArgumentException("--max-wait must be from 10us to 1h");
    }
    if (window < 0 || window > MAX_WINDOW) {
      throw new IllegalArgumentException(
          "--window is " + window + "; it must be from 1 to " + MAX_WINDOW);
    }
    if (!enabled && window != ADAPTIVE) {
      throw new IllegalArgumentException("--window has no meaning with --schedule off");
    }
  }

  /**
   * For a fabric with no connection cache, where turns cannot pay: only a pinned window applies.
   */
  public ScheduleSettings withoutCache() {
    return window == ADAPTIVE ? OFF : this;
  }
}
