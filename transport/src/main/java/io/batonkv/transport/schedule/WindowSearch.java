package io.batonkv.transport.schedule;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import org.jspecify.annotations.Nullable;

/**
 * Chooses the window from samples of goodput. A NIC's cache cannot be queried, and latency also
 * rises with a busy CPU or network, so latency only prompts a trial and goodput alone decides it.
 *
 * <p>A trial starts from a window that just keeps the NIC busy, and doubles or halves it while that
 * gains. It stops where the gain does, which is usually far below the cache's size, so that probing
 * seldom falls over that edge. The window stays only while it beats what no window gave.
 */
final class WindowSearch {
  private static final int MIN_WINDOW = 8;

  // With fewer links busy, or less queueing, no window could bind or help.
  static final int CONGESTED_LINKS = 32;
  private static final int CONGESTED_LATENCY_RATIO = 2;

  /**
   * What one link sends or is sent before it first waits: a grant, its passes, a knock and a
   * credit.
   */
  private static final int MESSAGES_TO_JOIN = TurnGate.WORTHWHILE_OPS + 2;

  private static final int DRAIN_SLACK = 4;
  private static final double LONGEST_DRAIN_NS = 2e9;

  private static final double GAIN_TO_MOVE = 1.02;

  /** Clear of the error in a sample of the open window, so that luck does not make links wait. */
  private static final double GAIN_TO_SCHEDULE = 1.08;

  private static final double CHANGE = 1.1;
  private static final double COLLAPSE = 1.25;

  // Probes cost throughput, so each that changes nothing puts the next further off.
  private static final int FIRST_SAMPLES_TO_HOLD = 40;
  private static final int LAST_SAMPLES_TO_HOLD = 640;

  /** One bad sample may be a collector's pause. */
  private static final int SAMPLES_TO_BELIEVE = 3;

  // A trial is repeated after so many times its own length, doubled whenever it ends the same.
  private static final int FIRST_PATIENCE = 100;
  private static final int LAST_PATIENCE = 6400;
  private static final int PATIENCE_AFTER_CHANGE = 20;
  private static final long LONGEST_TRIAL_NS = MILLISECONDS.toNanos(250);
  private static final long LONGEST_PATIENCE_NS = SECONDS.toNanos(300);

  private enum Phase {
    OPEN,
    PROBING,
    HOLDING
  }

  private Phase phase = Phase.OPEN;
  private int window = Scheduler.OPEN;

  /** The sample before this one, while both show congestion with no window. */
  private @Nullable GoodputSample congested;

  /** What no window gave when the latest trial began. */
  private GoodputSample open = new GoodputSample(0, 0, 0, 0, 0, 0);

  private boolean inTrial;
  private boolean draining;
  private boolean lastTrialWon;
  private long trialStartNs;
  private long trialEndNs;
  private int patience = FIRST_PATIENCE / 2;

  /** A window that is past the cache's edge. It is not tried again before the next trial. */
  private int tooLarge;

  private int best;
  private double bestGoodput;
  private boolean growing;
  private boolean otherWayUntried;
  private int samplesToHold;
  private int samplesHeld;
  private int samplesChanged;
  private int samplesBeaten;

  boolean isProbing() {
    return phase == Phase.PROBING;
  }

  int window() {
    return window;
  }

  void onSample(GoodputSample sample) {
    switch (phase) {
      case OPEN -> watch(sample);
      case PROBING -> compare(sample);
      case HOLDING -> hold(sample);
    }
  }

  private void watch(GoodputSample sample) {
    GoodputSample previous = congested;
    boolean queueing =
        sample.latencyNs() > CONGESTED_LATENCY_RATIO * (double) sample.bestLatencyNs();
    congested = queueing && sample.busyLinks() >= CONGESTED_LINKS ? sample : null;
    if (previous == null || congested == null) {
      return;
    }
    GoodputSample better = previous.goodput() > sample.goodput() ? previous : sample;
    boolean worse =
        better.goodput() * CHANGE < open.goodput() || better.busyLinks() > 2 * open.busyLinks();
    // The last trial may have lost only to a burst that the open window could not keep up.
    boolean misjudged = bestGoodput > better.goodput() * CHANGE * GAIN_TO_SCHEDULE;
    if (lastTrialWon || misjudged || hasWaited(sample, worse ? PATIENCE_AFTER_CHANGE : patience)) {
      open = better;
      congested = null;
      inTrial = true;
      draining = true;
      tooLarge = Integer.MAX_VALUE;
      trialStartNs = previous.endNs();
      double toFillTheWire =
          better.busyLinks() * (double) better.bestLatencyNs() / better.latencyNs();
      phase = Phase.PROBING;
      window = (int) Math.max(2 * MIN_WINDOW, 2 * toFillTheWire);
      best = Scheduler.OPEN;
      bestGoodput = -1;
      growing = true;
      otherWayUntried = true;
    }
  }

  private void compare(GoodputSample sample) {
    if (draining) {
      // The sample in which the backlog ends is of no use either.
      draining = isStillDraining(sample);
      return;
    }
    boolean gained = sample.goodput() > bestGoodput * GAIN_TO_MOVE;
    if (window > best && sample.goodput() * COLLAPSE < bestGoodput) {
      tooLarge = window;
    }
    if (gained) {
      otherWayUntried &= best == Scheduler.OPEN;
      samplesToHold = FIRST_SAMPLES_TO_HOLD;
      best = window;
      bestGoodput = sample.goodput();
    }
    if (!(gained && step(sample)) && !turnRound(sample)) {
      conclude(sample);
    }
  }

  private void hold(GoodputSample sample) {
    boolean changed =
        sample.goodput() * CHANGE < bestGoodput || sample.goodput() > bestGoodput * CHANGE;
    samplesChanged = changed ? samplesChanged + 1 : 0;
    samplesBeaten = sample.goodput() < open.goodput() ? samplesBeaten + 1 : 0;
    samplesHeld++;
    if (samplesChanged == SAMPLES_TO_BELIEVE || samplesHeld == samplesToHold) {
      phase = Phase.PROBING;
      bestGoodput = sample.goodput();
      samplesToHold = Math.min(2 * samplesToHold, LAST_SAMPLES_TO_HOLD);
      growing = !growing;
      otherWayUntried = changed;
      if (!step(sample) && !turnRound(sample)) {
        conclude(sample);
      }
    } else if (samplesBeaten >= 2 * SAMPLES_TO_BELIEVE
        || 2 * sample.links() < open.links()
        || hasWaited(sample, patience)) {
      // Either no window would do as well, or what it would do is no longer known.
      reopen();
    }
  }

  /**
   * The backlog from before a trial lies ahead of its messages, and says nothing about the window.
   */
  private boolean isStillDraining(GoodputSample sample) {
    double drainNs = 2 * sample.latencyNs() + MESSAGES_TO_JOIN * open.links() / open.goodput();
    boolean slow = sample.latencyNs() == 0 || sample.latencyNs() > open.latencyNs() / 4;
    return slow
        && (double) (sample.endNs() - open.endNs())
            < Math.min(DRAIN_SLACK * drainNs, LONGEST_DRAIN_NS);
  }

  private boolean step(GoodputSample sample) {
    int next = growing ? 2 * best : best / 2;
    boolean possible = next >= MIN_WINDOW && next < Math.min(sample.links(), tooLarge);
    window = possible ? next : best;
    return possible;
  }

  private boolean turnRound(GoodputSample sample) {
    if (!otherWayUntried) {
      return false;
    }
    otherWayUntried = false;
    growing = !growing;
    return step(sample);
  }

  private void conclude(GoodputSample sample) {
    phase = Phase.HOLDING;
    window = best;
    samplesHeld = 0;
    samplesChanged = 0;
    if (inTrial && 2 * bestGoodput < open.goodput() && 2 * sample.busyLinks() < window) {
      // The load went away in mid-trial, which says nothing about the next.
      inTrial = false;
      trialStartNs = trialEndNs;
      reopen();
    } else if (inTrial) {
      boolean won = bestGoodput > open.goodput() * GAIN_TO_SCHEDULE;
      patience = won == lastTrialWon ? Math.min(2 * patience, LAST_PATIENCE) : FIRST_PATIENCE;
      lastTrialWon = won;
      inTrial = false;
      trialEndNs = sample.endNs();
      if (!won) {
        reopen();
      }
    }
  }

  private void reopen() {
    phase = Phase.OPEN;
    window = Scheduler.OPEN;
    samplesBeaten = 0;
  }

  private boolean hasWaited(GoodputSample sample, int trialLengths) {
    long trialNs = Math.min(trialEndNs - trialStartNs, LONGEST_TRIAL_NS);
    return sample.endNs() - trialEndNs >= Math.min(trialLengths * trialNs, LONGEST_PATIENCE_NS);
  }
}
