package io.batonkv.transport.rpc;

import io.batonkv.transport.link.BufferPool;
import io.batonkv.transport.link.ByteQueue;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.Loop;
import java.io.IOException;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * What one client's channel may hold. A little is its own, and serves small requests without
 * touching anything shared. For more it has claims on the {@link BufferBudget}, and while one of
 * those waits, the client is paused and its bytes are left with it.
 */
public final class BufferQuota {
  /** A longer request needs space in the pool. */
  public static final int SMALL_BODY_BYTES = (16 << 10) - Channel.FRAME_HEADER_BYTES;

  private static final int OWN_INPUT_BYTES = 16 << 10;
  private static final int OWN_OUTPUT_BYTES = 32 << 10;

  /** A reply up to this long fits in the link's slack. */
  private static final int MEDIUM_REPLY_BYTES = 128 << 10;

  /** For the replies that may lie before and behind a large one. */
  private static final int NEIGHBOURS_BYTES = Channel.HIGH_WATER_BYTES + MEDIUM_REPLY_BYTES * 3 / 2;

  /** The largest buffer of medium replies, and what a socket may leave unsent. */
  private static final int OUTPUT_SLACK_BYTES = 1 << 20;

  /** A link gives its slack up to others only after it has had the use of it for a whole pass. */
  private enum SlackUse {
    NONE,
    FIRST_PASS,
    LATER_PASS
  }

  private final BufferBudget budget;
  private final Link link;
  private final ByteQueue outbox;
  private final FrameDecoder decoder;
  private final @Nullable BulkTransfer bulk;
  private final Runnable retry;
  private final int windowBytes;
  private final BudgetClaim request;
  private final BudgetClaim slack;
  private final BudgetClaim reply;
  private final StallWatch watch;

  /** The size of the replies that were admitted, and that another worker is still making. */
  private int promisedBytes;

  /** Whether {@link #settle} has anything to look at. */
  private boolean unsettled;

  /** How much output was queued when work was last refused, or -1 if no work waits. */
  private int refusedAtBytes = -1;

  private boolean replyQueued;
  private boolean largeReplyOut;
  private SlackUse slackUse = SlackUse.NONE;
  private boolean intakeStopped;
  private boolean closed;

  /**
   * The channel's parts that a quota looks at. {@code retry} makes the channel try refused work
   * again.
   */
  record Parts(
      Link link,
      int windowBytes,
      FrameDecoder decoder,
      ByteQueue outbox,
      @Nullable BulkTransfer bulk,
      Runnable retry,
      Consumer<IOException> fail) {}

  BufferQuota(Loop loop, Executor thread, BufferBudget budget, Parts parts) {
    this.budget = budget;
    link = parts.link;
    windowBytes = parts.windowBytes;
    decoder = parts.decoder;
    outbox = parts.outbox;
    bulk = parts.bulk;
    retry = parts.retry;
    Runnable onGranted = () -> thread.execute(retry);
    request = new BudgetClaim(budget.frames, onGranted);
    slack = new BudgetClaim(budget.slack, onGranted);
    reply = new BudgetClaim(budget.frames, onGranted);
    watch = new StallWatch(loop, this, budget.stallTimeoutNs, parts.fail);
  }

  /** A reply needs space for two copies: one where it is made, and one in the outbox. */
  static long bytesForReply(int bytes) {
    return (long) BufferPool.capacityFor(bytes) + BufferPool.capacityFor(bytes + NEIGHBOURS_BYTES);
  }

  /**
   * Whether a reply of this size may be made now. If not, the handler's {@code onWritable} says
   * when to call {@link #beginRetry} and ask again.
   */
  public boolean admitsReply(int bytes) {
    return (outputBytes() + bytes <= OWN_OUTPUT_BYTES && !largeReplyOut) || admitsFromPool(bytes);
  }

  /** Counts an admitted reply that will be made elsewhere, or with a minus, stops counting it. */
  public void promise(int bytes) {
    promisedBytes += bytes;
    assert promisedBytes >= 0 : "more reply space was given back than was promised";
  }

  /** What was refused keeps its place in the queue only if it is asked for again in this pass. */
  public void beginRetry() {
    replyQueued = false;
    refusedAtBytes = -1;
  }

  /**
   * Keeps the space of the large request that is being delivered, for the copies that outlast the
   * call. Returns what to {@link #release} when they have gone.
   */
  public long keepRequest() {
    return request.handOver();
  }

  /** May follow the channel's end. */
  public void release(long bytes) {
    budget.frames.give(bytes);
  }

  /** Reserves space for the frame, and for the copy that whoever takes it makes. */
  boolean admitsRequest(int bodyBytes) {
    unsettled = true;
    // It must wait for nothing else once it is queued.
    if (!request.isAsked()) {
      if (isYielding() && outbox.size() > 0) {
        return refuse();
      }
      if (!admitsReply(0)) {
        return false;
      }
    }
    return request.ask(2L * BufferPool.capacityFor(bodyBytes));
  }

  void onRequestTaken() {
    request.drop();
  }

  /** Sizes the outbox once, so that the replies behind a large one do not move it. */
  void beforeReply(int bodyBytes) {
    if (bodyBytes > MEDIUM_REPLY_BYTES) {
      outbox.reserve(Math.max(bodyBytes, bodyBytes + NEIGHBOURS_BYTES - outbox.size()));
    }
  }

  void onMoved(int bytes) {
    watch.onMoved(bytes);
  }

  int wantedBytes() {
    int limit = OWN_INPUT_BYTES;
    if (outbox.size() > 0 && slack.isGranted()) {
      // The credits that the output needs may lie behind all that the client has sent.
      limit += windowBytes;
    } else if (request.isAsked() && !decoder.hasLargeFrame()) {
      limit = 0;
    }
    int bytes = decoder.missingBytes() + Math.max(0, limit - decoder.keptBytes());
    if (bytes == 0) {
      intakeStopped = true;
      unsettled = true;
    }
    return bytes;
  }

  /** While links wait, a large request will too, and its header is all that is needed for that. */
  int worthPulling(int offeredBytes) {
    boolean wouldWait = decoder.missingBytes() == 0 && budget.frames.isContended();
    return wouldWait ? Math.min(offeredBytes, OWN_INPUT_BYTES) : offeredBytes;
  }

  /** Whether the client should stay paused, so that its slack can pass to a link that waits. */
  boolean mustDrain() {
    if (!isYielding()) {
      return false;
    }
    refuse();
    return true;
  }

  /** At the end of a pass: gives back what is no longer needed, and wakes what can go on. */
  void settle() {
    if (!unsettled || closed) {
      return;
    }
    boolean freed = settleReply();
    freed |= settleSlack();
    if (refusedAtBytes >= 0 && (freed || outputBytes() < refusedAtBytes)) {
      refusedAtBytes = -1;
      retry.run();
    }
    if (intakeStopped && wantedBytes() > 0) {
      intakeStopped = false;
      link.resumeIntake();
    }
    boolean claims = request.isAsked() || slack.isAsked();
    if (claims) {
      watch.start();
    }
    unsettled = claims || intakeStopped || refusedAtBytes >= 0;
  }

  boolean isUnsettled() {
    return unsettled;
  }

  boolean holdsAny() {
    return request.isGranted() || slack.isGranted();
  }

  boolean keepsOthersWaiting() {
    return request.keepsOthersWaiting() || slack.keepsOthersWaiting() || reply.keepsOthersWaiting();
  }

  boolean awaitsOwnNic() {
    return bulk != null && bulk.isMoving();
  }

  /** What the client must do before the space that it holds can be free, if anything. */
  @Nullable String awaitedOfClient() {
    if (decoder.missingBytes() > 0) {
      return "send the rest of a request";
    }
    return slack.isGranted() && outbox.size() + link.unsentBytes() > 0 ? "take its replies" : null;
  }

  void close() {
    closed = true;
    watch.stop();
    request.drop();
    reply.drop();
    slack.drop();
  }

  private int outputBytes() {
    return outbox.size() + link.unsentBytes() + promisedBytes;
  }

  private boolean admitsFromPool(int bytes) {
    if (closed
        || largeReplyOut
        || outputBytes() >= Channel.HIGH_WATER_BYTES
        || (isYielding() && !inputNeedsSlack())) {
      return refuse();
    }
    unsettled = true;
    boolean large = bytes > MEDIUM_REPLY_BYTES;
    if (!slack.ask(windowBytes * 3L / 2 + OUTPUT_SLACK_BYTES)
        || (large && !reply.ask(bytesForReply(bytes)))) {
      replyQueued = true;
      return refuse();
    }
    if (slackUse == SlackUse.NONE) {
      slackUse = SlackUse.FIRST_PASS;
    }
    largeReplyOut = large;
    return true;
  }

  private boolean refuse() {
    unsettled = true;
    refusedAtBytes = outputBytes();
    return false;
  }

  private boolean isYielding() {
    return slackUse == SlackUse.LATER_PASS && slack.keepsOthersWaiting();
  }

  private boolean inputNeedsSlack() {
    return decoder.keptBytes() > 2 * OWN_INPUT_BYTES;
  }

  private boolean settleReply() {
    if (largeReplyOut && promisedBytes == 0) {
      reply.shrinkTo(outbox.buffer().capacity());
      largeReplyOut = outbox.size() > 0;
      return !largeReplyOut;
    }
    if (!largeReplyOut && !replyQueued) {
      reply.drop();
    }
    return false;
  }

  private boolean settleSlack() {
    if (slackUse == SlackUse.FIRST_PASS) {
      slackUse = SlackUse.LATER_PASS;
    }
    if (!slack.isAsked()
        || replyQueued
        || largeReplyOut
        || (slack.isGranted() && (outputBytes() > OWN_OUTPUT_BYTES || inputNeedsSlack()))) {
      return false;
    }
    decoder.trim();
    outbox.trim();
    reply.drop();
    slack.drop();
    slackUse = SlackUse.NONE;
    return true;
  }
}
