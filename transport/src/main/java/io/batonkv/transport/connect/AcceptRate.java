package io.batonkv.transport.connect;

import static java.util.concurrent.TimeUnit.SECONDS;

/**
 * How fast connections are accepted. Each costs a worker some tens of microseconds to take on and
 * to close, so this bounds the share of the workers that a storm can have. The rest wait in the
 * kernel.
 */
final class AcceptRate {
  static final int PER_SECOND = 2000;
  static final int BURST = 256;

  private static final long EACH_NS = SECONDS.toNanos(1) / PER_SECOND;

  /** A pause lasts for this many, so that the thread sleeps through it. */
  private static final int BATCH = 32;

  /** When the connections so far would all have been taken, one after another. */
  private long paidUntilNs = Long.MIN_VALUE;

  /** Counts one, and returns when the next may be accepted. */
  long next(long nowNs) {
    paidUntilNs = Math.max(paidUntilNs, nowNs) + EACH_NS;
    long earliestNs = paidUntilNs - BURST * EACH_NS;
    return earliestNs <= nowNs ? nowNs : earliestNs + BATCH * EACH_NS;
  }
}
