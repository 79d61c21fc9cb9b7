package io.batonkv.transport.schedule;

import io.batonkv.transport.rpc.Channel;
import io.batonkv.transport.rpc.ControlStream;
import java.nio.ByteBuffer;

/**
 * The gate of a link that ignores turns. It reports nothing, so the node never hears of its READs.
 */
final class OpenGate implements Gate, ControlStream {
  private final TouchReporter touches;

  OpenGate(Channel channel, TurnObserver observer) {
    touches = new TouchReporter(observer);
    channel.attach(this);
  }

  @Override
  public boolean admits(long nowNs, int backlog) {
    return true;
  }

  @Override
  public void onPosted(Post post, long nowNs) {
    touches.add(nowNs);
  }

  @Override
  public void onDone(Post post) {}

  @Override
  public void close() {}

  @Override
  public int bytes() {
    return 0;
  }

  @Override
  public void write(ByteBuffer message) {}

  @Override
  public void read(ByteBuffer buffer, int offset, int length) {}
}
