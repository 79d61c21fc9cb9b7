package io.batonkv.server.serve;

import io.batonkv.protocol.access.Rights;
import io.batonkv.protocol.wire.Hash;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.RailAdvice;
import io.batonkv.protocol.wire.Reply;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.ShardSet;
import io.batonkv.protocol.wire.Status;
import io.batonkv.server.engine.ReplyTarget;
import io.batonkv.server.stats.ClientUsage;
import io.batonkv.server.stats.RequestMeter;
import io.batonkv.transport.link.Deferred;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.rpc.BufferQuota;
import io.batonkv.transport.rpc.Channel;
import io.batonkv.transport.rpc.DatagramChannel;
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
final class ServedLink implements Channel.Handler, ReplyTarget, ForwardedRequest.Requester {
  /** A link's share of the requests that its worker can have at others. */
  static final int MAX_FORWARDED = 64;

  private static final int MAX_FORWARDED_BYTES = 256 << 10;

  // A read for another worker goes with space for a reply like the latest, within these bounds.
  private static final int LEAST_GUESS_BYTES = 256;
  private static final int MOST_GUESS_BYTES = 16 << 10;

  /** What a large write holds of the pool while the store has a copy of it. */
  private record Pooled(long id, long bytes) {}

  /** For the {@link IdleWatch}. */
  long activeAtNs;

  private final Worker worker;
  private final Loop loop;
  private final Rights rights;
  private final Request request;
  private final ClientUsage usage;
  private final Channel channel;
  private final BufferQuota quota;
  private final BouncedRequests bounced;
  private final List<Pooled> pooled = new ArrayList<>();
  private final WindowSlot slot;
  private final @Nullable ServedDatagrams datagrams;
  private final Rails.@Nullable Account account;
  private final Runnable onEnd;
  private final Deferred resume = new Deferred(this::resumeNow);
  private final WaitQueue.Place storePlace = new WaitQueue.Place(this::resumeNow);
  private final WaitQueue.Place forwardPlace = new WaitQueue.Place(this::resumeNow);
  private long requestId;

  /** When the request in hand came. One that was put off keeps its time until it is taken. */
  private long arrivedNs = RequestMeter.THIS_PASS;

  private int forwardedCount;
  private int forwardedBytes;
  private int guessBytes = LEAST_GUESS_BYTES;
  private int postponed;
  private boolean requestIsLarge;
  private boolean closed;

  /** The request view is shared by the worker's links. */
  ServedLink(
      Worker worker,
      Loop loop,
      Link link,
      Rights rights,
      Window window,
      Rails.@Nullable Account account,
      Request request,
      Runnable onEnd) {
    this.rights = rights;
    this.account = account;
    this.onEnd = onEnd;
    this.worker = worker;
    this.loop = loop;
    this.request = request;
    usage = new ClientUsage(link.peer(), link.fabric(), loop.nowNs());
    worker.stats().clients().add(usage);
    channel = Channel.serving(loop, link, this, worker.limits().batching());
    quota = channel.keepWithin(worker.limits().budget(), worker.limits().thread());
    bounced = new BouncedRequests(loop.buffers());
    slot = window.add(channel);
    DatagramChannel path = channel.datagrams();
    datagrams =
        path == null
            ? null
            : new ServedDatagrams(worker, channel, path, slot, rights, request, usage);
  }

  @Override
  public boolean onFrame(long id, ByteBuffer buffer, int offset, int length)
      throws ProtocolException {
    if (!take(id, buffer, offset, length)) {
      arrivedNs = RequestMeter.resolve(arrivedNs, loop);
      return false;
    }
    arrivedNs = RequestMeter.THIS_PASS;
    usage.onRequest(length, request.operation().isWrite());
    return true;
  }

  private boolean take(long id, ByteBuffer buffer, int offset, int length)
      throws ProtocolException {
    slot.touch();
    requestIsLarge = length > BufferQuota.SMALL_BODY_BYTES;
    // A large request holds space that others may be waiting for, so it must not wait for more.
    if (!requestIsLarge && !(bounced.isEmpty() && quota.admitsReply(0))) {
      return false;
    }
    request.wrap(buffer, offset, length);
    long keyHash =
        requestIsLarge
            ? Hash.ofKey(buffer, request.keyOffset(), request.keyLength())
            : worker.prefetch().nextHash(offset);
    if (!worker.permits(rights, request)) {
      requestId = id;
      reply(Status.DENIED, 0, 0);
      return true;
    }
    if (account != null && request.operation() == Operation.RAILS) {
      requestId = id;
      int at = reply(Status.OK, 0, RailAdvice.BYTES);
      account.advise(loop.nowNs(), request.argument(), buffer(), at);
      return true;
    }
    Worker owner = worker.ownerOf(request, keyHash);
    if (owner.equals(worker)) {
      requestId = id;
      return worker.execute(request, keyHash, this, usage, arrivedNs, storePlace);
    }
    boolean isRead = !requestIsLarge && !request.operation().isWrite();
    return forward(id, offset, length, keyHash, owner, isRead ? guessBytes : 0);
  }

  /**
   * Forwards the request in view to its owner, with space reserved for a reply of so many bytes.
   */
  private boolean forward(
      long id, int offset, int length, long keyHash, Worker owner, int replyBytes) {
    // Reply space is asked for last. Space that was reserved and not used would be freed, which
    // wakes this link, which would reserve it again, without end.
    if (forwardedCount == MAX_FORWARDED
        || forwardedBytes >= MAX_FORWARDED_BYTES
        || !worker.canForward(forwardPlace)
        || (replyBytes > 0 && !quota.admitsReply(replyBytes))) {
      return false;
    }
    ForwardedRequest forwarded =
        worker.takeForward(
            this,
            length,
            usage,
            arrivedNs,
            length <= BufferQuota.SMALL_BODY_BYTES && forwardedCount < MAX_FORWARDED / 2);
    forwarded.buffer().put(0, request.buffer(), offset, length);
    forwarded.id = id;
    forwarded.keyHash = keyHash;
    forwarded.maxReplyBytes =
        request.admitsLargeReply() ? Integer.MAX_VALUE : ForwardedRequest.SMALL_REPLY_BYTES;
    forwarded.promisedBytes = replyBytes;
    forwarded.pooledBytes = length > BufferQuota.SMALL_BODY_BYTES ? quota.keepRequest() : 0;
    quota.promise(replyBytes);
    forwardedCount++;
    forwardedBytes += length;
    worker.pass(forwarded, owner);
    return true;
  }

  @Override
  public Channel.Preview preview() {
    return worker.prefetch();
  }

  @Override
  public void onForwardDone(ForwardedRequest forwarded) {
    forwardedCount--;
    forwardedBytes -= forwarded.requestBytes;
    usage.onWork(forwarded.workNs);
    quota.promise(-forwarded.promisedBytes);
    if (forwarded.pooledBytes > 0) {
      quota.release(forwarded.pooledBytes);
    }
    if (forwarded.noMemory != null) {
      channel.fail(forwarded.noMemory);
    }
    if (closed) {
      return;
    }
    try {
      if (forwarded.wantedBytes > 0) {
        bounced.add(forwarded);
      } else if (!forwarded.parked) {
        usage.onReply(forwarded.length());
        int at = channel.frame(forwarded.id, forwarded.length());
        channel.buffer().put(at, forwarded.buffer(), 0, forwarded.length());
      }
      if (forwarded.promisedBytes > 0 && forwarded.wantedBytes == 0) {
        int fading = Math.max(LEAST_GUESS_BYTES, guessBytes - guessBytes / 64);
        guessBytes =
            forwarded.length() > MOST_GUESS_BYTES ? fading : Math.max(fading, forwarded.length());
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
        || forwardedCount + postponed > 0
        || (datagrams != null && datagrams.owesReplies())
        || !bounced.isEmpty();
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
    slot.leave();
    if (datagrams != null) {
      datagrams.close();
    }
    if (account != null) {
      account.close();
    }
    onEnd.run();
    worker.onEnded(this);
    worker.stats().clients().remove(usage);
    worker.closures().record(usage.address(), cause);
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
    return true;
  }

  @Override
  public boolean hasRoomFor(int bytes) {
    return quota.admitsReply(bytes);
  }

  @Override
  public boolean mayWait() {
    return !requestIsLarge;
  }

  @Override
  public long postpone() {
    postponed++;
    if (requestIsLarge) {
      pooled.add(new Pooled(requestId, quota.keepRequest()));
    }
    return requestId;
  }

  @Override
  public void replyLater(long ticket, Status status, long number) {
    postponed--;
    for (int i = 0; i < pooled.size(); i++) {
      if (pooled.get(i).id == ticket) {
        quota.release(pooled.remove(i).bytes);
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

  @Override
  public Parked park() {
    return park(requestId);
  }

  @Override
  public Parked park(long id) {
    return (number, page, length) -> {
      if (closed) {
        return;
      }
      try {
        int bytes = quota.admitsReply(length) ? length : ShardSet.BYTES;
        usage.onReply(Reply.HEADER_BYTES + bytes);
        int at = channel.frame(id, Reply.HEADER_BYTES + bytes);
        buffer().put(Reply.putHeader(buffer(), at, Status.OK, number), page, 0, bytes);
      } catch (OutOfMemoryError e) {
        channel.fail(e);
      }
    };
  }

  private void resumeNow() {
    quota.beginRetry();
    while (!closed && !bounced.isEmpty() && forwardAgain()) {
      bounced.remove();
    }
    channel.resume();
  }

  private boolean forwardAgain() {
    try {
      request.wrap(bounced.buffer(), bounced.offset(), bounced.length());
      long keyHash = bounced.keyHash();
      return forward(
          bounced.id(),
          bounced.offset(),
          bounced.length(),
          keyHash,
          worker.ownerOf(request, keyHash),
          bounced.wantedBytes());
    } catch (ProtocolException e) {
      throw new AssertionError("the request was checked before it was passed on", e);
    }
  }
}
