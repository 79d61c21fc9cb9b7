package io.batonkv.transport.connect;

import static java.util.Objects.requireNonNull;

import io.batonkv.transport.link.ByteQueue;
import io.batonkv.transport.link.Deferred;
import io.batonkv.transport.link.IntakeLimit;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.OneSided;
import io.batonkv.transport.link.SocketStream;
import java.io.EOFException;
import java.io.IOException;
import java.net.ProtocolException;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** A socket as a link. On the wire each message is a 32-bit length and that many bytes. */
final class TcpLink implements Link {
  static final String FABRIC = "tcp";

  private static final int MESSAGE_BYTES = 64 << 10;
  private static final int RECEIVES = 16;
  private static final int PREFIX_BYTES = Integer.BYTES;

  private final LoopThread thread;
  private final SocketStream socket;
  private final TcpBuffers buffers;
  private final String peer;
  private final ByteQueue partialMessage;
  private final ByteQueue unsent;
  private @Nullable Listener listener;

  private @Nullable IntakeLimit intake;

  /** What is still to come of a message whose first piece has been delivered. */
  private int restBytes;

  private boolean reading = true;
  private boolean closed;

  TcpLink(LoopThread thread, SocketStream socket, TcpBuffers buffers) {
    this.thread = thread;
    this.socket = socket;
    this.buffers = buffers;
    peer = socket.peer();
    partialMessage = new ByteQueue(thread.loop().buffers());
    unsent = new ByteQueue(thread.loop().buffers());
  }

  @Override
  public void start(Listener listener) {
    this.listener = listener;
    try {
      // Without probes, a link whose peer lost power while idle would stay for ever.
      socket.socket().setOption(StandardSocketOptions.SO_KEEPALIVE, true);
      socket.register(thread, this::onReady);
      watch();
    } catch (IOException e) {
      fail(e);
    }
  }

  @Override
  public void limitIntake(IntakeLimit intake) {
    this.intake = intake;
  }

  @Override
  public void resumeIntake() {
    reading = true;
    watch();
  }

  @Override
  public int unsentBytes() {
    return unsent.size() + socket.unsentBytes();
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
    return closed || buffers.isFreed() || unsent.size() > 0 ? null : buffers.out.putInt(bytes);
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
        watch();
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
  public String fabric() {
    return TcpDialer.NAME;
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

  private void onReady(boolean readable, boolean writable) {
    try {
      if (writable) {
        writeUnsent();
      }
      if (!closed && readable) {
        read();
      }
    } catch (IOException e) {
      fail(e);
    }
  }

  private void watch() {
    if (!closed) {
      socket.watch(reading, unsent.size() > 0);
    }
  }

  private void writeUnsent() throws IOException {
    ByteBuffer out = buffers.out;
    try {
      out.put(0, unsent.buffer(), unsent.head(), unsent.size()).limit(unsent.size());
      unsent.skip(socket.write(out));
    } finally {
      out.clear();
    }
    if (unsent.size() == 0) {
      watch();
      requireNonNull(listener).onWritable();
    }
  }

  /** Takes at most one buffer's worth, so that other links get their turn. */
  private void read() throws IOException {
    ByteBuffer in = buffers.in;
    for (int left = in.capacity(); left > 0 && !closed; ) {
      int kept = partialMessage.size();
      int wanted = Math.min(left - kept, intake == null ? left : intake.wantedBytes());
      if (wanted <= 0) {
        reading = left <= kept;
        watch();
        return;
      }
      in.clear().limit(kept + wanted);
      if (kept > 0) {
        partialMessage.moveTo(in, 0, kept);
      }
      int count = socket.read(in.position(kept));
      if (count < 0) {
        throw new EOFException("the peer closed the connection");
      }
      deliver(in, kept + count);
      left = count < wanted ? 0 : left - kept - count;
    }
  }

  private void deliver(ByteBuffer in, int end) throws ProtocolException {
    int at = Math.min(restBytes, end);
    if (at > 0) {
      restBytes -= at;
      requireNonNull(intake).onRest(in, 0, at);
    }
    while (!closed && end - at >= PREFIX_BYTES) {
      int length = in.getInt(at);
      if (length < 0 || length > MESSAGE_BYTES) {
        throw new ProtocolException(
            String.format(
                Locale.ROOT,
                "a message of %s bytes; the limit is %d",
                Integer.toUnsignedString(length),
                MESSAGE_BYTES));
      }
      int arrived = Math.min(length, end - at - PREFIX_BYTES);
      if (arrived < length && (intake == null || arrived < IntakeLimit.FIRST_PIECE_BYTES)) {
        break;
      }
      restBytes = length - arrived;
      requireNonNull(listener).onMessage(in, at + PREFIX_BYTES, arrived);
      at += PREFIX_BYTES + arrived;
    }
    if (!closed) {
      partialMessage.append(in, at, end - at);
    }
  }

  @Override
  public void fail(IOException cause) {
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
    socket.close();
  }
}
