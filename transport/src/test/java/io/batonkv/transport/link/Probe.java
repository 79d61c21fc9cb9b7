package io.batonkv.transport.link;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;

/** One end of a bare link, which records what happens to it. */
public final class Probe implements Link.Listener {
  public final Link link;
  public final BlockingQueue<byte[]> messages = new LinkedBlockingQueue<>();
  public final CompletableFuture<IOException> closed = new CompletableFuture<>();
  public Runnable onWritable = () -> {};

  public Probe(Link link) {
    this.link = link;
    link.start(this);
  }

  public void send(byte[] message) {
    link.claim(message.length).put(message);
    link.send();
    link.flush();
  }

  @Override
  public void onMessage(ByteBuffer buffer, int offset, int length) {
    messages.add(Rig.copy(buffer, offset, length));
  }

  @Override
  public void onWritable() {
    onWritable.run();
  }

  @Override
  public void onClosed(IOException cause) {
    closed.complete(cause);
  }
}
