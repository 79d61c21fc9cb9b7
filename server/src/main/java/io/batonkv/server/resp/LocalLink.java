package io.batonkv.server.resp;

import io.batonkv.transport.link.ByteQueue;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.OneSided;
import io.batonkv.transport.link.Timer;
import java.io.EOFException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** One end of a link whose two ends are on one loop. */
final class LocalLink implements Link {
  private static final int MESSAGE_BYTES = 32 << 10;
  private static final int RECEIVES = 16;

  private final Loop loop;
  private final LocalLink other;

  /** Messages for this end, each behind its length. The channel's credits bound them. */
  private final ByteQueue inbox;

  /** Not deferred work, with which the two ends could keep the loop from its sockets for long. */
  private final Timer delivery = new Timer(this::deliver);

  private @Nullable Listener listener;
  private boolean closed;

  LocalLink(Loop loop) {
    this(loop, null);
  }

  private LocalLink(Loop loop, @Nullable LocalLink first) {
    this.loop = loop;
    inbox = new ByteQueue(loop.buffers());
    other = first != null ? first : new LocalLink(loop, this);
  }

  Link otherEnd() {
    return other;
  }

  @Override
  public void start(Listener listener) {
    this.listener = listener;
    deliverSoon();
  }

  @Override
  public int messageBytes() {
    return MESSAGE_BYTES;
  }

  @Override
  public int receives() {
    return RECEIVES;
  }

  @Override
  public @Nullable ByteBuffer claim(int bytes) {
    if (closed || other.closed) {
      return null;
    }
    int at = other.inbox.extend(Integer.BYTES + bytes);
    return other.inbox.buffer().position(at).putInt(bytes);
  }

  @Override
  public void send() {
    other.deliverSoon();
  }

  @Override
  public void flush() {
    // Each message was written into the other end's inbox.
  }

  @Override
  public @Nullable OneSided oneSided() {
    return null;
  }

  @Override
  public String fabric() {
    return "local";
  }

  @Override
  public String peer() {
    return "the Redis port";
  }

  @Override
  public void close() {
    closed = true;
    other.deliverSoon();
  }

  private void deliverSoon() {
    if (!delivery.isScheduled()) {
      loop.schedule(delivery, loop.nowNs());
    }
  }

  private void deliver() {
    Listener to = listener;
    while (to != null && !closed && inbox.size() > 0) {
      int bytes = inbox.buffer().getInt(inbox.head());
      to.onMessage(inbox.buffer(), inbox.head() + Integer.BYTES, bytes);
      inbox.skip(Integer.BYTES + bytes);
    }
    if (to != null && !closed && other.closed) {
      closed = true;
      to.onClosed(new EOFException("the other end closed it"));
    }
  }
}
