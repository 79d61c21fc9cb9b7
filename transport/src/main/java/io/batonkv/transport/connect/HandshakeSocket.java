package io.batonkv.transport.connect;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.transport.link.Endpoints;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.SocketStream;
import io.batonkv.transport.tls.TlsStream;
import java.io.EOFException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.channels.SelectionKey;
import java.nio.channels.SocketChannel;
import java.nio.channels.UnsupportedAddressTypeException;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The messages of one handshake, on a non-blocking socket. It never reads past a message's end, so
 * the socket can go on to be a link.
 *
 * <pre>
 *  0        4         6      8        10
 *  | "BATN" | version | type | length | body ...
 * </pre>
 *
 * <p>This header is the same in every version, so that any two can tell each other that they
 * differ.
 */
final class HandshakeSocket {
  /**
   * The version of everything on the wire: handshake, messages, requests and the region's layout.
   */
  static final short VERSION = 4;

  static final short REFUSAL = 0;
  static final short HELLO = 1;
  static final short CHALLENGE = 2;
  static final short PROOF = 3;
  static final short WELCOME = 4;
  static final short CHOICE = 5;
  static final short ANSWER = 6;
  static final short TERMS = 7;

  private static final int MAGIC = 0x4E544142;
  private static final int HEADER_BYTES = 10;

  private final LoopThread thread;
  private final int maxBodyBytes;
  private final ByteBuffer header = allocate(HEADER_BYTES);
  private SocketStream stream;
  private byte[] certificate = {};
  private @Nullable ByteBuffer body;
  private short expectedType;
  private CompletableFuture<ByteBuffer> awaited = new CompletableFuture<>();
  private boolean socketTaken;

  HandshakeSocket(LoopThread thread, SocketChannel socket, int maxBodyBytes) throws IOException {
    this.thread = thread;
    this.maxBodyBytes = maxBodyBytes;
    socket.configureBlocking(false);
    socket.setOption(StandardSocketOptions.TCP_NODELAY, true);
    stream = new SocketStream(socket);
    stream.register(thread, this::onReady);
  }

  static ByteBuffer allocate(int bytes) {
    return ByteBuffer.allocate(bytes).order(LITTLE_ENDIAN);
  }

  /** Completes, with no bytes, once the socket is connected. */
  CompletableFuture<ByteBuffer> connect(InetSocketAddress address) throws IOException {
    try {
      if (stream.socket().connect(address)) {
        return CompletableFuture.completedFuture(allocate(0));
      }
    } catch (UnsupportedAddressTypeException e) {
      throw new IOException(Endpoints.NO_IPV6, e);
    }
    thread.register(stream.socket(), SelectionKey.OP_CONNECT, this::onConnectable);
    return awaited;
  }

  /** Goes on inside TLS once its handshake, which has had the socket meanwhile, is done. */
  void resumeIn(TlsStream tls) throws IOException {
    stream = tls;
    certificate = tls.nodeCertificate();
    tls.register(thread, this::onReady);
  }

  SocketChannel socket() {
    return stream.socket();
  }

  /** The node's, as this end has seen it. Empty without TLS. */
  byte[] certificate() {
    return certificate;
  }

  void send(short type, byte[] body) throws IOException {
    ByteBuffer message = allocate(HEADER_BYTES + body.length);
    message.putInt(MAGIC).putShort(VERSION).putShort(type).putShort((short) body.length).put(body);
    stream.write(message.flip());
    // The sides take turns, so each message finds the socket's buffer empty.
    if (message.hasRemaining()) {
      throw new IOException("the socket did not take a whole handshake message");
    }
  }

  void refuse(DialException refusal) throws IOException {
    send(
        REFUSAL,
        new HandshakeFields()
            .add(refusal.reason().name())
            .add(DialException.describe(refusal))
            .toBytes());
  }

  /** Completes with the body of the next message, which must be of this type. */
  CompletableFuture<ByteBuffer> receive(short type) {
    expectedType = type;
    awaited = new CompletableFuture<>();
    header.clear();
    body = null;
    stream.watch(true, false);
    return awaited;
  }

  /** Gives the socket up, still registered, for use on this thread. */
  SocketStream takeSocket() {
    socketTaken = true;
    return stream;
  }

  /** Gives the socket up for use on another thread. */
  SocketStream moveSocket() {
    stream.unregister();
    return takeSocket();
  }

  void close() {
    if (!socketTaken) {
      stream.close();
    }
  }

  private void onConnectable() {
    try {
      if (stream.socket().finishConnect()) {
        stream.register(thread, this::onReady);
        awaited.complete(allocate(0));
      }
    } catch (IOException e) {
      fail(e);
    }
  }

  private void onReady(boolean readable, boolean writable) {
    try {
      ByteBuffer result = read();
      if (result != null) {
        stream.watch(false, false);
        awaited.complete(result);
      }
    } catch (IOException e) {
      fail(e);
    }
  }

  private void fail(IOException cause) {
    awaited.completeExceptionally(cause);
    close();
  }

  private @Nullable ByteBuffer read() throws IOException {
    if (body == null) {
      boolean whole = fill(header);
      if (header.position() >= Integer.BYTES && header.getInt(0) != MAGIC) {
        throw incompatible("the peer does not speak Baton's protocol");
      }
      if (!whole) {
        return null;
      }
      body = allocate(checkHeader());
    }
    if (!fill(body)) {
      return null;
    }
    body.flip();
    if (header.getShort(6) == REFUSAL) {
      throw refusal(body);
    }
    return body;
  }

  private int checkHeader() throws DialException {
    int theirs = Short.toUnsignedInt(header.getShort(4));
    short type = header.getShort(6);
    int length = Short.toUnsignedInt(header.getShort(8));
    if (theirs != VERSION) {
      throw incompatible(
          String.format(
              Locale.ROOT,
              "the peer speaks protocol version %d and this side version %d; upgrade the older",
              theirs,
              VERSION));
    }
    if ((type != expectedType && type != REFUSAL) || length > maxBodyBytes) {
      throw incompatible(
          "a malformed handshake message, of type " + type + " and " + length + " bytes");
    }
    return length;
  }

  private boolean fill(ByteBuffer buffer) throws IOException {
    if (buffer.hasRemaining() && stream.read(buffer) < 0) {
      throw new EOFException("the peer closed the connection during the handshake");
    }
    return !buffer.hasRemaining();
  }

  private static DialException refusal(ByteBuffer body) {
    try {
      return new DialException(
          DialException.Reason.valueOf(HandshakeFields.text(body)), HandshakeFields.text(body));
    } catch (BufferUnderflowException | IllegalArgumentException e) {
      return incompatible("a malformed refusal");
    }
  }

  private static DialException incompatible(String message) {
    return new DialException(DialException.Reason.PROTOCOL, message);
  }
}
