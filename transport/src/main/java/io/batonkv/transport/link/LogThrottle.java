package io.batonkv.transport.link;

import static java.util.concurrent.TimeUnit.SECONDS;

import org.slf4j.Logger;

/** Keeps a flood of like events to a few log lines in ten seconds. Any thread may use it. */
public final class LogThrottle {
  private static final long INTERVAL_NS = SECONDS.toNanos(10);

  private final Logger log;
  private final int burst;
  private long intervalEndNs = Long.MIN_VALUE;
  private int lines;
  private long leftOut;

  /** The first {@code burst} of each interval are logged. */
  public LogThrottle(Logger log, int burst) {
    this.log = log;
    this.burst = burst;
  }

  public synchronized void warn(long nowNs, String line) {
    if (nowNs >= intervalEndNs) {
      intervalEndNs = nowNs + INTERVAL_NS;
      lines = 0;
    }
    if (lines == burst) {
      leftOut++;
      return;
    }
    lines++;
    log.warn("{}{}", line, leftOut == 0 ? "" : " (" + leftOut + " such lines were left out)");
    leftOut = 0;
  }
}
