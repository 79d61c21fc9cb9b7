package io.batonkv.transport.connect;

import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.FabricDialer;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.OffHeap;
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
    AsyncSteps.then(
        negotiation.request(new byte[0]),
        result,
        answer -> {
          // This may find no memory, so it comes while the handshake would still close the socket.
          TcpBuffers shared = buffers();
          result.complete(new TcpLink(thread, negotiation.takeSocket(), shared));
        });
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
      AsyncSteps.whenDone(thread.ended(), none -> freeBuffers(), failure -> freeBuffers());
    }
  }

  private void freeBuffers() {
    if (buffers != null) {
      buffers.markFreed();
    }
    memory.close();
  }
}
