package io.batonkv.server.worker;

import io.batonkv.client.internal.wire.Hash;
import io.batonkv.client.internal.wire.Operation;
import io.batonkv.client.internal.wire.RailAdvice;
import io.batonkv.client.internal.wire.Request;
import io.batonkv.client.internal.wire.Status;
import io.batonkv.server.rail.Rails;
import io.batonkv.server.store.ReplyTarget;
import io.batonkv.server.store.Tally;
import io.batonkv.transport.fabric.Link;
import io.batonkv.transport.loop.Deferred;
import io.batonkv.transport.loop.Loop;
import io.batonkv.transport.rpc.Channel;
import io.batonkv.transport.schedule.Seat;
import io.batonkv.transport.schedule.Window;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A client's link, on the worker that owns it. It takes the next request only while the replies
 * owed to this link stay bounded; otherwise the channel pauses the client.
 */
final class ServedLink implements Channel.Handler, ReplyTarget {
  private static final Logger LOG = LoggerFactory.getLogger(ServedLink.class);
  private static final int MAX_ERRANDS = 64;
  private static final int MAX_ERRAND_BYTES = 256 << 10;

  private final Worker worker;
  private final Loop loop;
  private final Request request;
  private final String peer;
  private final Channel channel;
  private final Seat seat;
  private final Rails.@Nullable Account account;
  private final Runnable onEnd;
  private final Deferred resume = new Deferred(this::resumeNow);
  private long requestId;
  private int errands;
  private int errandBytes;
  private boolean largeErrandOut;
  private boolean awaitingStore;
  private boolean closed;

  /** The request view is shared by the worker's links. */
  ServedLink(
      Worker worker,
      Loop loop,
      Link link,
      Window window,
      Rails.@Nullable Account account,
      Request request,
      Runnable onEnd) {
    this.account = account;
    this.onEnd = onEnd;
    this.worker = worker;
    this.loop = loop;
    this.request = request;
    peer = link.peer();
    channel = Channel.serving(loop, link, this);
    seat = window.seat(channel);
  }

  @Override
  public boolean onFrame(long id, ByteBuffer buffer, int offset, int length)
      throws ProtocolException {
    seat.touch();
    if (channel.isFull()) {
      return false;
    }
    request.wrap(buffer, offset, length);
    if (account != null && request.operation() == Operation.RAILS) {
      requestId = id;
      int at = reply(Status.OK, 0, RailAdvice.BYTES);
      account.advise(loop.nowNs(), request.argument(), buffer(), at);
      return true;
    }
    long keyHash = Hash.ofKey(buffer, request.keyOffset(), request.keyLength());
    Worker owner = worker.ownerOf(request, keyHash);
    if (owner.equals(worker)) {
      requestId = id;
      boolean taken = worker.store().execute(request, keyHash, this);
      if (!taken && !awaitingStore) {
        awaitingStore = true;
        worker.awaitStore(this);
      }
      return taken;
    }
    boolean large = request.admitsLargeReply();
    if (errands == MAX_ERRANDS || errandBytes >= MAX_ERRAND_BYTES || (large && largeErrandOut)) {
      return false;
    }
    Errand errand = worker.takeErrand(this, length);
    if (errand == null) {
      return false;
    }
    errand.buffer().put(0, buffer, offset, length);
    errand.id = id;
    errand.keyHash = keyHash;
    errand.large = large;
    errands++;
    errandBytes += length;
    largeErrandOut |= large;
    worker.pass(errand, owner);
    return true;
  }

  @Override
  public Channel.Preview preview() {
    return worker.lookahead();
  }

  void onStoreHasRoom() {
    awaitingStore = false;
    onWritable();
  }

  void onErrandDone(Errand errand) {
    errands--;
    errandBytes -= errand.requestBytes;
    largeErrandOut &= !errand.large;
    if (errand.noMemory != null) {
      channel.fail(errand.noMemory);
    }
    if (closed) {
      return;
    }
    try {
      int at = channel.frame(errand.id, errand.length());
      channel.buffer().put(at, errand.buffer(), 0, errand.length());
      onWritable();
    } catch (OutOfMemoryError e) {
      channel.fail(e);
    }
  }

  @Override
  public void onWritable() {
    loop.defer(resume);
  }

  @Override
  public void onClosed(IOException cause) {
    closed = true;
    seat.leave();
    if (account != null) {
      account.close();
    }
    onEnd.run();
    worker.tally().add(Tally.Event.LINKS_CLOSED);
    if (cause instanceof ProtocolException) {
      worker.tally().add(Tally.Event.LINKS_MALFORMED);
      LOG.warn("closed the link from {}: it sent {}", peer, cause.getMessage());
    } else if (cause.getCause() != null) {
      LOG.warn("closed the link from {}: {}", peer, cause.getMessage());
    } else {
      LOG.debug("the link from {} ended: {}", peer, cause.getMessage());
    }
  }

  @Override
  public int begin(int bytes) {
    return channel.frame(requestId, bytes);
  }

  @Override
  public ByteBuffer buffer() {
    return channel.buffer();
  }

  @Override
  public boolean admits(int bytes) {
    return true;
  }

  @Override
  public long postpone() {
    return requestId;
  }

  @Override
  public void replyLater(long ticket, Status status, long number) {
    if (closed) {
      return;
    }
    try {
      requestId = ticket;
      reply(status, number, 0);
    } catch (OutOfMemoryError e) {
      channel.fail(e);
    }
  }

  private void resumeNow() {
    channel.resume();
  }
}
