package io.batonkv.transport.rpc;

import io.batonkv.transport.link.SpareBuffers;
import java.time.Duration;
import java.util.Locale;
import java.util.concurrent.atomic.AtomicLong;

/**
 * The node's buffer pool: the memory that all its clients' large requests and replies may take. Any
 * thread may use it.
 *
 * <p>It has two shares. <i>Frames</i> is for the requests and replies themselves. <i>Slack</i> is
 * for the requests that a link must take in while a reply is on its way. Before a link reserves a
 * reply buffer, it reserves slack for every request that its client may already have sent.
 * Otherwise the reply could wait for credits that are stuck behind those requests. A link that
 * holds space for a frame needs nothing more to finish it, so links never wait for each other in a
 * circle.
 */
public final class BufferBudget {
  public static final long MIN_BYTES = 48 << 20;

  private static final Duration STALL_TIMEOUT = Duration.ofSeconds(2);

  /** Two copies of the largest frame, as {@link BufferQuota} counts them. */
  private static final long LARGEST_CLAIM_BYTES = BufferQuota.bytesForReply(Channel.MAX_BODY_BYTES);

  final BudgetShare frames;
  final BudgetShare slack;
  final long stallTimeoutNs;

  private final long sizeBytes;
  private final long reservableBytes;
  private final AtomicLong reserved = new AtomicLong();
  private final AtomicLong peak = new AtomicLong();
  private final SpareBuffers spareBuffers;

  public BufferBudget(long sizeBytes) {
    this(sizeBytes, STALL_TIMEOUT);
  }

  /** A client that stalls for {@code stallTimeout}, with space that others need, loses its link. */
  public BufferBudget(long sizeBytes, Duration stallTimeout) {
    if (sizeBytes < MIN_BYTES) {
      throw new IllegalArgumentException(
          String.format(Locale.ROOT, "a pool of %d bytes; the least is %d", sizeBytes, MIN_BYTES));
    }
    this.sizeBytes = sizeBytes;
    stallTimeoutNs = stallTimeout.toNanos();
    long slackBytes = sizeBytes / 4;
    reservableBytes = sizeBytes - slackBytes - LARGEST_CLAIM_BYTES;
    frames = new BudgetShare(sizeBytes - slackBytes, this::notePeak);
    slack = new BudgetShare(slackBytes, this::notePeak);
    spareBuffers = new SpareBuffers(sizeBytes, this::usedBytes);
  }

  /** A pool so large that no link ever waits for it. */
  public static BufferBudget unlimited() {
    return new BufferBudget(Long.MAX_VALUE);
  }

  /** Where the loops that use it should keep their large buffers. */
  public SpareBuffers spareBuffers() {
    return spareBuffers;
  }

  /**
   * Takes space without waiting, for memory that outlasts a request. All such holders together
   * leave enough for the largest frame, so they may wait for further requests.
   */
  public boolean tryReserve(long bytes) {
    if (reserved.addAndGet(bytes) <= reservableBytes && frames.takeIfFree(bytes)) {
      return true;
    }
    reserved.addAndGet(-bytes);
    return false;
  }

  /** Gives back what {@link #tryReserve} took. */
  public void release(long bytes) {
    frames.give(bytes);
    reserved.addAndGet(-bytes);
  }

  public long sizeBytes() {
    return sizeBytes;
  }

  public long usedBytes() {
    return frames.usedBytes() + slack.usedBytes();
  }

  public long peakBytes() {
    return peak.get();
  }

  public long linksWaiting() {
    return (long) frames.waiters() + slack.waiters();
  }

  private void notePeak() {
    long used = usedBytes();
    if (used > peak.get()) {
      peak.accumulateAndGet(used, Math::max);
    }
  }
}
