package io.batonkv.transport.schedule;

import io.batonkv.transport.link.Timer;
import io.batonkv.transport.rpc.Channel;
import io.batonkv.transport.rpc.ControlStream;
import io.batonkv.transport.rpc.DatagramChannel;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** One link's place at a {@link Window}, on the node. */
public final class WindowSlot implements ControlStream {
  private final Window window;
  private final Channel channel;
  private final @Nullable DatagramChannel datagrams;

  /** Counts the NIC's links as they come. */
  final int number;

  Mode mode = Mode.STANDING;
  int round;
  int marks;
  int touchedIn = -1;

  boolean heavy;
  long weighedAtNs = Reporter.LONG_AGO_NS;
  long heavyUntilNs;
  final Timer heavyEnd;

  // For the TurnQueue.
  final Timer expiry;
  boolean wantsTurn;
  boolean inQueue;
  boolean holdsTurn;
  int turn;
  int turnOps;
  int wantedOps;
  long turnNs;
  long knockedAtNs;
  long waitedNs;

  WindowSlot(Window window, Channel channel, int number) {
    this.window = window;
    this.channel = channel;
    this.number = number;
    datagrams = channel.datagrams();
    heavyEnd = new Timer(() -> window.onHeavyEnded(this));
    expiry = new Timer(() -> window.turns.onExpired(this));
  }

  /** Notes that the link has sent a request on its connection. */
  public void touch() {
    window.onRequest(this);
  }

  /** Notes that the link has sent a datagram with so many requests. */
  public void onDatagram(int requests) {
    if (datagrams != null) {
      window.onDatagram(this, requests, datagrams.path().portBusyNs());
    }
  }

  /** The link has ended. */
  public void leave() {
    window.leave(this);
  }

  @Override
  public int bytes() {
    return Grant.bytes(mode);
  }

  @Override
  public void write(ByteBuffer message) {
    window.grantFor(this).write(message);
  }

  @Override
  public void read(ByteBuffer buffer, int offset, int length) throws ProtocolException {
    window.onReport(this, buffer, offset, length);
  }

  boolean hasDatagrams() {
    return datagrams != null;
  }

  void refreshDatagrams() {
    if (datagrams != null) {
      datagrams.path().refresh();
    }
  }

  /** Sends a {@link Grant} on the connection. A link may report only once it has had one. */
  void announce() {
    channel.attach(this);
    if (datagrams != null) {
      datagrams.attach(this);
    }
    channel.announce();
  }

  /**
   * A link is told by datagram to send datagrams. That proves the path, costs no cache miss, and
   * does not wait behind the link's READs.
   */
  void announceMode() {
    if (mode == Mode.DATAGRAMS && datagrams != null) {
      datagrams.announce();
    } else {
      announce();
    }
  }
}
