package io.batonkv.client.internal.session;

import static java.util.Objects.requireNonNull;

import io.batonkv.client.internal.cluster.ClusterMap;
import io.batonkv.client.internal.region.Item;
import io.batonkv.client.internal.region.RegionLayout;
import io.batonkv.client.internal.wire.Operation;
import io.batonkv.client.internal.wire.Reply;
import io.batonkv.client.internal.wire.Request;
import io.batonkv.client.internal.wire.Status;
import io.batonkv.transport.connect.Connection;
import io.batonkv.transport.fabric.OneSided;
import io.batonkv.transport.fabric.Slice;
import io.batonkv.transport.loop.Deferred;
import io.batonkv.transport.loop.Loop;
import io.batonkv.transport.rpc.Channel;
import io.batonkv.transport.rpc.PendingCalls;
import io.batonkv.transport.schedule.Gate;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * The calls on one link, for as long as that link lasts. Each is a series of posts, READs or a
 * request, and waits in one queue whenever the gate is shut, the link pushes back, or a write at
 * its head finds no slot.
 */
final class NodeLink implements Channel.Handler, OneSided.Completion {
  /** No call has this id. */
  private static final long LEASE_ID = 0;

  private final Loop loop;
  private final PendingCalls<Call> pending;
  private final Writers writers;
  private final SessionCounters counters;
  private final Consumer<IOException> onLost;
  private final ArrayDeque<Call> queue = new ArrayDeque<>();
  private final ReadLease lease = new ReadLease();
  private final RegionReader reader;
  private final @Nullable OneSided oneSided;
  private final Channel channel;
  private final Gate gate;
  private final Deferred drain = new Deferred(this::onWritable);
  private final long nodeNonce;
  private final long provenByNs;

  /** Counts replies and completed READs: the signs that the link is alive. */
  private long heard;

  private boolean awaitingSlot;
  private boolean closed;

  NodeLink(
      Loop loop,
      Connection connection,
      SessionSettings settings,
      PendingCalls<Call> pending,
      Writers writers,
      SessionCounters counters,
      Consumer<IOException> onLost)
      throws ProtocolException {
    this.loop = loop;
    this.pending = pending;
    this.writers = writers;
    this.counters = counters;
    this.onLost = onLost;
    provenByNs = loop.nowNs() + settings.timeout().toNanos();
    RegionLayout layout = RegionLayout.decode(connection.greeting());
    nodeNonce = layout.nonce();
    reader = new RegionReader(layout, lease, settings.rememberedPlaces());
    oneSided = layout.size() > 0 ? connection.link().oneSided() : null;
    channel = Channel.calling(loop, connection.link(), this);
    gate = settings.gates().open(loop, channel, this::onWritable);
  }

  void start(Call call, long nowNs) {
    call.posted = false;
    call.heardBefore = heard;
    if (call.pinned && call.nodeNonce != nodeNonce) {
      long id = call.id();
      loop.defer(new Deferred(() -> refuseStaleScan(id)));
      return;
    }
    call.nodeNonce = nodeNonce;
    if (call.operation == Operation.GET && oneSided != null) {
      reader.begin(call);
    } else {
      call.step = Call.Step.RPC;
    }
    // The gate is asked even behind a queue, because it needs to know how long that is.
    if (!gate.admits(nowNs, queue.size() + 1) || !queue.isEmpty() || !post(call, nowNs)) {
      queue.addLast(call);
    }
  }

  /**
   * Lets go of a call that has reached its deadline. Returns whether it was posted, and the link
   * then stayed silent.
   */
  boolean abandon(Call call) {
    if (!call.posted) {
      queue.remove(call);
    }
    drainIfAwaitingSlot();
    // A call from before this link was made may have had only a moment on it.
    return call.posted && call.heardBefore == heard && loop.nowNs() >= provenByNs;
  }

  void close() {
    closed = true;
    queue.clear();
    gate.close();
    channel.close();
  }

  @Override
  public void onWritable() {
    long nowNs = loop.nowNs();
    while (!queue.isEmpty() && gate.admits(nowNs, queue.size()) && post(queue.getFirst(), nowNs)) {
      queue.removeFirst();
    }
  }

  @Override
  public void onClosed(IOException cause) {
    onLost.accept(cause);
  }

  @Override
  public void onComplete(Slice slice, long id) {
    heard++;
    counters.reads++;
    Call call = pending.get(id);
    if (call != null) {
      onRead(call, slice.bytes());
    }
    requireNonNull(oneSided).release(slice);
    onPostDone();
  }

  @Override
  public boolean onFrame(long id, ByteBuffer buffer, int offset, int length)
      throws ProtocolException {
    heard++;
    Status status = Reply.status(buffer, offset, length);
    int payload = offset + Reply.HEADER_BYTES;
    int payloadBytes = length - Reply.HEADER_BYTES;
    Call call = pending.get(id);
    if (id == LEASE_ID) {
      lease.onGrant(buffer, payload, payloadBytes);
      return true;
    }
    if (call != null) {
      checkReply(call, status);
      long number = Reply.number(buffer, offset);
      switch (status) {
        case REPLY_TOO_LARGE -> {
          call.flags |= Request.LARGE_REPLY;
          proceed(call, loop.nowNs());
        }
        case FORGOTTEN -> onForgotten(call, number);
        default -> {
          remove(call);
          finish(call, status, number, buffer, payload, payloadBytes);
        }
      }
    }
    onPostDone();
    return true;
  }

  private static void checkReply(Call call, Status status) throws ProtocolException {
    boolean possible =
        switch (status) {
          case REPLY_TOO_LARGE ->
              !call.operation.isWrite() && (call.flags & Request.LARGE_REPLY) == 0;
          case FORGOTTEN -> call.operation.isWrite();
          default -> true;
        };
    if (!possible || !call.posted || call.step != Call.Step.RPC) {
      throw new ProtocolException("an unasked-for reply of " + status + " to a " + call.operation);
    }
  }

  private void onForgotten(Call call, long mark) {
    long nowNs = loop.nowNs();
    boolean skipped = writers.skipPast(mark, nowNs);
    if (call.sends > 1) {
      remove(call);
      call.fail(
          Failure.outcomeUnknown(
              "a link was lost, and the node no longer remembers that far back"));
    } else if (skipped) {
      // The only copy was refused, so this is a write that nobody has seen.
      call.sends = 0;
      proceed(call, nowNs);
    } else {
      remove(call);
      call.fail(
          new Failure(
              Failure.Kind.UNAVAILABLE,
              "the node takes no write with a sequence up to " + mark + ", and none is left"));
    }
  }

  private void refuseStaleScan(long id) {
    Call call = pending.get(id);
    // Once this link is closed, the call is the next one's to judge.
    if (call != null && !closed) {
      remove(call);
      call.fail(
          new Failure(
              Failure.Kind.UNAVAILABLE,
              "the node restarted or was replaced during the scan; start again"));
    }
  }

  private void remove(Call call) {
    pending.remove(call);
    writers.release(call);
    drainIfAwaitingSlot();
  }

  /** Deferred, so that no write is sent in the very pass in which it reaches its deadline. */
  private void drainIfAwaitingSlot() {
    if (awaitingSlot) {
      awaitingSlot = false;
      loop.defer(drain);
    }
  }

  private void onPostDone() {
    // A listener may have closed the session.
    if (!closed) {
      gate.onDone();
    }
  }

  private void onRead(Call call, ByteBuffer copy) {
    long nowNs = loop.nowNs();
    RegionReader.Verdict verdict = reader.judge(call, copy, nowNs);
    if (verdict == RegionReader.Verdict.CONTINUE) {
      proceed(call, nowNs);
      return;
    }
    pending.remove(call);
    counters.oneSidedGets++;
    if (verdict == RegionReader.Verdict.FOUND) {
      Item item = reader.item();
      finish(call, Status.OK, item.version(), copy, item.valueOffset(), item.valueLength());
    } else {
      finish(call, Status.ABSENT, 0, copy, 0, 0);
    }
  }

  private void finish(
      Call call, Status status, long number, ByteBuffer buffer, int offset, int length) {
    if (call.operation == Operation.GET) {
      counters.gets++;
    }
    switch (status) {
      case FULL ->
          call.fail(
              new Failure(
                  Failure.Kind.FULL,
                  number == 0
                      ? "the node's disk is full; make room on it"
                      : "the node is full, at its limit of "
                          + number
                          + " bytes; delete keys or raise --max-data"));
      case NOT_A_NUMBER ->
          call.fail(new Failure(Failure.Kind.INVALID, "the value is not a 64-bit decimal integer"));
      case OVERFLOW ->
          call.fail(new Failure(Failure.Kind.INVALID, "the sum does not fit a 64-bit integer"));
      default -> call.succeed(status, number, buffer, offset, length);
    }
  }

  /**
   * A call that is under way goes at once if the link has room, and otherwise first in the queue.
   */
  private void proceed(Call call, long nowNs) {
    if (!post(call, nowNs)) {
      queue.addFirst(call);
    }
  }

  private boolean post(Call call, long nowNs) {
    call.posted = tryPost(call, nowNs);
    if (call.posted) {
      gate.onPosted(nowNs);
    }
    return call.posted;
  }

  private boolean tryPost(Call call, long nowNs) {
    if (call.operation == Operation.GET && oneSided != null) {
      if (lease.startRenewal(nowNs)) {
        int at = channel.frame(LEASE_ID, Request.size(0, 0));
        Request.putHeader(channel.buffer(), at, Operation.LEASE, (byte) 0, 0, 0, 0);
      }
      if (call.step != Call.Step.RPC && lease.isHeld(nowNs)) {
        return postRead(call, oneSided);
      }
    }
    return postRequest(call, nowNs);
  }

  private boolean postRead(Call call, OneSided oneSided) {
    Slice slice = oneSided.take(call.placeBytes);
    if (slice == null) {
      return false;
    }
    oneSided.readRegion(slice, call.placeBytes, call.place, this, call.id());

    return true;
  }

  private boolean postRequest(Call call, long nowNs) {
    if (channel.isFull()) {
      return false;
    }
    boolean write = call.operation.isWrite();
    if (write && !writers.name(call, nowNs)) {
      awaitingSlot = true;
      return false;
    }
    Item request = call.request;
    int bytes = Request.size(request.keyLength(), request.valueLength());
    int at = channel.frame(call.id(), write ? bytes + Request.SEQUENCE_BYTES : bytes);
    ByteBuffer out = channel.buffer();
    at =
        Request.putHeader(
            out, at, call.operation, call.flags, request.keyLength(), call.argument, call.ttlMs);
    if (write) {
      at =
          Request.putSequence(
              out, at, writers.writerOf(call), call.sequence, ClusterMap.FIRST_VERSION);
      call.sends++;
    }
    request.copyKeyAndValue(out, at);
    call.step = Call.Step.RPC;

    return true;
  }
}
