package io.batonkv.transport.shm;

import static java.util.Objects.requireNonNull;

import io.batonkv.transport.link.Deferred;
import io.batonkv.transport.link.Endpoints;
import io.batonkv.transport.link.IntakeLimit;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.OneSided;
import io.batonkv.transport.link.RegionMapping;
import java.io.EOFException;
import java.io.IOException;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import org.jspecify.annotations.Nullable;

/**
 * Two rings and a doorbell as a link, with a {@link Spill} file for large values. It is <i>hot</i>
 * while its {@link ShmPoller} polls it, and otherwise its doorbell is armed.
 *
 * <p>A closed link's file may be unmapped, and a listener may close the link. So every path tests
 * {@code closed} before it touches the file, and again after each call to the listener.
 */
final class ShmLink implements Link {
  static final String FABRIC = "shm";

  /** The credits then cover 1 MiB, as they do on tcp. */
  static final int RECEIVES = 64;

  private static final byte[] NO_BODY = {};

  /** A ring can hold no more, however small they are. */
  private static final int MOST_MESSAGES = Ring.BYTES / Ring.HEADER_BYTES;

  final ShmPoller poller;

  /** Whether each poll is a system call. */
  final boolean costly;

  private final SocketChannel socket;
  private final RingFileHandle file;
  private final RingReader reader;
  private final RingWriter writer;
  private final Doorbell doorbell;
  private final Spill spill;
  private final @Nullable OneSided region;
  private final String peer;
  private @Nullable Listener listener;
  private @Nullable IntakeLimit intake;

  /** A signal about the spill file that waits for space in the ring. */
  private Ring.@Nullable Kind signal;

  private byte[] signalBody = NO_BODY;
  private int claimedBytes;
  private boolean hot;
  private boolean used;
  private boolean unflushed;
  private boolean wantsRoom;
  private boolean closed;

  /** A node's end has no region to READ. */
  ShmLink(
      ShmPoller poller,
      SocketChannel socket,
      RingFileHandle file,
      Spill spill,
      @Nullable RegionMapping region) {
    this.spill = spill;
    this.poller = poller;
    this.socket = socket;
    this.file = file;
    this.region = region == null ? null : new MappedRegion(this, region, poller.reads);
    RingMemory rings = file.rings(this);
    costly = rings.isCostly();
    reader = new RingReader(rings, file.end());
    writer = new RingWriter(rings, file.end());
    doorbell = new Doorbell(rings, file.end(), socket, poller.bellBytes);
    peer = Endpoints.describe(socket.socket().getRemoteSocketAddress());
    poller.add(this);
  }

  @Override
  public void start(Listener listener) {
    this.listener = listener;
    try {
      poller.thread.register(socket, SelectionKey.OP_READ, this::onDoorbell);
      heat();
    } catch (IOException e) {
      fail(e);
    }
  }

  @Override
  public void limitIntake(IntakeLimit intake) {
    this.intake = intake;
  }

  @Override
  public void resumeIntake() {
    if (!closed) {
      heat();
    }
  }

  @Override
  public int messageBytes() {
    return Ring.MESSAGE_BYTES;
  }

  @Override
  public int receives() {
    return RECEIVES;
  }

  @Override
  public @Nullable ByteBuffer claim(int bytes) {
    // A waiting signal goes first, or messages could keep taking the space that it needs.
    sendSignal();
    claimedBytes = bytes;
    if (!isClaimSpilled()) {
      return claimInRing(bytes);
    }
    return claimInRing(0) == null ? null : spill.claim();
  }

  @Override
  public void send() {
    boolean spilled = isClaimSpilled();
    if (spilled) {
      spill.send();
    }
    sendInRing(spilled ? Ring.Kind.SPILLED : Ring.Kind.MESSAGE);
    if (!closed) {
      spill.onMessage(this, claimedBytes);
    }
  }

  @Override
  public void flush() {
    if (unflushed && !closed) {
      unflushed = false;
      doorbell.ringIfArmed();
    }
  }

  @Override
  public @Nullable OneSided oneSided() {
    return region;
  }

  @Override
  public String fabric() {
    return ShmDialer.NAME;
  }

  @Override
  public String peer() {
    return peer;
  }

  @Override
  public void close() {
    listener = null;
    shut();
  }

  /** A client's first act, which tells the node that the file needs its name no more. */
  void greet() {
    doorbell.ring();
  }

  void signal(Ring.Kind kind) {
    signal(kind, NO_BODY);
  }

  /**
   * Sends a signal of {@link Spill}'s, now or when the ring has space. The ends take turns, so one
   * waits at most.
   */
  void signal(Ring.Kind kind, byte[] body) {
    signal = kind;
    signalBody = body;
    sendSignal();
  }

  boolean isClosed() {
    return closed;
  }

  /** Returns how many things it told the listener. */
  int poll() {
    int work = deliver(RECEIVES);
    if (!closed && wantsRoom && writer.hasReaderMoved()) {
      wantsRoom = false;
      used = true;
      sendSignal();
      onWritable();
      work++;
    }
    return work;
  }

  void onWritable() {
    if (!closed) {
      requireNonNull(listener).onWritable();
    }
  }

  /** Arms the doorbell, unless {@code sparingUsed} and the link was used since the last call. */
  void beginCooling(boolean sparingUsed) {
    hot = sparingUsed && used;
    used = false;
    if (!hot && !closed) {
      doorbell.arm();
    }
  }

  /** Follows a full fence. Returns whether the link needs no more polling. */
  boolean finishCooling() {
    if (!hot
        && !closed
        && ((reader.hasMessage() && wantsMessages()) || (wantsRoom && writer.hasReaderMoved()))) {
      hot = true;
      doorbell.disarm();
    }
    return closed || !hot;
  }

  @Override
  public void fail(IOException cause) {
    if (!closed) {
      shut();
      poller.thread.loop().defer(new Deferred(() -> report(cause)));
    }
  }

  private boolean isClaimSpilled() {
    return claimedBytes == Ring.MESSAGE_BYTES && spill.canSend();
  }

  private @Nullable ByteBuffer claimInRing(int bytes) {
    if (closed) {
      return null;
    }
    // An answer is likely, or else space is awaited. Either comes sooner without the doorbell.
    heat();
    try {
      ByteBuffer body = writer.claim(bytes);
      wantsRoom |= body == null;
      return closed ? null : body;
    } catch (ProtocolException e) {
      fail(e);
      return null;
    }
  }

  private void sendInRing(Ring.Kind kind) {
    if (!closed) {
      writer.send(kind);
      unflushed = true;
    }
  }

  private void sendSignal() {
    Ring.Kind kind = signal;
    if (kind == null) {
      return;
    }
    ByteBuffer body = claimInRing(signalBody.length);
    if (body != null) {
      signal = null;
      body.put(signalBody);
      sendInRing(kind);
      flush();
    }
  }

  private void heat() {
    used = true;
    if (!hot) {
      hot = true;
      doorbell.disarm();
      poller.watch(this);
    }
  }

  private boolean wantsMessages() {
    return intake == null || intake.wantedBytes() > 0;
  }

  private int deliver(int most) {
    int count = 0;
    try {
      while (count < most && !closed && wantsMessages()) {
        int length = reader.take(poller.message);
        if (length == RingReader.EMPTY || closed) {
          break;
        }
        if (reader.publish()) {
          doorbell.ringIfArmed();
        }
        used = true;
        count++;
        dispatch(reader.kind(), length);
      }
    } catch (ProtocolException e) {
      fail(e);
      count++;
    }
    return count;
  }

  private void dispatch(Ring.Kind kind, int length) throws ProtocolException {
    if (closed) {
      return;
    }
    switch (kind) {
      case MESSAGE -> onMessage(length);
      case SPILLED -> {
        spill.take(poller.message);
        onMessage(Ring.MESSAGE_BYTES);
      }
      case SPILL_OFFER, SPILL_ACCEPT, SPILL_END ->
          spill.onSignal(this, kind, poller.message.slice(0, length));
    }
  }

  private void onMessage(int length) {
    if (!closed) {
      spill.onMessage(this, length);
    }
    if (!closed) {
      requireNonNull(listener).onMessage(poller.message, 0, length);
    }
  }

  private void onDoorbell() {
    if (closed) {
      return;
    }
    if (doorbell.answer()) {
      file.onPeerHeard();
      heat();
      poll();
    } else {
      deliver(MOST_MESSAGES);
      fail(new EOFException("the peer closed the connection"));
    }
  }

  private void report(IOException cause) {
    if (listener != null) {
      listener.onClosed(cause);
    }
  }

  private void shut() {
    if (!closed) {
      closed = true;
      poller.remove(this);
      // First, so that a node that sees the socket's end also sees that the client has left.
      spill.close();
      file.release();
      Endpoints.close(socket);
    }
  }
}
