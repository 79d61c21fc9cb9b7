package io.batonkv.server.lean;

import io.batonkv.transport.link.Endpoints;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.channels.SocketChannel;
import java.util.ArrayList;
import java.util.List;

/** Connections to a port on loopback that send some first bytes, or none, and then nothing. */
final class SilentConnections implements AutoCloseable {
  private final List<SocketChannel> sockets = new ArrayList<>();

  /** Returns when the kernel has connected the last, which the node may have yet to accept. */
  SilentConnections(int port, int count, byte[] firstBytes) throws IOException {
    InetSocketAddress address = new InetSocketAddress(InetAddress.getLoopbackAddress(), port);
    try {
      while (sockets.size() < count) {
        SocketChannel socket = SocketChannel.open(address);
        sockets.add(socket);
        socket.write(ByteBuffer.wrap(firstBytes));
        socket.configureBlocking(false);
      }
    } catch (IOException e) {
      close();
      throw new IOException("after " + sockets.size() + " connections: " + e.getMessage(), e);
    }
  }

  /** How many the node has closed. */
  long dropped() {
    ByteBuffer ignored = ByteBuffer.allocate(4096);
    return sockets.stream().filter(socket -> hasEnded(socket, ignored)).count();
  }

  @Override
  public void close() {
    sockets.forEach(Endpoints::close);
  }

  private static boolean hasEnded(SocketChannel socket, ByteBuffer ignored) {
    try {
      int count;
      do {
        count = socket.read(ignored.clear());
      } while (count > 0);
      return count < 0;
    } catch (IOException reset) {
      return true;
    }
  }
}
