package io.batonkv.client.internal;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.batonkv.transport.link.Deferred;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import io.batonkv.transport.rpc.DatagramChannel;
import io.batonkv.transport.schedule.DatagramPacer;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.List;

/**
 * The calls of one link that go by datagram.
 *
 * <p>A call that has no answer in time is sent again, in a new datagram. That is safe for the same
 * reason as after a lost link: a read changes nothing, and a write keeps the name by which the node
 * knows that it has seen it.
 */
final class DatagramCalls implements DatagramChannel.Handler {
  /** Past this, calls go on the connection, since those ahead may be waiting for the disk. */
  private static final int MAX_UNANSWERED = 64;

  /** The least wait for a reply that was not in the node's first answer, such as a write's. */
  private static final long MIN_PATIENCE_NS = MILLISECONDS.toNanos(10);

  /** A wait includes those for lost copies, so each loss would triple the next without a limit. */
  private static final long MAX_PATIENCE_NS = MILLISECONDS.toNanos(500);

  private static final long AT_ONCE = Long.MIN_VALUE;

  private final NodeLink link;
  private final Loop loop;
  private final DatagramChannel channel;
  private final DatagramPacer pacer;
  private final RequestWriter requests;
  private final ArrayDeque<Call> queued = new ArrayDeque<>(1);
  private final List<Call> unanswered = new ArrayList<>(0);
  private final Deferred advance = new Deferred(this::advance);
  private final Timer timer = new Timer(this::advance);
  private long writePatienceNs = MIN_PATIENCE_NS;

  DatagramCalls(
      NodeLink link,
      Loop loop,
      DatagramChannel channel,
      DatagramPacer pacer,
      RequestWriter requests) {
    this.link = link;
    this.loop = loop;
    this.channel = channel;
    this.pacer = pacer;
    this.requests = requests;
    channel.start(this);
  }

  /** Takes a call, if it is small and the link sends datagrams at present. */
  boolean offer(Call call, long nowNs) {
    if (!pacer.admits(nowNs) || !suits(call)) {
      return false;
    }
    pacer.onQueued(nowNs, queued.size(), unanswered.size());
    queued.addLast(call);
    loop.defer(advance);
    return true;
  }

  /** The link's mode may have changed. */
  void onGateChanged() {
    if (!queued.isEmpty()) {
      loop.defer(advance);
    }
  }

  /** Forgets a call that was sent. Any reply to it is ignored from now on. */
  void forget(Call call) {
    unanswered.remove(call);
    call.inDatagram = false;
  }

  /** Forgets a call that was never sent. */
  void dequeue(Call call) {
    queued.remove(call);
  }

  /** Drops the queued calls that the link has let go of. */
  void purge() {
    queued.removeIf(call -> call.link == null);
  }

  void close() {
    queued.clear();
    loop.cancel(timer);
  }

  @Override
  public void onFrame(long id, ByteBuffer buffer, int offset, int length) throws ProtocolException {
    Call call = link.pending(id);
    // Each copy of a request is answered, and the call may have moved on since an earlier one was.
    if (call != null && call.inDatagram) {
      if (call.operation.isWrite()) {
        long tookNs = loop.nowNs() - call.firstSentAtNs;
        writePatienceNs =
            Math.max(
                Math.max(MIN_PATIENCE_NS, writePatienceNs / 2),
                Math.min(3 * tookNs, MAX_PATIENCE_NS));
      }
      link.onDatagramReply(call, buffer, offset, length);
    }
  }

  @Override
  public void onDatagram(long answered) {
    pacer.onAnswer(loop.nowNs(), answered);
    loop.defer(advance);
  }

  private boolean suits(Call call) {
    return (call.isGet() || call.operation.isWrite())
        && !call.needsConnection
        && !call.takesAnyRail()
        && call.stage == 0
        && RequestWriter.sizeOf(call) <= channel.maxBodyBytes();
  }

  private void advance() {
    if (queued.isEmpty() && unanswered.isEmpty()) {
      return;
    }
    long nowNs = loop.nowNs();
    if (pacer.hasOutstanding() && nowNs >= pacer.lostAtNs()) {
      pacer.onLost(nowNs);
      unanswered.forEach(call -> call.resendAtNs = AT_ONCE);
    }
    if (!pacer.isOpen()) {
      moveToConnection(nowNs);
    } else if (!pacer.hasOutstanding()) {
      overflowIfFull(nowNs);
      if (nowNs >= nextSendNs()) {
        send(nowNs);
      }
    }
    // The timer is left to fire early and find nothing due: moving it for each datagram costs more.
    long dueNs = pacer.hasOutstanding() ? pacer.lostAtNs() : nextSendNs();
    if (dueNs != Loop.NEVER && (!timer.isScheduled() || dueNs < timer.deadlineNs())) {
      loop.schedule(timer, dueNs);
    }
  }

  private void overflowIfFull(long nowNs) {
    while (unanswered.size() == MAX_UNANSWERED && !queued.isEmpty()) {
      Call call = queued.removeFirst();
      call.needsConnection = true;
      link.useConnection(call, nowNs);
    }
  }

  private long nextSendNs() {
    long atNs = queued.isEmpty() ? Loop.NEVER : pacer.sendAtNs(queued.size());
    for (int i = 0; i < unanswered.size(); i++) {
      atNs = Math.min(atNs, unanswered.get(i).resendAtNs);
    }
    return atNs;
  }

  /** Sends the calls that are overdue, and then new ones, as far as one datagram holds them. */
  private void send(long nowNs) {
    for (int i = 0; i < unanswered.size(); i++) {
      Call call = unanswered.get(i);
      if (call.resendAtNs <= nowNs && fits(call)) {
        write(call, nowNs);
      }
    }
    int wereQueued = queued.size();
    while (!queued.isEmpty() && unanswered.size() < MAX_UNANSWERED && fits(queued.getFirst())) {
      Call call = queued.removeFirst();
      call.inDatagram = true;
      call.firstSentAtNs = nowNs;
      unanswered.add(call);
      link.notePosted(call);
      write(call, nowNs);
    }
    pacer.send(nowNs, wereQueued - queued.size(), wereQueued);
  }

  private boolean fits(Call call) {
    return channel.hasRoomFor(RequestWriter.sizeOf(call));
  }

  private void write(Call call, long nowNs) {
    int at = channel.frame(call.id(), RequestWriter.sizeOf(call));
    requests.write(call, link.peer.railLinks(), nowNs, channel.buffer(), at);
    long patienceNs = call.operation.isWrite() ? writePatienceNs : MIN_PATIENCE_NS;
    // Each wait is as long as all before it, so a stalled disk gets few copies of a write.
    call.resendAtNs =
        nowNs + Math.min(MAX_PATIENCE_NS, Math.max(patienceNs, nowNs - call.firstSentAtNs));
  }

  /** Calls that are still due an answer stay, so that a change of mode sends nothing twice. */
  private void moveToConnection(long nowNs) {
    for (int i = 0; i < unanswered.size(); ) {
      Call call = unanswered.get(i);
      if (call.resendAtNs <= nowNs && !pacer.hasOutstanding()) {
        link.useConnection(call, nowNs);
      } else {
        i++;
      }
    }
    for (Call call = queued.poll(); call != null; call = queued.poll()) {
      link.useConnection(call, nowNs);
    }
  }
}
