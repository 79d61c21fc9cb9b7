package io.batonkv.server.lean;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Request;
import io.batonkv.transport.link.Rig;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.nio.ByteBuffer;

/** A client's side of tcp, spelt out, that stops wherever it is told and never reads a reply. */
final class BareTcpClient implements AutoCloseable {
  private final Socket socket;

  /** Goes as far as the proof, whose answer is for {@link #receive}. */
  BareTcpClient(int port) throws IOException {
    socket = new Socket(InetAddress.getLoopbackAddress(), port);
    socket.setSoTimeout((int) Rig.PATIENCE.toMillis());
    socket.setTcpNoDelay(true);
    socket.getOutputStream().write(hello());
    receive();
    receive();
    say(3, "\0\0\0\0\0\0");
  }

  /** The first message, which does not ask for TLS. */
  static byte[] hello() {
    return message(1, "\0\0");
  }

  static BareTcpClient linkedTo(int port) throws IOException {
    BareTcpClient client = new BareTcpClient(port);
    client.receive();
    client.say(5, "\3\0tcp\0\0");
    client.receive();
    return client;
  }

  /** The body of the next handshake message. */
  String receive() throws IOException {
    InputStream in = socket.getInputStream();
    int length = ByteBuffer.wrap(in.readNBytes(10)).order(LITTLE_ENDIAN).getShort(8);
    return new String(in.readNBytes(length), ISO_8859_1);
  }

  /** Sends a request's header and key, and none of the value that it announces. */
  void begin(Operation operation, ByteBuffer key, int valueBytes) throws IOException {
    int head =
        Request.size(key.remaining(), 0) + (operation.isWrite() ? Request.SEQUENCE_BYTES : 0);
    ByteBuffer out = ByteBuffer.allocate(20 + head).order(LITTLE_ENDIAN);
    out.putInt(16 + head).putInt(1).putInt(head + valueBytes).putLong(7);
    long argument = operation == Operation.PUT ? Request.ANY_VERSION : 0;
    int at =
        Request.putHeader(out, 20, operation, Request.LARGE_REPLY, key.remaining(), argument, 0);
    if (operation.isWrite()) {
      at = Request.putSequence(out, at, 1, 1, 1);
    }
    socket.getOutputStream().write(out.position(at).put(key).array());
  }

  @Override
  public void close() throws IOException {
    socket.close();
  }

  private void say(int type, String body) throws IOException {
    socket.getOutputStream().write(message(type, body));
  }

  private static byte[] message(int type, String body) {
    String header = "BATN\4\0" + (char) type + "\0" + (char) body.length() + "\0";
    return (header + body).getBytes(ISO_8859_1);
  }
}
