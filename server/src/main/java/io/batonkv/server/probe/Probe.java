package io.batonkv.server.probe;

import java.util.concurrent.atomic.AtomicLongArray;

/**
 * A branch that only a fault or a race leads to. The branch says so, as in {@code
 * Probe.WRITE_REPEATED.hit()}, and {@code ClusterSimulationTest} fails if none of its seeds gets
 * there. So a probe belongs only in code that the simulation runs.
 */
@SuppressWarnings("EnumOrdinal") // An index in memory only.
public enum Probe {
  // The engine.

  /** A retried write is answered with the result of its first try. */
  WRITE_REPEATED,

  /** A request finds its key locked or reserved. */
  REQUEST_MET_LOCK,
  /** A transaction that writes has keys that it only read checked in other shards. */
  READS_VALIDATED,
  /**
   * A shard is taken up, after a start or from another primary, with an intent or a decision in it.
   */
  TRANSACTION_INHERITED,
  /** An intent is found to have no coordinator and no decision. */
  ORPHAN_ABORTED,

  // Replication.

  /** A primary that is being promoted finds a copy with a longer log, and hands over to it. */
  PROMOTION_HANDED_ON,

  /** A primary gives up its promotion, because a copy that it must hear from has gone down. */
  PROMOTION_STALLED,

  /** A primary gives up its promotion, because its disk is full. */
  PROMOTION_LEFT_TO_OTHERS,

  /** A primary accepts a voting set while the present one has too few copies up to commit. */
  SET_CHANGED_WITHOUT_QUORUM,

  /** A backup cuts records that its new primary does not have. */
  TAIL_CUT,

  /** A start finds records that are not known to be committed. */
  TAIL_RECOVERED,

  /** A snapshot takes in such records. */
  TAIL_IN_SNAPSHOT,

  /** A backup is sent a record from the log on disk. */
  RECORD_READ_FROM_LOG,

  /** A merge deletes a key that the primary does not have. */
  KEY_DELETED_BY_MERGE,

  /** A change is applied while its shard is being merged into a backup. */
  CHANGE_DURING_MERGE,

  /** A primary finds a backup's copy partial, after a merge or an erasure that was cut short. */
  PARTIAL_COPY_FOUND,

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
  LEADER_DEPOSED;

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
