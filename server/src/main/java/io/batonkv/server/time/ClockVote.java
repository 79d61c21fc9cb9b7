package io.batonkv.server.time;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.batonkv.protocol.map.Member;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;

/**
 * The leader's work on the time, for one term. The time moves only to what most voters' wall clocks
 * have reached, or to what most have not passed. With all voters heard, that is their median. With
 * one of three down and the other two at odds, the time lies between them and just runs on.
 */
public final class ClockVote {
  /** How long a leader with no time waits for the voter that could settle a dispute. */
  private static final int DISPUTE_LEASES = 20;

  private record Ballot(ClockReport report, long heardAtNs) {
    long wallMsAt(long nowNs) {
      return report.wallMs() + NANOSECONDS.toMillis(nowNs - heardAtNs);
    }

    /** The report may have been long on its way, and would then pass for a clock that is slow. */
    long highestWallMsAt(long nowNs, ClusterTime now) {
      return Math.max(wallMsAt(nowNs), report.wallMs() + now.timeMs() - report.timeMs());
    }
  }

  private final ClusterClock clock;
  private final Map<Long, Ballot> ballots = new HashMap<>();

  /** No node is known to have been given a later time. */
  private ClusterTime latest = ClusterTime.UNKNOWN;

  private long disputeEndsNs = Long.MIN_VALUE;

  public ClockVote(ClusterClock clock) {
    this.clock = clock;
  }

  /** Takes a report as it arrives. The confirmation that its answer waits for may take long. */
  public void hear(Member node, ClockReport report, long nowNs) {
    latest = latest.orLater(report.latest());
    ballots.put(node.id(), new Ballot(report, nowNs));
  }

  /**
   * Counts the voters' reports, and returns the time to answer a node with. That is unknown if the
   * leader has only just started, and has yet to hear from most voters.
   */
  public ClusterTime count(Member node, Set<Long> voters, long nowNs) {
    ballots.keySet().retainAll(voters);
    List<Ballot> heard =
        voters.stream()
            .map(ballots::get)
            .filter(Objects::nonNull)
            .filter(ballot -> nowNs - ballot.heardAtNs <= node.leaseNs())
            .toList();
    int most = voters.size() / 2 + 1;
    boolean waits =
        !clock.isSet() && heard.size() < voters.size() && awaitsTieBreak(heard, node, nowNs);
    if (heard.size() >= most && (most > 1 || !clock.isFounding()) && !waits) {
      long[] wallsMs = heard.stream().mapToLong(each -> each.wallMsAt(nowNs)).sorted().toArray();
      long reachedMs = wallsMs[wallsMs.length - most];
      ClusterTime now =
          clock.isSet()
              ? clock.read().orLater(latest)
              : latest.resumedAt(
                  clamp(likeliestWallMs(heard, nowNs), reachedMs, wallsMs[most - 1]));
      long notPassedMs =
          clock.isSet()
              ? heard.stream()
                  .mapToLong(each -> each.highestWallMsAt(nowNs, now))
                  .sorted()
                  .toArray()[most - 1]
              : wallsMs[most - 1];
      clock.lead(now.correctedBy(clamp(now.wallMs(), reachedMs, notPassedMs)));
    }
    return clock.isSet() ? clock.read() : ClusterTime.UNKNOWN;
  }

  /**
   * Whether a credible clock is ahead of another, and has not been for too long. Even one that was
   * right before the stop may have jumped since, and time that it adds cannot be taken back.
   */
  private boolean awaitsTieBreak(List<Ballot> heard, Member node, long nowNs) {
    boolean anyAgrees = heard.stream().anyMatch(ballot -> ballot.report.agrees());
    long earliestMs = heard.stream().mapToLong(ballot -> ballot.wallMsAt(nowNs)).min().orElse(0);
    if (heard.stream()
        .filter(ballot -> ballot.report.agrees() == anyAgrees)
        .allMatch(ballot -> ballot.wallMsAt(nowNs) - earliestMs <= ClusterTime.TOLERANCE_MS)) {
      return false;
    }
    if (disputeEndsNs == Long.MIN_VALUE) {
      disputeEndsNs = nowNs + DISPUTE_LEASES * node.leaseNs();
    }
    return nowNs < disputeEndsNs;
  }

  /** With no running clock to settle a dispute, those that were right before the stop do. */
  private static long likeliestWallMs(List<Ballot> heard, long nowNs) {
    return heard.stream()
        .filter(ballot -> ballot.report.agrees())
        .mapToLong(ballot -> ballot.wallMsAt(nowNs))
        .min()
        .orElse(Long.MIN_VALUE);
  }

  private static long clamp(long value, long least, long most) {
    return Math.max(least, Math.min(most, value));
  }
}
