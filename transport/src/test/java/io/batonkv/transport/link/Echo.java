package io.batonkv.transport.link;

import io.batonkv.transport.rpc.Channel;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;

/** The serving end of a channel: it returns each frame, unless it is stalled. */
public final class Echo implements Channel.Handler {
  public final Channel channel;
  public final CompletableFuture<IOException> closed = new CompletableFuture<>();
  private final Loop loop;
  private final Deferred resume;
  private boolean stalled;

  public Echo(Loop loop, Link link) {
    this.loop = loop;
    channel = Channel.serving(loop, link, this);
    resume = new Deferred(channel::resume);
  }

  public void stall(boolean stalled) {
    this.stalled = stalled;
    onWritable();
  }

  @Override
  public boolean onFrame(long id, ByteBuffer buffer, int offset, int length) {
    if (stalled || channel.isFull()) {
      return false;
    }
    int at = channel.frame(id, length);
    channel.buffer().put(at, buffer, offset, length);
    return true;
  }

  @Override
  public void onWritable() {
    loop.defer(resume);
  }

  @Override
  public void onClosed(IOException cause) {
    closed.complete(cause);
  }
}
