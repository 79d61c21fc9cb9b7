package io.batonkv.transport.rpc;

import static java.util.Objects.requireNonNull;

import io.batonkv.transport.link.ByteQueue;
import io.batonkv.transport.link.DatagramPath;
import io.batonkv.transport.link.Deferred;
import io.batonkv.transport.link.IntakeLimit;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Transfers;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * A link as a two-way stream of frames. Frames written in one pass of the loop leave together.
 *
 * <pre>
 *  0             4         12
 *  | body length | call id | body ...
 * </pre>
 */
public final class Channel {
  /** 16 MiB of values, with room for their keys and headers. */
  public static final int MAX_BODY_BYTES = 17 << 20;

  static final int FRAME_HEADER_BYTES = 12;

  static final int HIGH_WATER_BYTES = 256 << 10;

  /** What arrives on a channel. */
  public interface Handler {
    /**
     * The body is valid during the call. Returning false puts the frame off and pauses the peer,
     * until {@link Channel#resume} delivers it again. An exception closes the channel.
     */
    boolean onFrame(long id, ByteBuffer buffer, int offset, int length) throws ProtocolException;

    /** Who is shown frames ahead of their delivery, if anyone. */
    default @Nullable Preview preview() {
      return null;
    }

    /** The channel is no longer full, or its link has room again. */
    void onWritable();

    /** The channel has ended, other than by {@link Channel#close}. */
    void onClosed(IOException cause);
  }

  /**
   * Sees the frames that have arrived together before the first is delivered. They are delivered in
   * that order, and those that are put off are shown again. A frame for which a {@link BufferQuota}
   * must find room may not be shown.
   */
  public interface Preview {
    /** Takes a body that nothing has checked. Returns whether it wants another. */
    boolean add(ByteBuffer buffer, int offset, int length);

    /** Those frames come next. */
    void end();
  }

  private final Loop loop;
  private final Link link;
  private final Handler handler;
  private final CreditedLink messages;
  private final FrameDecoder decoder;
  private final ByteQueue outbox;
  private final @Nullable BulkTransfer bulk;
  private final @Nullable DatagramChannel datagrams;
  private final int promptBytes;
  private final Deferred flush = new Deferred(this::flush);
  private @Nullable ControlStream control;
  private @Nullable BufferQuota quota;
  private boolean controlChanged;
  private boolean heard;
  private boolean closed;

  /** The end that dialled. */
  public static Channel calling(Loop loop, Link link, Handler handler) {
    return new Channel(loop, link, handler, true, Batching.DEFAULT);
  }

  /** The end that accepted. */
  public static Channel serving(Loop loop, Link link, Handler handler) {
    return serving(loop, link, handler, Batching.DEFAULT);
  }

  public static Channel serving(Loop loop, Link link, Handler handler, Batching batching) {
    return new Channel(loop, link, handler, false, batching);
  }

  private Channel(Loop loop, Link link, Handler handler, boolean calling, Batching batching) {
    this.loop = loop;
    this.link = link;
    this.handler = handler;
    Transfers memory = link.transfers();
    promptBytes = batching.replyBytes();
    int half = link.receives() / 2;
    messages =
        new CreditedLink(
            link,
            memory == null || calling ? half : Math.min(batching.credits(), link.receives() - 2));
    decoder = new FrameDecoder(handler, messages, loop.buffers());
    outbox = new ByteQueue(loop.buffers());
    if (memory == null) {
      bulk = null;
    } else if (calling) {
      bulk = new BulkLender(memory, messages, outbox, decoder);
    } else {
      bulk = new BulkMover(memory, messages, outbox, batching.bulkBytes(), new Events());
    }
    DatagramPath path = link.datagrams();
    datagrams = path == null ? null : new DatagramChannel(loop, path, !calling, this::fail);
    link.start(new Events());
  }

  /** The link's other way to its peer, if it has one. It closes with this channel. */
  public @Nullable DatagramChannel datagrams() {
    return datagrams;
  }

  /**
   * Keeps a serving channel within a budget. Must be called in the pass in which it was made.
   *
   * @param thread runs a task on the channel's loop, for any other thread
   */
  public BufferQuota keepWithin(BufferBudget budget, Executor thread) {
    BufferQuota made =
        new BufferQuota(
            loop,
            thread,
            budget,
            new BufferQuota.Parts(
                link, messages.windowBytes(), decoder, outbox, bulk, this::onWritable, this::fail));
    quota = made;
    decoder.keepWithin(made);
    link.limitIntake(new Events());
    return made;
  }

  /** Whether anything has arrived since the last call. */
  public boolean wasHeard() {
    boolean was = heard;
    heard = false;
    return (datagrams != null && datagrams.wasHeard()) || was;
  }

  /** Whether a frame has been put off, or has yet to be sent. */
  public boolean hasFramesInHand() {
    return messages.isPausing() || outbox.size() + link.unsentBytes() > 0;
  }

  /** Until there is one, a control message is malformed. */
  public void attach(ControlStream control) {
    this.control = control;
  }

  /** Sends the control's state at the end of this pass, behind the posts made so far. */
  public void announce() {
    controlChanged = true;
    loop.defer(flush);
  }

  /** Whether the writer should add no frame before {@link Handler#onWritable}. */
  public boolean isFull() {
    return outbox.size() - (bulk == null ? 0 : bulk.lentBytes()) >= HIGH_WATER_BYTES;
  }

  /** Queues a frame, and returns the offset in {@link #buffer} at which to write its body now. */
  public int frame(long id, int bodyBytes) {
    if (quota != null) {
      quota.beforeReply(bodyBytes);
    }
    int at = outbox.extend(FRAME_HEADER_BYTES + bodyBytes);
    outbox.buffer().putInt(at, bodyBytes).putLong(at + Integer.BYTES, id);
    loop.defer(flush);
    return at + FRAME_HEADER_BYTES;
  }

  /** The buffer of the latest {@link #frame}. */
  public ByteBuffer buffer() {
    return outbox.buffer();
  }

  /** Delivers the frames that were put off. Must not be called from {@link Handler#onFrame}. */
  public void resume() {
    if (quota != null && quota.isUnsettled()) {
      loop.defer(flush);
    }
    if (!closed && messages.isPausing()) {
      messages.pause(false);
      loop.defer(flush);
      try {
        decoder.deliverKept();
      } catch (ProtocolException | OutOfMemoryError e) {
        fail(e);
      }
    }
  }

  public void close() {
    if (!closed) {
      closed = true;
      link.close();
      decoder.close();
      outbox.clear();
      if (datagrams != null) {
        datagrams.close();
      }
      if (bulk != null) {
        bulk.close();
      }
      if (quota != null) {
        quota.close();
      }
    }
  }

  private void flush() {
    if (closed) {
      return;
    }
    boolean wasFull = isFull();
    int queuedBytes = outbox.size();
    boolean maySendData = !messages.isPausedByPeer();
    boolean heldForBulk = bulk != null && bulk.advance(maySendData);
    if (maySendData && !heldForBulk) {
      sendData();
    }
    if (controlChanged && control != null) {
      sendControl(control);
    }
    messages.flush();
    if (quota != null) {
      quota.onMoved(queuedBytes - outbox.size());
      quota.settle();
    }
    if (wasFull && !isFull()) {
      handler.onWritable();
    }
  }

  private void sendData() {
    while (outbox.size() > 0) {
      int bytes = Math.min(outbox.size(), messages.maxBodyBytes());
      ByteBuffer message = messages.claim(CreditedLink.DATA, bytes);
      if (message == null) {
        return;
      }
      outbox.moveTo(message, message.position(), bytes);
      message.position(message.position() + bytes);
      messages.send();
    }
  }

  private void sendControl(ControlStream control) {
    ByteBuffer message = messages.claim(CreditedLink.CONTROL, control.bytes());
    if (message != null) {
      controlChanged = false;
      control.write(message);
      messages.send();
    }
  }

  private int onPulled(ByteBuffer bytes, int length) {
    loop.defer(flush);
    int at = 0;
    try {
      while (at < length && !closed && !messages.isPausing()) {
        int piece =
            quota != null ? Math.min(length - at, Math.max(1, quota.wantedBytes())) : length - at;
        decoder.accept(bytes, at, piece);
        at += piece;
      }
    } catch (ProtocolException | OutOfMemoryError e) {
      fail(e);
    }
    return at;
  }

  private void onData(ByteBuffer buffer, int offset, int length) throws ProtocolException {
    decoder.accept(buffer, offset, length);
    if (bulk == null && outbox.size() >= promptBytes) {
      flush();
    }
  }

  private void onWritable() {
    loop.defer(flush);
    handler.onWritable();
  }

  /**
   * Closes the channel and tells the handler. Frames are the only large allocations, so running out
   * of memory should end here, and cost only their link.
   */
  public void fail(Throwable cause) {
    if (!closed) {
      close();
      handler.onClosed(
          cause instanceof IOException io
              ? io
              : new IOException("there is no memory for its frames; raise the JVM's -Xmx", cause));
    }
  }

  private final class Events implements Link.Listener, IntakeLimit, BulkMover.Sink {
    @Override
    public int worthPulling(int offeredBytes) {
      return quota == null ? offeredBytes : quota.worthPulling(offeredBytes);
    }

    @Override
    public int take(ByteBuffer bytes, int length) {
      return onPulled(bytes, length);
    }

    @Override
    public int wantedBytes() {
      return requireNonNull(quota).wantedBytes();
    }

    /** Only data is long enough to come in pieces: any other kind has been refused by its first. */
    @Override
    public void onRest(ByteBuffer buffer, int offset, int length) {
      heard = true;
      loop.defer(flush);
      try {
        onData(buffer, offset, length);
      } catch (ProtocolException | OutOfMemoryError e) {
        fail(e);
      }
    }

    @Override
    public void onMessage(ByteBuffer buffer, int offset, int length) {
      heard = true;
      loop.defer(flush);
      try {
        byte kind = messages.accept(buffer, offset, length);
        int body = offset + CreditedLink.HEADER_BYTES;
        int bodyBytes = length - CreditedLink.HEADER_BYTES;
        if (kind == CreditedLink.DATA) {
          onData(buffer, body, bodyBytes);
        } else if (kind == CreditedLink.CONTROL && control != null) {
          control.read(buffer, body, bodyBytes);
        } else if (kind != CreditedLink.EMPTY && bulk != null) {
          bulk.onMessage(kind, buffer, body, bodyBytes);
        } else if (kind != CreditedLink.EMPTY || bodyBytes != 0) {
          throw BulkTransfer.unexpected(kind, bodyBytes);
        }
      } catch (ProtocolException | OutOfMemoryError e) {
        fail(e);
      }
    }

    @Override
    public void onWritable() {
      Channel.this.onWritable();
    }

    @Override
    public void onClosed(IOException cause) {
      fail(cause);
    }
  }
}
