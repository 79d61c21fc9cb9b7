package io.batonkv.transport.schedule;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import org.jspecify.annotations.Nullable;

/**
 * Turns senders' reports into samples of goodput.
 *
 * <p>Outside turns each mark stands for a fixed number of operations, and senders are out of step,
 * so counting marks is enough. Turns that began together end together, so counting those would
 * measure the waves. Instead the rate within a turn is multiplied by the number of turns under way.
 */
final class GoodputMeter {
  // A sample is ready with enough marks for a 6% error, or enough turns for less than that.
  private static final int MARKS = 256;
  private static final int TURNS = 256;
  private static final int TURN_OPS = 32_768;

  /** A sample of fewer reports is too rough to start a trial on. */
  private static final int MIN_LATENCIES = 64;

  private static final long MIN_NS = MILLISECONDS.toNanos(1);
  private static final long MAX_NS = MILLISECONDS.toNanos(250);

  private long restartedNs;
  private int turnsToSkip;
  private int active;
  private long activeSinceNs;
  private long bestLatencyNs = Long.MAX_VALUE;

  private boolean started;
  private long startNs;
  private int marks;
  private int turns;
  private long turnOps;
  private long turnNs;
  private double activeNs;
  private int latencies;
  private double logLatencySum;
  private long inFlightSum;

  /** Drops what was gathered, and starts again after so many turns. */
  void restart(long nowNs, int turnsToSkip) {
    restartedNs = nowNs;
    this.turnsToSkip = turnsToSkip;
    started = false;
  }

  void onTurnBegan(long nowNs) {
    changeActive(nowNs, 1);
  }

  void onTurnEnded(long nowNs, int ops, long lastedNs) {
    changeActive(nowNs, -1);
    turns++;
    turnOps += ops;
    turnNs += lastedNs;
    turnsToSkip--;
  }

  void onReport(SenderReport report, int newMarks) {
    marks += newMarks;
    if (report.inFlight > 0 && report.latencyNs > 0 && report.bestLatencyNs > 0) {
      latencies++;
      // A geometric mean, so that one sender's pause does not pass for everyone's congestion.
      logLatencySum += Math.log((double) report.latencyNs);
      inFlightSum += report.inFlight;
      bestLatencyNs = Math.min(bestLatencyNs, report.bestLatencyNs);
    }
  }

  /** Returns a sample once there is enough for one, and begins the next. */
  @Nullable GoodputSample poll(long nowNs, int links) {
    if (!started) {
      // If turns have stopped coming, waiting for them would leave the window shut for good.
      if (turnsToSkip <= 0 || nowNs - restartedNs >= MAX_NS) {
        begin(nowNs);
      }
      return null;
    }
    long elapsedNs = nowNs - startNs;
    boolean enough =
        marks >= MARKS || (turns >= Math.max(TURNS, 2 * active) && turnOps >= TURN_OPS);
    if (elapsedNs < (enough ? MIN_NS : MAX_NS) || (turns < active && elapsedNs < 16 * MAX_NS)) {
      return null;
    }
    changeActive(nowNs, 0);
    double opsInTurns = turnNs == 0 ? 0 : activeNs * (double) turnOps / (double) turnNs;
    double goodput = (opsInTurns + (double) marks * SenderReport.OPS_PER_MARK) / (double) elapsedNs;
    double latencyNs = latencies < MIN_LATENCIES ? 0 : Math.exp(logLatencySum / latencies);
    // Little's law gives the operations in flight, and each busy link has so many of them.
    double busyLinks =
        Math.min(links, goodput * latencyNs * latencies / (double) Math.max(1, inFlightSum));
    GoodputSample sample =
        new GoodputSample(nowNs, goodput, latencyNs, bestLatencyNs, busyLinks, links);
    begin(nowNs);
    return sample;
  }

  private void begin(long nowNs) {
    started = true;
    startNs = nowNs;
    activeSinceNs = nowNs;
    turnsToSkip = 0;
    marks = 0;
    turns = 0;
    turnOps = 0;
    turnNs = 0;
    activeNs = 0;
    latencies = 0;
    logLatencySum = 0;
    inFlightSum = 0;
  }

  private void changeActive(long nowNs, int change) {
    activeNs += (double) active * (double) (nowNs - activeSinceNs);
    activeSinceNs = nowNs;
    active += change;
  }
}
