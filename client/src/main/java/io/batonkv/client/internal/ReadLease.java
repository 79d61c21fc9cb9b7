package io.batonkv.client.internal;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.batonkv.protocol.wire.LeaseGrant;
import java.net.ProtocolException;
import java.nio.ByteBuffer;

/**
 * A node's promise that no other node will take writes for a while. A NIC goes on serving the
 * memory of a node that is paused or replaced, so a READ counts only if it completed within the
 * lease.
 *
 * <p>The lease runs from before it was asked for, on this side's monotonic clock, so it ends here
 * no later than it does for the node. The loop renews it, and any thread may judge by it.
 */
final class ReadLease {
  static final long NOT_HELD = Long.MIN_VALUE;

  /** Allows for the rounding of the node's clock, and for a step in it of this size. */
  private static final long CLOCK_MARGIN_MS = 5;

  /** A node whose own lease is running out grants little or nothing, and is not to be pestered. */
  private static final long MIN_RENEWAL_NS = MILLISECONDS.toNanos(10);

  private boolean asking;
  private long askingSinceNs;
  private long renewAtNs = NOT_HELD;
  private volatile long endNs = NOT_HELD;
  private volatile long withoutRenewalUntilNs = NOT_HELD;

  /** The most by which the node's clock is ahead of {@link #fast} time here. */
  private volatile long clockLeadNs;

  /** How far the wall clock is behind the time by which entries expire. */
  private volatile long wallLagMs;

  boolean isHeld(long nowNs) {
    return nowNs < endNs;
  }

  long heldWithoutRenewalUntilNs() {
    return withoutRenewalUntilNs;
  }

  /** Returns true, and notes it, if the caller should now ask for a lease. */
  boolean startRenewal(long nowNs) {
    if (asking || (nowNs < renewAtNs && !isCalledFor())) {
      return false;
    }
    asking = true;
    askingSinceNs = nowNs;
    return true;
  }

  /** Makes the next renewal due now, for the sake of the layout that comes with it. */
  void expedite() {
    renewAtNs = NOT_HELD;
  }

  /** From any thread: sends the next GET through the session, for the sake of its report. */
  void callForSession() {
    withoutRenewalUntilNs = NOT_HELD;
  }

  /** Returns the version of the node's map. */
  long onGrant(ByteBuffer buffer, int offset, int length) throws ProtocolException {
    if (!asking || length < LeaseGrant.BYTES) {
      throw new ProtocolException("a malformed or unasked-for lease");
    }
    asking = false;
    long durationNs = LeaseGrant.durationNs(buffer, offset);
    clockLeadNs =
        MILLISECONDS.toNanos(LeaseGrant.clusterTimeMs(buffer, offset)) - fast(askingSinceNs);
    wallLagMs = LeaseGrant.leadMs(buffer, offset);
    renewAtNs = askingSinceNs + Math.max(durationNs / 2, MIN_RENEWAL_NS);
    endNs = askingSinceNs + durationNs;
    withoutRenewalUntilNs = Math.min(renewAtNs, endNs);
    return LeaseGrant.mapVersion(buffer, offset);
  }

  /** Whether the node's clock may have reached an expiry. Then only the node can say. */
  boolean mayHaveExpired(long expiresAtMs, long nowNs) {
    return expiresAtMs != 0
        && expiresAtMs <= NANOSECONDS.toMillis(clockLeadNs + fast(nowNs)) + CLOCK_MARGIN_MS;
  }

  /** An expiry from the region as users are told it, which is by the wall clock. */
  long toWallMs(long expiresAtMs) {
    return expiresAtMs == 0 ? 0 : expiresAtMs - wallLagMs;
  }

  private boolean isCalledFor() {
    return withoutRenewalUntilNs == NOT_HELD;
  }

  /** The time on a clock that gains a hundredth, which is more than the node's can. */
  private static long fast(long timeNs) {
    return timeNs + timeNs / 100;
  }
}
