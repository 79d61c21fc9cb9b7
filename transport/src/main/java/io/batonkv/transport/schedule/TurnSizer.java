package io.batonkv.transport.schedule;

/**
 * Decides how many operations a turn may have.
 *
 * <p>Every link in the queue is allowed the same, enough to pay for the turn unless a round would
 * then outlast the longest wait. What light links leave of theirs goes to those that filled their
 * last turn. Otherwise many light links would keep the rounds short, and the NIC busy with little
 * but their knocks.
 */
final class TurnSizer {
  /** With what others leave, a turn may be so many times a full one. */
  private static final int MOST_TURNS = 8;

  /** The part of the longest wait that a round of turns is planned to take. */
  private static final double ROUND_SHARE = 0.8;

  private final long maxWaitNs;
  private final int fullOps;
  private long leftOver;

  TurnSizer(long maxWaitNs, int fullOps) {
    this.fullOps = fullOps;
    this.maxWaitNs = maxWaitNs;
  }

  /**
   * @param wanted what the link's last turn suggests that it could use
   * @param goodput in operations a nanosecond, or zero if it is not known
   */
  int take(int wanted, int linksWaiting, double goodput) {
    double opsPerRound =
        goodput == 0 ? Double.MAX_VALUE : ROUND_SHARE * (double) maxWaitNs * goodput;
    int share =
        (int) Math.max(TurnGate.WORTHWHILE_OPS, Math.min(fullOps, opsPerRound / linksWaiting));
    leftOver = Math.min(leftOver, (long) share * linksWaiting);
    int extra =
        (int) Math.max(0, Math.min(leftOver, Math.min(wanted, MOST_TURNS * fullOps) - share));
    leftOver -= extra;
    return share + extra;
  }

  /** Takes back what a turn did not use, and returns what its link will want next. */
  int settle(int granted, int used) {
    leftOver += Math.max(0, granted - used);
    return 2 * used;
  }
}
