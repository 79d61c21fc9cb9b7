package io.batonkv.transport.connect;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.transport.link.Endpoints;
import io.batonkv.transport.link.LoopThread;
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
  static final short VERSION = 3;

  static final short REFUSAL = 0;
  static final short HELLO = 1;
  static final short CHALLENGE = 2;
  static final short PROOF = 3;
  static final short WELCOME = 4;
  static final short CHOICE = 5;
  static final short ANSWER = 6;

  private static final int MAGIC = 0x4E544142;
  private static final int HEADER_BYTES = 10;

  private final SocketChannel socket;
  private final SelectionKey key;
  private final int maxBodyBytes;
  private final ByteBuffer header = allocate(HEADER_BYTES);
  private @Nullable ByteBuffer body;
  private short expectedType;
  private CompletableFuture<ByteBuffer> awaited = new CompletableFuture<>();
  private boolean socketTaken;

  HandshakeSocket(LoopThread thread, SocketChannel socket, int maxBodyBytes) throws IOException {
    this.socket = socket;
    this.maxBodyBytes = maxBodyBytes;
    socket.configureBlocking(false);
    socket.setOption(StandardSocketOptions.TCP_NODELAY, true);
    key = thread.register(socket, 0, this::onReady);
  }

  static ByteBuffer allocate(int bytes) {
    return ByteBuffer.allocate(bytes).order(LITTLE_ENDIAN);
  }

  /** Completes, with no bytes, once the socket is connected. */
  CompletableFuture<ByteBuffer> connect(InetSocketAddress address) throws IOException {
    try {
      if (socket.connect(address)) {
        return CompletableFuture.completedFuture(allocate(0));
      }
    } catch (UnsupportedAddressTypeException e) {
      throw new IOException(Endpoints.NO_IPV6, e);
    }
    key.interestOps(SelectionKey.OP_CONNECT);
    return awaited;
  }

  void send(short type, byte[] body) throws IOException {
    ByteBuffer message = allocate(HEADER_BYTES + body.length);
    message.putInt(MAGIC).putShort(VERSION).putShort(type).putShort((short) body.length).put(body);
    socket.write(message.flip());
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
    key.interestOps(SelectionKey.OP_READ);
    return awaited;
  }

  /** Gives the socket up, still registered, for use on this thread. */
  SocketChannel takeSocket() {
    socketTaken = true;
    return socket;
  }

  /** Gives the socket up for use on another thread. */
  SocketChannel moveSocket() {
    key.cancel();
    return takeSocket();
  }

  void close() {
    if (!socketTaken) {
      Endpoints.close(socket);
    }
  }

  private void onReady() {
    try {
      ByteBuffer result = key.isConnectable() ? finishConnect() : read();
      if (result != null) {
        key.interestOps(0);
        awaited.complete(result);
      }
    } catch (IOException e) {
      awaited.completeExceptionally(e);
      close();
    }
  }

  private @Nullable ByteBuffer finishConnect() throws IOException {
    return socket.finishConnect() ? allocate(0) : null;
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
    if (buffer.hasRemaining() && socket.read(buffer) < 0) {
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
