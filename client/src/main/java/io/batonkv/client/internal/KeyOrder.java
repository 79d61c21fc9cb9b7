package io.batonkv.client.internal;

import io.batonkv.protocol.wire.Operation;
import io.batonkv.transport.link.Deferred;
import io.batonkv.transport.link.Loop;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Makes one caller's calls on one key take effect in the order in which they were submitted. A call
 * whose turn has not come is <i>held</i>: it is pending, so its deadline runs, but no link has it.
 * Each caller and key with unfinished calls has a {@link KeyQueue}, which decides the turns.
 */
final class KeyOrder {
  private final Loop loop;
  private final Consumer<Call> start;
  private final Map<KeyQueue, KeyQueue> queues = new HashMap<>();
  private final ArrayDeque<KeyQueue> changed = new ArrayDeque<>();
  private final Deferred advance = new Deferred(this::advance);

  /** {@code start} gets each held call when its turn comes. */
  KeyOrder(Loop loop, Consumer<Call> start) {
    this.loop = loop;
    this.start = start;
  }

  /** Returns whether the call may start now. Otherwise it is held. */
  boolean admit(Call call) {
    if (call.caller == Call.NO_CALLER) {
      return true;
    }
    if (call.operation.readsShards() || call.operation == Operation.COMMIT) {
      return admitScan(call);
    }
    KeyQueue fresh = new KeyQueue(call);
    KeyQueue queue = queues.putIfAbsent(fresh, fresh);
    if (queue == null) {
      return true;
    }
    queue.add(call);
    // Started here if it can be, so that it keeps its place among the calls on other keys.
    queue.startDue(start);
    return false;
  }

  /** Holds a write again that came to the node before the one that it follows had been logged. */
  void holdAgain(Call write) {
    KeyQueue queue = write.queue;
    if (queue != null) {
      queue.holdAgain(write);
      noteChange(queue);
    }
  }

  /** Takes out a call that is ending. Returns a read that may share its answer, if it has one. */
  @Nullable Call remove(Call call, boolean succeeded) {
    call.held = false;
    KeyQueue queue = call.queue;
    if (queue == null) {
      return null;
    }
    if (queue.hasOnly(call)) {
      queues.remove(queue);
    }
    Call sharer = queue.remove(call, succeeded);
    if (queue.hasWaiters()) {
      noteChange(queue);
    }
    return sharer;
  }

  /**
   * A scan, range or commit may use any key, so it waits for all that its caller has submitted
   * before it.
   */
  private boolean admitScan(Call scan) {
    scan.queuesAwaited = 0;
    for (KeyQueue queue : queues.keySet()) {
      if (queue.caller == scan.caller) {
        queue.addScan(scan);
      }
    }
    scan.held = scan.queuesAwaited > 0;
    return !scan.held;
  }

  private void noteChange(KeyQueue queue) {
    changed.addLast(queue);
    // Deferred, so that no write is sent in the very pass in which it reaches its deadline.
    loop.defer(advance);
  }

  private void advance() {
    for (KeyQueue queue = changed.poll(); queue != null; queue = changed.poll()) {
      queue.startDue(start);
    }
  }
}
