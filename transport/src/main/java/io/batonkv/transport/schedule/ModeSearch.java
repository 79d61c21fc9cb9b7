package io.batonkv.transport.schedule;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import org.jspecify.annotations.Nullable;

/**
 * Chooses the light links' {@link Mode}. A NIC's cache cannot be queried, and latency also rises
 * with a busy CPU or network, so latency only prompts a trial and goodput decides it.
 *
 * <p>Datagrams are tried first, since they make nobody wait. Turns are tried only for links that
 * would fill them. A trial is made only if nothing that is known rules out a gain, and ends as soon
 * as it has cost half a millisecond's work.
 */
final class ModeSearch {
  /** With fewer links in use, no NIC thrashes. */
  static final int CONGESTED_LINKS = 32;

  // What a mode must gain over the last. Each is clear of the error in the samples that it
  // compares, which is largest when many links READ and each seldom reports.
  private static final double GAIN_OVER_OPEN = 1.08;
  private static final double GAIN_OVER_OTHER = 1.04;
  private static final double CLEAR_GAIN = 1.25;

  /** Under an open load goodput can hardly rise, so datagrams also win by emptying the queues. */
  private static final int LATENCY_CHANGE = 4;

  // A trial ends early for what it falls short of these shares of the goodput. Moving links to
  // turns takes two messages each, and repays that only once nearly all have moved. So turns have a
  // lower floor, and one that goes by the open NIC.
  private static final double FLOOR_FOR_DATAGRAMS = 0.95;
  private static final double FLOOR_FOR_TURNS = 0.85;

  /** With no datagrams, turns are the only cure, and are worth a deeper dip. */
  private static final double FLOOR_FOR_TURNS_ALONE = 0.6;

  private static final long SHORTFALL_NS = 500_000;

  /** A smaller shortfall may be only the chance timing of reports. */
  private static final int SHORTFALL_MARKS = 48;

  private static final int DATAGRAMS_TO_PROBE = 16;

  /** A probe's first datagrams are less full than later ones, but never by this much in cost. */
  private static final double HOPELESS = 2;

  private static final double BUSY_WORKERS = 0.9;

  /** The part of a worker's time that the first knocks of all its links may take. */
  private static final double KNOCK_SHARE = 1.0 / 3;

  /** With fewer calls in each, a datagram and its reply cost a NIC more than READs that hit. */
  private static final double GOOD_BATCH = 1.5;

  private static final long LONGEST_TRIAL_NS = SECONDS.toNanos(4);
  private static final long RECHECK_NS = SECONDS.toNanos(60);

  private enum Stage {
    STEADY,
    PROBING,
    TRYING
  }

  private final int workers;
  private final int opsPerMark;
  private final Patience forDatagrams = new Patience();
  private final Patience forTurns = new Patience();
  private Stage stage = Stage.STEADY;
  private LinkPlan plan = LinkPlan.OPEN;

  /** The mode that a lost trial goes back to. */
  private Mode settled = Mode.STANDING;

  /** What the NIC did when it was last open and congested. */
  private GoodputSample open = new GoodputSample(0);

  /** What the settled mode did when the latest trial began. */
  private GoodputSample before = open;

  /** The last sample under this plan. In a probe, all of them. */
  private @Nullable GoodputSample previous;

  /** What a message, or a request in it, costs a worker. Zero until a probe has shown it. */
  private double messageNs;

  private double turnsFloor;
  private boolean unsettled;
  private double usualGoodput;
  private double shortfall;
  private long shortfallAtNs;

  // A mode that has won may have a backlog to work off, and is judged once its latency stops
  // falling.
  private double drainedToNs;
  private long drainedAtNs;
  private long trialNs;

  ModeSearch(int workers, int opsPerMark) {
    this.workers = workers;
    this.opsPerMark = opsPerMark;
  }

  LinkPlan plan() {
    return plan;
  }

  /** Zero until the NIC has been congested. */
  double openGoodput() {
    return open.goodput();
  }

  /** Twice the links that keep the wire full at the open NIC's goodput. */
  int leastWindow() {
    return (int) (2 * open.goodput() * (double) open.bestLatencyNs / open.depth());
  }

  /** The least time between two links that one worker moves to turns. */
  double knockIntervalNs() {
    return messageNs / KNOCK_SHARE;
  }

  /**
   * Hears of the operations just added to a sample, since a bad trial must not wait for its end.
   */
  void onProgress(long nowNs, long ops, GoodputSample soFar) {
    if (stage == Stage.PROBING
        && soFar.datagrams >= DATAGRAMS_TO_PROBE
        && coresFor(soFar) > HOPELESS * workers) {
      noteCost(soFar);
      lose(Mode.DATAGRAMS, nowNs);
    }
    if (stage != Stage.TRYING) {
      return;
    }
    double floor =
        plan.mode() == Mode.TURNS
            ? turnsFloor * open.goodput()
            : FLOOR_FOR_DATAGRAMS * before.goodput();
    double expected = floor * (double) Math.max(0, nowNs - shortfallAtNs);
    shortfall = Math.max(0, shortfall + expected - (double) ops);
    shortfallAtNs = Math.max(shortfallAtNs, nowNs);
    if (shortfall > Math.max(open.goodput() * SHORTFALL_NS, SHORTFALL_MARKS * opsPerMark)) {
      lose(plan.mode(), nowNs);
    }
  }

  /**
   * Takes a sample from after all links were told of the plan.
   *
   * @param datagrams whether most links can send them
   */
  void onSample(GoodputSample sample, boolean datagrams) {
    if (unsettled) {
      // Reports lag behind what they count, so the first sample after a change is of both modes.
      unsettled = false;
      return;
    }
    GoodputSample last = previous;
    previous = sample;
    switch (stage) {
      case STEADY -> watch(last, sample, datagrams);
      case PROBING -> probe(last == null ? sample : last.plus(sample));
      case TRYING -> judge(last, sample);
    }
  }

  private void watch(@Nullable GoodputSample last, GoodputSample sample, boolean datagrams) {
    // Slowly, since one bad sample may be a collector's pause.
    usualGoodput += (sample.goodput() - usualGoodput) / 8;
    if (CLEAR_GAIN * sample.latencyNs() < drainedToNs) {
      drainedToNs = sample.latencyNs();
      drainedAtNs = sample.endNs + 2 * trialNs;
    }
    if (settled != Mode.STANDING && hasOutlivedItsUse(sample)) {
      settle(Mode.STANDING);
      return;
    }
    if (last == null || !last.isCongested() || !sample.isCongested() || differ(last, sample)) {
      return;
    }
    GoodputSample now = last.plus(sample);
    if (settled != Mode.DATAGRAMS && datagrams && forDatagrams.isOver(now, settled)) {
      begin(Stage.PROBING, new LinkPlan(settled, true), now);
    } else if (settled != Mode.TURNS && mayTurnsGain(now) && forTurns.isOver(now, settled)) {
      turnsFloor = datagrams ? FLOOR_FOR_TURNS : FLOOR_FOR_TURNS_ALONE;
      begin(Stage.TRYING, new LinkPlan(Mode.TURNS, false), now);
    }
  }

  /** Whether the open NIC would do as well, or what it would do is no longer known. */
  private boolean hasOutlivedItsUse(GoodputSample sample) {
    boolean congested = sample.isCongested();
    if (congested && usualGoodput < 0.95 * open.goodput()) {
      putOff(settled, open, sample.endNs);
      return true;
    }
    return usualGoodput < 0.7 * open.goodput()
        || 2 * sample.links < open.links
        || (congested
            && usualGoodput < 2 * open.goodput()
            && sample.endNs - open.endNs > RECHECK_NS);
  }

  private boolean mayTurnsGain(GoodputSample sample) {
    if (settled == Mode.DATAGRAMS && 8 * sample.datagramOps < sample.ops - sample.heavyOps) {
      // The calls are too large for datagrams, or the paths have failed. A link that waits for a
      // datagram before each READ does not look eager, so this goes by what it was before.
      return open.isMostlyEager();
    }
    if (!sample.isMostlyEager()) {
      return false;
    }
    if (settled == Mode.STANDING) {
      // Turns spare the NIC, which is no help if requests keep the workers nearly full.
      return 2 * messageNs * (double) sample.requests < (1 - KNOCK_SHARE) * workerNs(sample);
    }
    return (double) sample.datagramOps < GOOD_BATCH * (double) sample.datagrams
        || ((double) sample.datagramNs > BUSY_WORKERS * workerNs(sample)
            && sample.endNs >= drainedAtNs);
  }

  private double workerNs(GoodputSample sample) {
    return (double) workers * (double) (sample.endNs - sample.startNs);
  }

  /** Goes on to all links only if the workers could carry the present load. */
  private void probe(GoodputSample soFar) {
    previous = soFar;
    if (soFar.datagrams < DATAGRAMS_TO_PROBE) {
      if (soFar.marks > 2 * before.marks || isOverdue(soFar)) {
        lose(Mode.DATAGRAMS, soFar.endNs);
      }
      return;
    }
    noteCost(soFar);
    if (settled == Mode.STANDING && before.goodput() > CLEAR_GAIN * soFar.goodput()) {
      // A burst of posts has passed for goodput, and no trial could match it.
      settle(settled);
    } else if (coresFor(soFar) > workers) {
      lose(Mode.DATAGRAMS, soFar.endNs);
    } else {
      adopt(Stage.TRYING, new LinkPlan(Mode.DATAGRAMS, false), soFar.endNs);
    }
  }

  /** The workers that the light links would keep busy, at what this probe's calls have cost. */
  private double coresFor(GoodputSample probe) {
    double lightGoodput = before.goodput() * (1 - (double) before.heavyOps / (double) before.ops);
    return lightGoodput * (double) probe.datagramNs / (double) probe.datagramOps;
  }

  private void noteCost(GoodputSample probe) {
    messageNs = (double) probe.datagramNs / (double) (probe.datagrams + probe.datagramOps);
  }

  private void judge(@Nullable GoodputSample last, GoodputSample sample) {
    // With no queue and no hold, whatever limits goodput is not this node.
    boolean keepsUp = plan.mode() == Mode.DATAGRAMS && !sample.isCongested();
    if (keepsUp || sample.goodput() > CLEAR_GAIN * before.goodput()) {
      win(sample);
    } else if (isOverdue(sample)) {
      lose(plan.mode(), sample.endNs);
    } else if (4 * sample.staleMarks > sample.marks) {
      // The NIC is still serving what was posted before the trial.
      previous = null;
    } else if (last != null && sample.goodput() <= GAIN_OVER_OTHER * last.goodput()) {
      GoodputSample trial = last.plus(sample);
      if (beats(trial)) {
        win(trial);
      } else {
        lose(plan.mode(), sample.endNs);
      }
    }
  }

  private boolean beats(GoodputSample trial) {
    double gain = trial.goodput() / before.goodput();
    return gain > (settled == Mode.STANDING ? GAIN_OVER_OPEN : GAIN_OVER_OTHER)
        || (plan.mode() == Mode.DATAGRAMS
            && gain > 1
            && LATENCY_CHANGE * trial.latencyNs() < before.latencyNs());
  }

  private boolean isOverdue(GoodputSample sample) {
    return sample.endNs - before.endNs > LONGEST_TRIAL_NS;
  }

  private void begin(Stage first, LinkPlan next, GoodputSample now) {
    before = now;
    open = settled == Mode.STANDING ? now : open;
    adopt(first, next, now.endNs);
  }

  private void win(GoodputSample trial) {
    patienceFor(plan.mode()).onWon();
    if (settled != Mode.STANDING) {
      putOff(settled, trial, trial.endNs);
    }
    usualGoodput = trial.goodput();
    trialNs = trial.endNs - before.startNs;
    drainedToNs = Double.MAX_VALUE;
    settle(plan.mode());
  }

  private void lose(Mode tried, long nowNs) {
    putOff(tried, before, nowNs);
    settle(settled);
  }

  private void putOff(Mode mode, GoodputSample load, long nowNs) {
    patienceFor(mode).onLost(load, nowNs, nowNs - before.startNs);
  }

  private void settle(Mode mode) {
    settled = mode;
    unsettled = true;
    adopt(Stage.STEADY, new LinkPlan(mode, false), 0);
  }

  private void adopt(Stage nextStage, LinkPlan next, long nowNs) {
    stage = nextStage;
    plan = next;
    previous = null;
    shortfall = 0;
    shortfallAtNs = nowNs;
  }

  private Patience patienceFor(Mode mode) {
    return mode == Mode.TURNS ? forTurns : forDatagrams;
  }

  private static boolean differ(GoodputSample one, GoodputSample other) {
    return one.goodput() > CLEAR_GAIN * other.goodput()
        || other.goodput() > CLEAR_GAIN * one.goodput();
  }

  /** When a mode that has lost is tried again: ever more rarely, but sooner if the load changes. */
  private static final class Patience {
    // In lengths of the trial.
    private static final int FIRST = 25;
    private static final int LAST = 6400;
    private static final int AFTER_CHANGE_DIVISOR = 25;
    private static final long MAX_LENGTH_NS = MILLISECONDS.toNanos(100);

    private @Nullable GoodputSample lostUnder;
    private long lostAtNs;
    private long waitNs;
    private int lengths = FIRST;

    boolean isOver(GoodputSample now, Mode settled) {
      GoodputSample then = lostUnder;
      if (then == null) {
        return true;
      }
      boolean worse =
          CLEAR_GAIN * now.goodput() < then.goodput()
              || (settled == Mode.STANDING && now.latencyNs() > LATENCY_CHANGE * then.latencyNs());
      return now.endNs - lostAtNs >= (worse ? waitNs / AFTER_CHANGE_DIVISOR : waitNs);
    }

    void onLost(GoodputSample load, long nowNs, long trialNs) {
      lostUnder = load;
      lostAtNs = nowNs;
      waitNs = lengths * Math.min(trialNs, MAX_LENGTH_NS);
      lengths = Math.min(4 * lengths, LAST);
    }

    void onWon() {
      lostUnder = null;
      lengths = FIRST;
    }
  }
}
