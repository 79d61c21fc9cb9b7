package io.batonkv.transport.link;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import org.jspecify.annotations.Nullable;

/**
 * The bytes of a socket that does not block. This class passes them as they are, and a subclass
 * encrypts them. It belongs to the thread that it was last {@linkplain #register registered} with.
 */
public class SocketStream {
  /** Hears what the stream is ready for, for as long as that is so and is being watched. */
  public interface Listener {
    void onReady(boolean readable, boolean writable);
  }

  protected final SocketChannel socket;
  private @Nullable SelectionKey key;

  public SocketStream(SocketChannel socket) {
    this.socket = socket;
  }

  public final SocketChannel socket() {
    return socket;
  }

  public final String peer() {
    return Endpoints.describe(socket.socket().getRemoteSocketAddress());
  }

  /** Takes the place of any earlier listener on that thread. Nothing is watched yet. */
  public void register(LoopThread thread, Listener listener) throws IOException {
    key =
        thread.register(
            socket,
            0,
            () -> {
              SelectionKey ready = requireNonNull(key);
              listener.onReady(ready.isReadable(), ready.isWritable());
            });
  }

  /** Leaves its thread, so that another can register it. */
  public void unregister() {
    requireNonNull(key).cancel();
  }

  public void watch(boolean reads, boolean writes) {
    requireNonNull(key)
        .interestOps((reads ? SelectionKey.OP_READ : 0) | (writes ? SelectionKey.OP_WRITE : 0));
  }

  /** Returns how many bytes it has put, or -1 at the stream's end. */
  public int read(ByteBuffer into) throws IOException {
    return socket.read(into);
  }

  /** Returns how many bytes it has taken. */
  public int write(ByteBuffer from) throws IOException {
    return socket.write(from);
  }

  /** The bytes that it has taken, and keeps until the socket has room. */
  public int unsentBytes() {
    return 0;
  }

  /** Ends this side's bytes, after those that it has taken. */
  public void shutdownOutput() throws IOException {
    socket.shutdownOutput();
  }

  public void close() {
    Endpoints.close(socket);
  }
}
