package io.batonkv.transport.tcp;

import static java.util.Objects.requireNonNull;

import io.batonkv.transport.fabric.Endpoints;
import io.batonkv.transport.fabric.Link;
import io.batonkv.transport.fabric.OneSided;
import io.batonkv.transport.loop.ByteQueue;
import io.batonkv.transport.loop.Deferred;
import io.batonkv.transport.loop.LoopThread;
import java.io.EOFException;
import java.io.IOException;
import java.net.ProtocolException;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import org.jspecify.annotations.Nullable;

/** A socket as a link. On the wire each message is a 32-bit length and that many bytes. */
final class TcpLink implements Link {
  static final String FABRIC = "tcp";

  private static final int MESSAGE_BYTES = 64 << 10;
  private static final int RECEIVES = 16;
  private static final int PREFIX_BYTES = Integer.BYTES;

  private final LoopThread thread;
  private final SocketChannel socket;
  private final TcpBuffers buffers;
  private final String peer;
  private final ByteQueue partialMessage;
  private final ByteQueue unsent;
  private @Nullable Listener listener;
  private @Nullable SelectionKey key;
  private boolean closed;

  TcpLink(LoopThread thread, SocketChannel socket, TcpBuffers buffers) {
    this.thread = thread;
    this.socket = socket;
    this.buffers = buffers;
    peer = Endpoints.describe(socket.socket().getRemoteSocketAddress());
    partialMessage = new ByteQueue(thread.loop().buffers());
    unsent = new ByteQueue(thread.loop().buffers());
  }

  @Override
  public void start(Listener listener) {
    this.listener = listener;
    try {
      // Without probes, a link whose peer lost power while idle would stay for ever.
      socket.setOption(StandardSocketOptions.SO_KEEPALIVE, true);
      key = thread.register(socket, SelectionKey.OP_READ, this::onReady);
    } catch (IOException e) {
      fail(e);
    }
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
  public @Nullable ByteBuffer claim(int bytes) {
    if (buffers.out.remaining() < PREFIX_BYTES + bytes) {
      flush();
    }
    return closed || unsent.size() > 0 ? null : buffers.out.putInt(bytes);
  }

  @Override
  public void send() {
    // The message already lies behind its predecessors, and leaves with them.
  }

  @Override
  public void flush() {
    ByteBuffer out = buffers.out;
    if (out.position() == 0) {
      return;
    }
    try {
      socket.write(out.flip());
      if (out.hasRemaining()) {
        unsent.append(out, out.position(), out.remaining());
        requireNonNull(key).interestOps(SelectionKey.OP_READ | SelectionKey.OP_WRITE);
      }
    } catch (IOException e) {
      fail(e);
    } finally {
      out.clear();
    }
  }

  @Override
  public @Nullable OneSided oneSided() {
    return null;
  }

  @Override
  public String peer() {
    return peer;
  }

  @Override
  public void close() {
    listener = null;
    closeSocket();
  }

  private void onReady() {
    SelectionKey key = requireNonNull(this.key);
    try {
      if (key.isWritable()) {
        writeUnsent(key);
      }
      if (!closed && key.isReadable()) {
        read();
      }
    } catch (IOException e) {
      fail(e);
    }
  }

  private void writeUnsent(SelectionKey key) throws IOException {
    ByteBuffer out = buffers.out;
    try {
      out.put(0, unsent.buffer(), unsent.head(), unsent.size()).limit(unsent.size());
      unsent.skip(socket.write(out));
    } finally {
      out.clear();
    }
    if (unsent.size() == 0) {
      key.interestOps(SelectionKey.OP_READ);
      requireNonNull(listener).onWritable();
    }
  }

  private void read() throws IOException {
    ByteBuffer in = buffers.in.clear();
    int kept = partialMessage.size();
    if (kept > 0) {
      partialMessage.moveTo(in, 0, kept);
    }
    if (socket.read(in.position(kept)) < 0) {
      throw new EOFException("the peer closed the connection");
    }
    int end = in.position();
    int at = 0;
    while (end - at >= PREFIX_BYTES) {
      int length = in.getInt(at);
      if (length < 0 || length > MESSAGE_BYTES) {
        throw new ProtocolException(
            "a message of %s bytes; the limit is %d"
                .formatted(Integer.toUnsignedString(length), MESSAGE_BYTES));
      }
      if (end - at - PREFIX_BYTES < length) {
        break;
      }
      requireNonNull(listener).onMessage(in, at + PREFIX_BYTES, length);
      if (closed) {
        return;
      }
      at += PREFIX_BYTES + length;
    }
    partialMessage.append(in, at, end - at);
  }

  private void fail(IOException cause) {
    if (!closed) {
      closeSocket();
      thread.loop().defer(new Deferred(() -> report(cause)));
    }
  }

  private void report(IOException cause) {
    if (listener != null) {
      listener.onClosed(cause);
    }
  }

  private void closeSocket() {
    closed = true;
    partialMessage.clear();
    unsent.clear();
    Endpoints.close(socket);
  }
}
