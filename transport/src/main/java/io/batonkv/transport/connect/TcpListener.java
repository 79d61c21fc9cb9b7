package io.batonkv.transport.connect;

import io.batonkv.transport.link.FabricListener;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.SocketStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;

/** Hands a finished handshake's socket to the thread that will own it, as a link. */
public final class TcpListener implements FabricListener {
  private final Map<LoopThread, TcpBuffers> buffers = new HashMap<>();

  @Override
  public String name() {
    return TcpLink.FABRIC;
  }

  @Override
  public byte[] offer() {
    return new byte[0];
  }

  @Override
  public void accept(
      ByteBuffer request, Applicant applicant, LoopThread owner, Consumer<Link> onLink)
      throws IOException {
    TcpBuffers shared =
        buffers.computeIfAbsent(owner, thread -> new TcpBuffers(ByteBuffer::allocateDirect));
    applicant.answer(new byte[0]);
    SocketStream socket = applicant.takeSocket();
    owner.execute(() -> onLink.accept(new TcpLink(owner, socket, shared)));
  }

  @Override
  public void close() {
    // Each socket is closed by its link, or else by its thread's end.
  }
}
