package io.batonkv.loadgen.jmh;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.transport.link.Deferred;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.OneSided;
import java.nio.ByteBuffer;

/** One end of a link within a loop, for small messages. It allocates nothing. */
final class MemoryLink implements Link {
  private static final int MESSAGE_BYTES = 256;
  private static final int RECEIVES = 16;

  private final ByteBuffer inbox =
      ByteBuffer.allocate(RECEIVES * (Integer.BYTES + MESSAGE_BYTES)).order(LITTLE_ENDIAN);
  private final Deferred delivery = new Deferred(this::deliver);
  private final Loop loop;
  private MemoryLink other;
  private Listener listener;

  MemoryLink(Loop loop) {
    this.loop = loop;
  }

  MemoryLink newOtherEnd() {
    other = new MemoryLink(loop);
    other.other = this;
    return other;
  }

  private void deliver() {
    for (int at = 0; at < inbox.position(); at += Integer.BYTES + inbox.getInt(at)) {
      listener.onMessage(inbox, at + Integer.BYTES, inbox.getInt(at));
    }
    inbox.clear();
  }

  @Override
  public void start(Listener listener) {
    this.listener = listener;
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
  public ByteBuffer claim(int bytes) {
    return other.inbox.putInt(bytes);
  }

  @Override
  public void send() {
    loop.defer(other.delivery);
  }

  @Override
  public void flush() {}

  @Override
  public OneSided oneSided() {
    return null;
  }

  @Override
  public String peer() {
    return "this process";
  }

  @Override
  public void close() {}
}
