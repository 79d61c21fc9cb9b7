package io.batonkv.transport.schedule;

import io.batonkv.transport.link.Timer;
import io.batonkv.transport.rpc.Channel;
import io.batonkv.transport.rpc.ControlStream;
import java.net.ProtocolException;
import java.nio.ByteBuffer;

/** One link's place at a {@link Window}, on the node. */
public final class WindowSlot implements ControlStream {
  private final Window window;
  private final Channel channel;

  final Timer expiry;
  boolean wantsTurn;
  boolean inQueue;
  boolean holdsTurn;
  int turn;
  int turnOps;
  int wantedOps;
  long turnNs;

  /** When it knocked, or while it holds a turn, when that was granted. */
  long sinceNs;

  int marks;
  int touchedIn = -1;

  WindowSlot(Window window, Channel channel) {
    this.window = window;
    this.channel = channel;
    expiry = new Timer(() -> window.onExpired(this));
  }

  /** Notes that the link has sent a request. */
  public void touch() {
    window.touch(this);
  }

  /** The link has ended. */
  public void leave() {
    window.leave(this);
  }

  @Override
  public int bytes() {
    return TurnGrant.BYTES;
  }

  @Override
  public void write(ByteBuffer message) {
    window.grantFor(this).write(message);
  }

  @Override
  public void read(ByteBuffer buffer, int offset, int length) throws ProtocolException {
    window.onReport(this, buffer, offset, length);
  }

  /** A link may report only once it has been sent a {@link TurnGrant}. */
  void announce() {
    channel.attach(this);
    channel.announce();
  }
}
