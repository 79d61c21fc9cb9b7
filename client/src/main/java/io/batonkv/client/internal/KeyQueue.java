package io.batonkv.client.internal;

import static java.util.Objects.requireNonNull;

import io.batonkv.protocol.wire.Request;
import java.util.ArrayDeque;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One caller's unfinished calls on one key, oldest first. The first is always under way. The rest
 * wait until they are first, with two exceptions that save round trips:
 *
 * <ul>
 *   <li>A write that has only writes ahead of it goes at once, and names the one before it. The
 *       node takes it only if that one is in its log (see {@link Request#FOLLOWS}), so no retry,
 *       new link or failover can swap the two.
 *   <li>Reads that are next to each other when the first of them starts all get its answer.
 * </ul>
 *
 * <p>Two queues are equal if they have the same caller and key. An empty one has no key.
 */
final class KeyQueue {
  private static final int FIRST_WINDOW = 64;

  /** A scan that may start once this queue has no call up to {@code position}. */
  private record WaitingScan(Call scan, long position) {}

  final long caller;
  private final int hash;
  private @Nullable Call first;
  private @Nullable Call last;
  private long lastPosition;

  /** No call before this one is held. */
  private @Nullable Call firstHeld;

  /** The reads up to this position were submitted before the read that is under way started. */
  private long sharedUpTo;

  /**
   * How many writes may be under way. The node sends back all that follow a write that it refuses,
   * so this falls to one when that happens, and grows by one with each success.
   */
  private int window = FIRST_WINDOW;

  private @Nullable ArrayDeque<WaitingScan> scans;

  /** The call is under way. */
  KeyQueue(Call call) {
    caller = call.caller;
    hash = Long.hashCode(call.keyHash + caller);
    first = call;
    last = call;
    call.queue = this;
    call.position = 0;
  }

  void add(Call call) {
    call.queue = this;
    call.position = ++lastPosition;
    call.ahead = last;
    requireNonNull(last).behind = call;
    last = call;
    hold(call);
  }

  void addScan(Call scan) {
    if (scans == null) {
      scans = new ArrayDeque<>();
    }
    scans.addLast(new WaitingScan(scan, lastPosition));
    scan.queuesAwaited++;
  }

  void holdAgain(Call write) {
    window = 1;
    hold(write);
  }

  boolean hasOnly(Call call) {
    return call.equals(first) && call.equals(last);
  }

  boolean hasWaiters() {
    return firstHeld != null || scans != null;
  }

  /** Returns the next read, if that may be given the same answer. */
  @Nullable Call remove(Call call, boolean succeeded) {
    Call ahead = call.ahead;
    Call behind = call.behind;
    if (ahead == null) {
      first = behind;
    } else {
      ahead.behind = behind;
    }
    if (behind == null) {
      last = ahead;
    } else {
      behind.ahead = ahead;
    }
    if (call.equals(firstHeld)) {
      firstHeld = behind;
    }
    call.queue = null;
    call.ahead = null;
    call.behind = null;
    if (succeeded && call.operation.isWrite()) {
      window = Math.min(window + 1, NodeLink.MAX_WRITES);
    }
    return call.isGet() && behind != null && behind.isGet() && behind.position <= sharedUpTo
        ? behind
        : null;
  }

  /** Starts the held calls whose turn has come. */
  void startDue(Consumer<Call> start) {
    for (Call call = firstHeld; call != null && (!call.held || isDue(call)); call = firstHeld) {
      firstHeld = call.behind;
      if (call.held) {
        call.held = false;
        sharedUpTo = lastPosition;
        start.accept(call);
      }
    }
    while (scans != null
        && !scans.isEmpty()
        && (first == null || first.position > scans.getFirst().position())) {
      Call scan = scans.removeFirst().scan();
      // One that is not held has reached its deadline.
      if (--scan.queuesAwaited == 0 && scan.held) {
        scan.held = false;
        start.accept(scan);
      }
    }
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof KeyQueue queue
        && caller == queue.caller
        && requireNonNull(last).request.hasKeyOf(requireNonNull(queue.last).request);
  }

  @Override
  public int hashCode() {
    return hash;
  }

  private void hold(Call call) {
    call.held = true;
    if (firstHeld == null || call.position < firstHeld.position) {
      firstHeld = call;
    }
  }

  /** All calls ahead of this one are under way, so they are one read, or else only writes. */
  private boolean isDue(Call call) {
    Call head = requireNonNull(first);
    return call.equals(head)
        || (call.isPipelined() && head.isPipelined() && call.position - head.position < window);
  }
}
