package io.batonkv.server.serve;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import io.batonkv.transport.link.Rig;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.Socket;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;

/** The client's side of shm, spelt out byte by byte, for a node that has no secret. */
public final class BareShmClient implements AutoCloseable {
  static final int TO_NODE = 4096;

  final Path region;
  final Path rings;
  private final Socket socket;

  /** As a client of another user, whose rings lie in the node's directory. */
  public BareShmClient(Node node) throws IOException {
    this(node.port(), false);
  }

  BareShmClient(int port, boolean sealed) throws IOException {
    socket = new Socket(InetAddress.getLoopbackAddress(), port);
    socket.setSoTimeout((int) Rig.PATIENCE.toMillis());
    socket.setTcpNoDelay(true);
    ask(1, "\0\0");
    receive();
    ByteBuffer welcome = ask(3, "\0\0\0\0\0\0");
    // Past the proof, the greeting, and the name and empty excuse of the node's one fabric.
    for (int i = 0; i < 4; i++) {
      field(welcome);
    }
    ByteBuffer offer = field(welcome).order(LITTLE_ENDIAN);
    region = Path.of(UTF_8.decode(offer.position(17)).toString());
    String answer = UTF_8.decode(ask(5, sealed ? "\3\0shm\1\0\1" : "\3\0shm\0\0")).toString();
    if (answer.startsWith("-")) {
      socket.close();
      throw new IOException(answer);
    }
    rings =
        sealed
            ? Path.of("/proc/" + offer.getInt(8) + "/fd/" + answer.replaceFirst(".* ", ""))
            : region.resolveSibling(answer.substring(1));
  }

  ByteBuffer map() throws IOException {
    try (FileChannel file = FileChannel.open(rings, READ, WRITE)) {
      return file.map(FileChannel.MapMode.READ_WRITE, 0, file.size()).order(LITTLE_ENDIAN);
    }
  }

  void ring() throws IOException {
    socket.getOutputStream().write(0);
  }

  void hangUp() throws IOException {
    try {
      socket.shutdownOutput();
    } catch (SocketException reset) {
      // The node was quicker.
    }
  }

  void awaitClose() throws IOException {
    try {
      socket.getInputStream().transferTo(OutputStream.nullOutputStream());
    } catch (SocketException reset) {
      // The node closed with a byte unread.
    }
  }

  @Override
  public void close() throws IOException {
    socket.close();
  }

  private ByteBuffer ask(int type, String body) throws IOException {
    String header = "BATN\4\0" + (char) type + "\0" + (char) body.length() + "\0";
    socket.getOutputStream().write((header + body).getBytes(UTF_8));
    return receive();
  }

  private ByteBuffer receive() throws IOException {
    return read(read(10).getShort(8));
  }

  private ByteBuffer read(int bytes) throws IOException {
    return ByteBuffer.wrap(socket.getInputStream().readNBytes(bytes)).order(LITTLE_ENDIAN);
  }

  private static ByteBuffer field(ByteBuffer in) {
    int length = in.getShort();
    in.position(in.position() + length);
    return in.slice(in.position() - length, length);
  }
}
