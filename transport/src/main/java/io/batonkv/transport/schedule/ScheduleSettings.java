package io.batonkv.transport.schedule;

import java.time.Duration;
import java.util.Locale;

/**
 * How a node schedules.
 *
 * @param maxWait the longest that a link waits for a turn
 * @param window how many links are active at once, or {@link #ADAPTIVE}
 * @param turnOps the operations of a full turn
 * @param passPercent the part of all operations that may go on free passes, each likely a cache
 *     miss
 */
public record ScheduleSettings(
    Policy policy, Duration maxWait, int window, int turnOps, int passPercent) {
  /** What a node may do about a NIC that thrashes. */
  public enum Policy {
    /** Datagrams or turns, whichever gains, and only while it does. */
    AUTO,
    OFF,
    /** Turns alone, while they gain. */
    TURNS,
    /** Light links always send datagrams. */
    DATAGRAMS
  }

  /** An adaptive window starts open. */
  public static final int ADAPTIVE = Scheduler.OPEN;

  /** Long enough for 10,000 links to have full turns at 8 million operations a second. */
  public static final Duration DEFAULT_MAX_WAIT = Duration.ofMillis(250);

  /** Spreads a turn's cache miss and two messages over enough operations to cost a few percent. */
  public static final int DEFAULT_TURN_OPS = 128;

  public static final int DEFAULT_PASS_PERCENT = 3;

  public static final ScheduleSettings AUTO =
      new ScheduleSettings(Policy.AUTO, DEFAULT_MAX_WAIT, ADAPTIVE);
  public static final ScheduleSettings OFF =
      new ScheduleSettings(Policy.OFF, DEFAULT_MAX_WAIT, ADAPTIVE);

  public ScheduleSettings(Policy policy, Duration maxWait, int window) {
    this(policy, maxWait, window, DEFAULT_TURN_OPS, DEFAULT_PASS_PERCENT);
  }

  public ScheduleSettings {
    if ((policy == Policy.OFF || policy == Policy.DATAGRAMS) && window != ADAPTIVE) {
      throw new IllegalArgumentException(
          "--window has no meaning with --schedule " + policy.name().toLowerCase(Locale.ROOT));
    }
  }

  /**
   * For a fabric with no connection cache, where turns cannot pay: only a pinned window applies.
   */
  public ScheduleSettings withoutCache() {
    return window == ADAPTIVE ? OFF : this;
  }
}
