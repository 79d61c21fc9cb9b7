package io.batonkv.loadgen.load;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;

/** A server on loopback whose every byte the test dictates. It has one connection at a time. */
final class MockServer implements AutoCloseable {
  private final ServerSocket listener = new ServerSocket(0, 4, InetAddress.getLoopbackAddress());
  private Socket socket;
  private InputStream in;

  MockServer() throws IOException {}

  PeerAddress address(String scheme) {
    return PeerAddress.parse(scheme + "://127.0.0.1:" + listener.getLocalPort());
  }

  void accept() throws IOException {
    hangUp();
    socket = listener.accept();
    socket.setTcpNoDelay(true);
    in = new BufferedInputStream(socket.getInputStream());
  }

  String read(int bytes) throws IOException {
    byte[] read = in.readNBytes(bytes);
    if (read.length < bytes) {
      throw new EOFException("after " + read.length + " of " + bytes + " bytes");
    }
    return new String(read, ISO_8859_1);
  }

  void write(String text) throws IOException {
    socket.getOutputStream().write(text.getBytes(ISO_8859_1));
  }

  void hangUp() throws IOException {
    if (socket != null) {
      socket.close();
    }
  }

  @Override
  public void close() throws IOException {
    hangUp();
    listener.close();
  }
}
