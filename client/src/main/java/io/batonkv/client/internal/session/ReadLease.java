package io.batonkv.client.internal.session;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.batonkv.client.internal.wire.LeaseGrant;
import java.net.ProtocolException;
import java.nio.ByteBuffer;

/**
 * A node's promise that no other node will take writes for a while. A NIC goes on serving the
 * memory of a node that is paused or replaced, so a READ counts only if it completed within the
 * lease.
 *
 * <p>The lease runs from before it was asked for, on this side's monotonic clock, so it ends here
 * no later than it does for the node.
 */
final class ReadLease {
  /** Allows for the rounding of the node's clock, and for a step in it of this size. */
  private static final long CLOCK_MARGIN_MS = 5;

  /** A node whose own lease is running out grants little or nothing, and is not to be pestered. */
  private static final long MIN_RENEWAL_NS = MILLISECONDS.toNanos(10);

  private boolean asking;
  private long askingSinceNs;
  private long startNs;
  private long renewAtNs = Long.MIN_VALUE;
  private long endNs = Long.MIN_VALUE;
  private long nodeClockMs;

  boolean isHeld(long nowNs) {
    return nowNs < endNs;
  }

  /** Returns true, and notes it, if the caller should now ask for a lease. */
  boolean startRenewal(long nowNs) {
    if (asking || nowNs < renewAtNs) {
      return false;
    }
    asking = true;
    askingSinceNs = nowNs;
    return true;
  }

  /** Returns the version of the node's map. */
  long onGrant(ByteBuffer buffer, int offset, int length) throws ProtocolException {
    if (!asking || length != LeaseGrant.BYTES) {
      throw new ProtocolException("a malformed or unasked-for lease");
    }
    asking = false;
    long durationNs = LeaseGrant.durationNs(buffer, offset);
    startNs = askingSinceNs;
    renewAtNs = startNs + Math.max(durationNs / 2, MIN_RENEWAL_NS);
    endNs = startNs + durationNs;
    nodeClockMs = LeaseGrant.nodeClockMs(buffer, offset);
    return LeaseGrant.epoch(buffer, offset);
  }

  /** Whether the node's clock may have reached an expiry. Then only the node can say. */
  boolean mayHaveExpired(long expiresAtMs, long nowNs) {
    long elapsedMs = NANOSECONDS.toMillis(nowNs - startNs);
    long latestNodeClockMs = nodeClockMs + elapsedMs + elapsedMs / 100 + CLOCK_MARGIN_MS;
    return expiresAtMs != 0 && expiresAtMs <= latestNodeClockMs;
  }
}
