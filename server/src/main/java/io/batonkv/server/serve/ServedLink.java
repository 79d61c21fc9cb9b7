package io.batonkv.server.serve;

import io.batonkv.protocol.wire.Hash;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.RailAdvice;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.Status;
import io.batonkv.server.engine.ReplyTarget;
import io.batonkv.transport.link.Deferred;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.rpc.BufferQuota;
import io.batonkv.transport.rpc.Channel;
import io.batonkv.transport.schedule.Window;
import io.batonkv.transport.schedule.WindowSlot;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A client's link, on the worker that owns it. It takes the next request only while its {@link
 * BufferQuota} has space for the reply; otherwise the channel pauses the client.
 */
final class ServedLink implements Channel.Handler, ReplyTarget {
  private static final int MAX_ERRANDS = 64;
  private static final int MAX_ERRAND_BYTES = 256 << 10;

  // A read for another worker goes with room for a reply like the latest, within these bounds.
  private static final int LEAST_GUESS_BYTES = 256;
  private static final int MOST_GUESS_BYTES = 16 << 10;

  /** What a large write holds of the pool while the store has a copy of it. */
  private record Pooled(long id, long bytes) {}

  /** For the {@link IdleWatch}. */
  long activeAtNs;

  private final Worker worker;
  private final Loop loop;
  private final Request request;
  private final String peer;
  private final Channel channel;
  private final BufferQuota room;
  private final BouncedRequests returned;
  private final List<Pooled> pooled = new ArrayList<>();
  private final WindowSlot seat;
  private final Rails.@Nullable Account account;
  private final Runnable onEnd;
  private final Deferred resume = new Deferred(this::resumeNow);
  private final WaitQueue.Place forStore = new WaitQueue.Place(this::resumeNow);
  private final WaitQueue.Place forErrand = new WaitQueue.Place(this::resumeNow);
  private long requestId;
  private int errands;
  private int errandBytes;
  private int guessBytes = LEAST_GUESS_BYTES;
  private int postponed;
  private boolean requestIsLarge;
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
    channel = Channel.serving(loop, link, this, worker.allowance().batching());
    room = channel.keepWithin(worker.allowance().budget(), worker.allowance().thread());
    returned = new BouncedRequests(loop.buffers());
    seat = window.seat(channel);
  }

  @Override
  public boolean onFrame(long id, ByteBuffer buffer, int offset, int length)
      throws ProtocolException {
    seat.touch();
    requestIsLarge = length > BufferQuota.SMALL_BODY_BYTES;
    // A large request holds room that others may be waiting for, so it must not wait for more.
    if (!requestIsLarge && !(returned.isEmpty() && room.admitsReply(0))) {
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
      return worker.execute(request, keyHash, this, forStore);
    }
    boolean isRead = !requestIsLarge && !request.operation().isWrite();
    return forward(id, offset, length, keyHash, owner, isRead ? guessBytes : 0);
  }

  /** Sends the request in view on an errand, with room for a reply of so many bytes. */
  private boolean forward(
      long id, int offset, int length, long keyHash, Worker owner, int replyBytes) {
    // Room is asked for last: taken and not used, it would be freed, and so wake this link, for
    // ever.
    if (errands == MAX_ERRANDS
        || errandBytes >= MAX_ERRAND_BYTES
        || !worker.hasErrandFor(forErrand)
        || (replyBytes > 0 && !room.admitsReply(replyBytes))) {
      return false;
    }
    ForwardedRequest errand = worker.takeErrand(this, length);
    errand.buffer().put(0, request.buffer(), offset, length);
    errand.id = id;
    errand.keyHash = keyHash;
    errand.large = request.admitsLargeReply();
    errand.promisedBytes = replyBytes;
    errand.pooledBytes = length > BufferQuota.SMALL_BODY_BYTES ? room.keepRequest() : 0;
    room.promise(replyBytes);
    errands++;
    errandBytes += length;
    worker.pass(errand, owner);
    return true;
  }

  @Override
  public Channel.Preview preview() {
    return worker.lookahead();
  }

  void onErrandDone(ForwardedRequest errand) {
    errands--;
    errandBytes -= errand.requestBytes;
    room.promise(-errand.promisedBytes);
    if (errand.pooledBytes > 0) {
      room.release(errand.pooledBytes);
    }
    if (errand.noMemory != null) {
      channel.fail(errand.noMemory);
    }
    if (closed) {
      return;
    }
    try {
      if (errand.wantedBytes > 0) {
        returned.add(errand);
      } else {
        int at = channel.frame(errand.id, errand.length());
        channel.buffer().put(at, errand.buffer(), 0, errand.length());
      }
      if (errand.promisedBytes > 0 && errand.wantedBytes == 0) {
        int fading = Math.max(LEAST_GUESS_BYTES, guessBytes - guessBytes / 64);
        guessBytes =
            errand.length() > MOST_GUESS_BYTES ? fading : Math.max(fading, errand.length());
      }
      onWritable();
    } catch (OutOfMemoryError e) {
      channel.fail(e);
    }
  }

  /** Whether it has been heard from since the last call, or has a request in hand. */
  boolean wasActive() {
    return channel.wasHeard()
        || channel.hasFramesInHand()
        || errands + postponed > 0
        || !returned.isEmpty();
  }

  void closeAsIdle() {
    if (!closed) {
      worker.closures().onIdle();
      channel.fail(new IOException("it was idle for --idle-timeout"));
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
    worker.onEnded(this);
    worker.closures().record(peer, cause);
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
  public boolean hasRoomFor(int bytes) {
    return room.admitsReply(bytes);
  }

  @Override
  public long postpone() {
    postponed++;
    if (requestIsLarge) {
      pooled.add(new Pooled(requestId, room.keepRequest()));
    }
    return requestId;
  }

  @Override
  public void replyLater(long ticket, Status status, long number) {
    postponed--;
    for (int i = 0; i < pooled.size(); i++) {
      if (pooled.get(i).id == ticket) {
        room.release(pooled.remove(i).bytes);
        break;
      }
    }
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
    room.beginRetry();
    while (!closed && !returned.isEmpty() && forwardAgain()) {
      returned.remove();
    }
    channel.resume();
  }

  private boolean forwardAgain() {
    try {
      request.wrap(returned.buffer(), returned.offset(), returned.length());
      long keyHash = Hash.ofKey(request.buffer(), request.keyOffset(), request.keyLength());
      return forward(
          returned.id(),
          returned.offset(),
          returned.length(),
          keyHash,
          worker.ownerOf(request, keyHash),
          returned.wantedBytes());
    } catch (ProtocolException e) {
      throw new AssertionError("the request was checked before it was passed on", e);
    }
  }
}
