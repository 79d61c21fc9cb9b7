package io.batonkv.server.fuzz;

import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.Rig;
import io.batonkv.transport.link.SeededWire;
import io.batonkv.transport.rpc.Channel;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** One end of a link, which sends any bytes in sound frames, and keeps the frames that it gets. */
public final class FramePeer implements Channel.Handler {
  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  public record Received(long id, byte[] body) {}

  public final List<Received> received = new ArrayList<>();
  private Channel channel;
  private boolean closed;

  private FramePeer() {}

  public static FramePeer calling(SeededWire wire, Link link) {
    FramePeer peer = new FramePeer();
    peer.channel = Channel.calling(wire.loop, link, peer);
    return peer;
  }

  public static FramePeer serving(SeededWire wire, Link link) {
    FramePeer peer = new FramePeer();
    peer.channel = Channel.serving(wire.loop, link, peer);
    return peer;
  }

  /** Whether the other end has closed the link. */
  public boolean isClosed() {
    return closed;
  }

  /** Sends the bytes from an offset on. */
  public void send(long id, byte[] bytes, int from) {
    int at = channel.frame(id, bytes.length - from);
    channel.buffer().put(at, bytes, from, bytes.length - from);
  }

  @Override
  public boolean onFrame(long id, ByteBuffer buffer, int offset, int length) {
    return received.add(new Received(id, Rig.copy(buffer, offset, length)));
  }

  @Override
  public void onWritable() {}

  @Override
  public void onClosed(IOException cause) {
    closed = true;
  }
}
