package io.batonkv.transport.rpc;

import io.batonkv.transport.link.ByteQueue;
import io.batonkv.transport.link.DatagramPath;
import io.batonkv.transport.link.Deferred;
import io.batonkv.transport.link.Loop;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * A link's datagrams as frames, each of which is genuine and arrives at most once. Sending a lost
 * one again is up to the caller.
 *
 * <pre>
 *  0     8          16         24              25
 *  | tag | sequence | answered | control bytes | control ... | frame ...
 *
 *  frame:  | body length (2) | call id (8) | body ...
 * </pre>
 *
 * <p>The tag is the {@link SipHash} of the rest, under the link's key. Each end numbers its own
 * datagrams, and the serving end sets the sequence's top bit, so that no datagram can be turned
 * back on its sender. <i>Answered</i> is the highest sequence that the sender has taken.
 *
 * <p>The serving end answers each datagram at once, with the replies that are ready. Those that
 * wait for the disk follow in datagrams of their own, and so hold up no other call.
 */
public final class DatagramChannel {
  public static final int FRAME_HEADER_BYTES = 10;

  private static final int SEQUENCE = 8;
  private static final int ANSWERED = 16;
  private static final int CONTROL_BYTES = 24;
  private static final int HEADER_BYTES = 25;
  private static final int MAX_CONTROL_BYTES = 48;
  private static final long FROM_SERVER = Long.MIN_VALUE;

  /** What arrives. An exception closes the link, since only the peer can have caused it. */
  public interface Handler {
    /** The body is valid during the call. */
    void onFrame(long id, ByteBuffer buffer, int offset, int length) throws ProtocolException;

    /** Follows the frames of each datagram. The peer had by then taken that sequence. */
    void onDatagram(long answered);

    /** A datagram was forged, damaged, repeated or very late, and has had no effect. */
    default void onRejected() {}
  }

  private final Loop loop;
  private final DatagramPath path;
  private final boolean serving;
  private final Consumer<Throwable> onFailure;
  private final SipHash mac;
  private final ReplayWindow received = new ReplayWindow();
  private final ByteQueue outbox;
  private final Deferred flushLater = new Deferred(this::flushIfDue);
  private @Nullable ControlStream control;
  private long sequence;
  private boolean controlChanged;
  private boolean heard;
  private boolean closed;

  DatagramChannel(Loop loop, DatagramPath path, boolean serving, Consumer<Throwable> onFailure) {
    this.loop = loop;
    this.path = path;
    this.serving = serving;
    this.onFailure = onFailure;
    mac = new SipHash(path.key());
    outbox = new ByteQueue(loop.buffers());
  }

  public void start(Handler handler) {
    path.start((buffer, offset, length) -> receive(handler, buffer, offset, length));
  }

  public DatagramPath path() {
    return path;
  }

  /** The serving end sends the control's state in every datagram. */
  public void attach(ControlStream control) {
    this.control = control;
  }

  /** Puts the control's state in the next datagram, which the serving end sends in this pass. */
  public void announce() {
    controlChanged = true;
    deferIfServing();
  }

  /** The size of the largest body. */
  public int maxBodyBytes() {
    return maxFrameBytes() - FRAME_HEADER_BYTES;
  }

  /** Whether such a body fits in one datagram with the frames that are queued. */
  public boolean hasRoomFor(int bodyBytes) {
    return outbox.size() + bodyBytes <= maxBodyBytes();
  }

  /** Queues a frame, and returns the offset in {@link #buffer} at which to write its body now. */
  public int frame(long id, int bodyBytes) {
    assert bodyBytes <= maxBodyBytes() : "a frame that fits no datagram";
    int at = outbox.extend(FRAME_HEADER_BYTES + bodyBytes);
    outbox.buffer().putShort(at, (short) bodyBytes).putLong(at + Short.BYTES, id);
    deferIfServing();
    return at + FRAME_HEADER_BYTES;
  }

  /** The buffer of the latest {@link #frame}. */
  public ByteBuffer buffer() {
    return outbox.buffer();
  }

  /** Sends what is queued in one datagram or more, and returns the sequence of the last. */
  public long flush() {
    do {
      send(wholeFrameBytes());
    } while (outbox.size() > 0);
    return sequence;
  }

  boolean wasHeard() {
    boolean was = heard;
    heard = false;
    return was;
  }

  void close() {
    closed = true;
    outbox.clear();
  }

  private void deferIfServing() {
    if (serving) {
      loop.defer(flushLater);
    }
  }

  private void flushIfDue() {
    if (!closed && (controlChanged || outbox.size() > 0)) {
      flush();
    }
  }

  private int maxFrameBytes() {
    return path.maxBytes() - HEADER_BYTES - MAX_CONTROL_BYTES;
  }

  /** The size of as many of the queued frames as fit in a datagram. */
  private int wholeFrameBytes() {
    int limit = maxFrameBytes();
    if (outbox.size() <= limit) {
      return outbox.size();
    }
    int bytes = 0;
    for (int next = 0; next <= limit; ) {
      bytes = next;
      next += FRAME_HEADER_BYTES + outbox.buffer().getShort(outbox.head() + bytes);
    }
    return bytes;
  }

  private void send(int frameBytes) {
    ControlStream state = serving || controlChanged ? control : null;
    int controlBytes = state == null ? 0 : state.bytes();
    assert controlBytes <= MAX_CONTROL_BYTES;
    int bytes = HEADER_BYTES + controlBytes + frameBytes;
    controlChanged = false;
    sequence++;
    ByteBuffer out = path.claim(bytes);
    if (out == null) {
      outbox.skip(frameBytes);
      return;
    }
    int at = out.position();
    out.putLong(at + SEQUENCE, serving ? sequence | FROM_SERVER : sequence);
    out.putLong(at + ANSWERED, received.highest()).put(at + CONTROL_BYTES, (byte) controlBytes);
    if (state != null) {
      state.write(out.position(at + HEADER_BYTES));
      out.position(at);
    }
    if (frameBytes > 0) {
      outbox.moveTo(out, at + HEADER_BYTES + controlBytes, frameBytes);
    }
    out.putLong(at, mac.of(out, at + SEQUENCE, bytes - SEQUENCE));
    path.send();
  }

  private void receive(Handler handler, ByteBuffer in, int at, int length) {
    if (closed) {
      return;
    }
    if (!isGenuineAndNew(in, at, length)) {
      handler.onRejected();
      return;
    }
    heard = true;
    try {
      deliver(handler, in, at, at + length);
    } catch (ProtocolException | OutOfMemoryError e) {
      onFailure.accept(e);
    }
    if (!closed) {
      handler.onDatagram(in.getLong(at + ANSWERED));
      if (serving) {
        flush();
      }
    }
  }

  private boolean isGenuineAndNew(ByteBuffer in, int at, int length) {
    if (length < HEADER_BYTES || in.getLong(at) != mac.of(in, at + SEQUENCE, length - SEQUENCE)) {
      return false;
    }
    long number = in.getLong(at + SEQUENCE);
    boolean fromServer = (number & FROM_SERVER) != 0;
    return fromServer != serving && received.accept(number & ~FROM_SERVER);
  }

  private void deliver(Handler handler, ByteBuffer in, int start, int end)
      throws ProtocolException {
    int controlBytes = Byte.toUnsignedInt(in.get(start + CONTROL_BYTES));
    int at = start + HEADER_BYTES + controlBytes;
    if (at > end || (controlBytes > 0 && control == null)) {
      throw new ProtocolException("a datagram with " + controlBytes + " bytes of control");
    }
    if (controlBytes > 0 && control != null) {
      control.read(in, start + HEADER_BYTES, controlBytes);
    }
    while (at < end && !closed) {
      int body = at + FRAME_HEADER_BYTES;
      int bodyBytes = body > end ? 0 : Short.toUnsignedInt(in.getShort(at));
      if (bodyBytes > end - body) {
        throw new ProtocolException("a frame that runs past the end of its datagram");
      }
      handler.onFrame(in.getLong(at + Short.BYTES), in, body, bodyBytes);
      at = body + bodyBytes;
    }
  }
}
