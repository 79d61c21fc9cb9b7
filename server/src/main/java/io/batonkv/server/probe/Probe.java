package io.batonkv.server.probe;

import java.util.concurrent.atomic.AtomicLongArray;

/**
 * A branch that only a fault or a race leads to. The branch says so, as in {@code
 * Probe.WRITE_REPEATED.hit()}, and {@code ClusterSimulationTest} fails if none of its seeds gets
 * there. So a probe belongs only in code that the simulation runs.
 */
public enum Probe {
  // The engine.

  /** A retried write is answered with the result of its first try. */
  WRITE_REPEATED,

  // Replication.

  // Membership and health.

  /** A new node takes the address of a dead member, whose disk was lost. */
  MEMBER_REPLACED,

  /** A member is marked down as soon as its lease has ended, since it is gone or has restarted. */
  DEATH_SEEN,

  /** A member is marked down after a long silence. */
  SILENCE_OUTWAITED,

  /** A member that is stalled, or that most voters cannot call, is refused a lease. */
  MEMBER_SHUNNED,

  /** A leader hands over to a voter that reaches more members. */
  LEADER_GAVE_WAY,

  /** A voter starts an election, since most voters find that the leader has failed. */
  LEADER_DEPOSED,

// Time and placement.

;

  private static final AtomicLongArray HITS = new AtomicLongArray(values().length);

  /** Counts only where assertions are enabled, so it costs a node nothing. */
  public void hit() {
    assert count();
  }

  /** Since the JVM started. */
  public long hits() {
    return HITS.get(ordinal());
  }

  private boolean count() {
    return HITS.incrementAndGet(ordinal()) > 0;
  }
}
