package io.batonkv.server.serve;

import io.batonkv.protocol.access.Rights;
import io.batonkv.protocol.wire.Hash;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Reply;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.Status;
import io.batonkv.server.engine.ReplyTarget;
import io.batonkv.server.engine.WorkerCounters;
import io.batonkv.server.stats.ClientUsage;
import io.batonkv.server.stats.RequestMeter;
import io.batonkv.transport.rpc.Channel;
import io.batonkv.transport.rpc.DatagramChannel;
import io.batonkv.transport.schedule.WindowSlot;
import java.net.ProtocolException;
import java.nio.ByteBuffer;

/**
 * The requests that a client's link sends by datagram. None is ever kept waiting here, so they take
 * nothing from the buffer pool: one that cannot be taken at once is sent back to the connection,
 * where it waits its turn.
 */
final class ServedDatagrams
    implements DatagramChannel.Handler, ReplyTarget, ForwardedRequest.Requester {
  private final Worker worker;
  private final Channel connection;
  private final DatagramChannel channel;
  private final WindowSlot slot;
  private final Rights rights;
  private final Request request;
  private final ClientUsage usage;
  private long requestId;

  /**
   * Those that the scheduler has yet to hear of, less those that were sent back. It hears of these
   * from the connection, and to count them twice would make datagrams seem to gain.
   */
  private int requests;

  private int forwardedCount;
  private int postponed;
  private boolean closed;

  /** The request view is shared by the worker's links. */
  ServedDatagrams(
      Worker worker,
      Channel connection,
      DatagramChannel channel,
      WindowSlot slot,
      Rights rights,
      Request request,
      ClientUsage usage) {
    this.usage = usage;
    this.worker = worker;
    this.connection = connection;
    this.channel = channel;
    this.slot = slot;
    this.rights = rights;
    this.request = request;
    channel.start(this);
  }

  boolean owesReplies() {
    return forwardedCount + postponed > 0;
  }

  void close() {
    closed = true;
  }

  @Override
  public void onFrame(long id, ByteBuffer buffer, int offset, int length) throws ProtocolException {
    Operation operation = request.wrap(buffer, offset, length).operation();
    if ((operation != Operation.GET && !operation.isWrite()) || request.isStaged()) {
      throw new ProtocolException("a " + operation + " that cannot come by datagram");
    }
    requests++;
    usage.onRequest(length, operation.isWrite());
    requestId = id;
    if (!worker.permits(rights, request)) {
      reply(Status.DENIED, 0, 0);
      return;
    }
    long keyHash = Hash.ofKey(buffer, request.keyOffset(), request.keyLength());
    Worker owner = worker.ownerOf(request, keyHash);
    boolean taken =
        owner.equals(worker)
            ? worker.tryExecute(request, keyHash, this, usage)
            : worker.tryRead(request, keyHash, this, usage)
                || forward(offset, length, keyHash, owner);
    if (!taken) {
      reply(Status.USE_CONNECTION, 0, 0);
    }
  }

  @Override
  public void onDatagram(long answered) {
    worker.counters().add(WorkerCounters.Event.DATAGRAMS_TAKEN);
    slot.onDatagram(Math.max(0, requests));
    requests = Math.min(0, requests);
  }

  @Override
  public void onRejected() {
    worker.counters().add(WorkerCounters.Event.DATAGRAMS_REJECTED);
  }

  @Override
  public int reply(Status status, long number, int payloadBytes) {
    requests -= status == Status.USE_CONNECTION || status == Status.REPLY_TOO_LARGE ? 1 : 0;
    return ReplyTarget.super.reply(status, number, payloadBytes);
  }

  @Override
  public int begin(int bytes) {
    usage.onReply(bytes);
    return channel.frame(requestId, bytes);
  }

  @Override
  public ByteBuffer buffer() {
    return channel.buffer();
  }

  @Override
  public boolean admits(int bytes) {
    return bytes <= maxPayloadBytes();
  }

  @Override
  public long postpone() {
    postponed++;
    return requestId;
  }

  @Override
  public void replyLater(long ticket, Status status, long number) {
    postponed--;
    if (closed) {
      return;
    }
    try {
      requestId = ticket;
      reply(status, number, 0);
    } catch (OutOfMemoryError e) {
      connection.fail(e);
    }
  }

  @Override
  public void onForwardDone(ForwardedRequest forwarded) {
    forwardedCount--;
    usage.onWork(forwarded.workNs);
    usage.onReply(forwarded.length());
    if (forwarded.noMemory != null) {
      connection.fail(forwarded.noMemory);
    }
    if (closed) {
      return;
    }
    requests -= forwarded.tooLarge ? 1 : 0;
    try {
      int at = channel.frame(forwarded.id, forwarded.length());
      channel.buffer().put(at, forwarded.buffer(), 0, forwarded.length());
    } catch (OutOfMemoryError e) {
      connection.fail(e);
    }
  }

  private boolean forward(int offset, int length, long keyHash, Worker owner) {
    // Each copy of a write that waits is passed on too, so the client's own limit bounds nothing.
    if (forwardedCount == ServedLink.MAX_FORWARDED || !worker.canForward()) {
      return false;
    }
    ForwardedRequest forwarded =
        worker.takeForward(
            this,
            length,
            usage,
            RequestMeter.THIS_PASS,
            forwardedCount < ServedLink.MAX_FORWARDED / 2);
    forwarded.buffer().put(0, request.buffer(), offset, length);
    forwarded.id = requestId;
    forwarded.keyHash = keyHash;
    forwarded.maxReplyBytes = maxPayloadBytes();
    forwarded.promisedBytes = maxPayloadBytes();
    forwarded.pooledBytes = 0;
    forwardedCount++;
    worker.pass(forwarded, owner);
    return true;
  }

  private int maxPayloadBytes() {
    return channel.maxBodyBytes() - Reply.HEADER_BYTES;
  }
}
