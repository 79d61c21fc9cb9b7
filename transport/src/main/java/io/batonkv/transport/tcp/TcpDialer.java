package io.batonkv.transport.tcp;

import io.batonkv.transport.fabric.FabricDialer;
import io.batonkv.transport.fabric.Link;
import io.batonkv.transport.fabric.OffHeap;
import io.batonkv.transport.fabric.Steps;
import io.batonkv.transport.loop.LoopThread;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** Turns a client's finished handshake into a link. */
public final class TcpDialer implements FabricDialer {
  public static final String NAME = TcpLink.FABRIC;

  private final LoopThread thread;
  private final OffHeap memory = OffHeap.open();
  private final AtomicBoolean closed = new AtomicBoolean();
  private @Nullable TcpBuffers buffers;

  public TcpDialer(LoopThread thread) {
    this.thread = thread;
  }

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public boolean isEmulated() {
    return false;
  }

  @Override
  public void dial(ByteBuffer offer, Negotiation negotiation, CompletableFuture<Link> result) {
    Steps.then(
        negotiation.request(new byte[0]),
        result,
        answer -> result.complete(new TcpLink(thread, negotiation.takeSocket(), buffers())));
  }

  private TcpBuffers buffers() {
    if (buffers == null) {
      buffers = new TcpBuffers(memory::allocate);
    }
    return buffers;
  }

  @Override
  public void close() {
    // Each socket is closed by its link, or else by its thread's end.
    if (closed.compareAndSet(false, true)) {
      Steps.whenDone(thread.ended(), none -> freeBuffers(), failure -> freeBuffers());
    }
  }

  private void freeBuffers() {
    if (buffers != null) {
      buffers.markFreed();
    }
    memory.close();
  }
}
