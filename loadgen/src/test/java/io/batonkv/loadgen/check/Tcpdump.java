package io.batonkv.loadgen.check;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.transport.link.Rig;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.net.DatagramPacket;
import java.net.DatagramSocket;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;

/** Records each packet between a {@link NamespaceNetwork}'s hosts once, as it enters the router. */
final class Tcpdump implements AutoCloseable {
  /** The payload of a last datagram. Once the file has it, the file has all that came before. */
  static final String END = "the end of the capture";

  /**
   * The buffer holds a whole test's traffic, so a busy machine drops none. A change of user would
   * cancel the signal that ends tcpdump with its parent.
   */
  private static final String COMMAND =
      "tcpdump -i any -y LINUX_SLL -p -n -U -B 131072 -Z root -w - inbound";

  private static final int TAIL_BYTES = 1 << 16;

  private final Path file;
  private final Path log;
  private final Process process;

  /** Returns once it is listening. */
  Tcpdump(NamespaceNetwork network, Path file) throws Exception {
    assertTrue(Sandbox.isInside(), "only a sandbox's interfaces may be captured");
    this.file = file;
    log = file.resolveSibling("tcpdump.log");
    ProcessBuilder command =
        new ProcessBuilder("sh", "-c", "PATH=$PATH:/usr/sbin:/sbin; exec " + COMMAND)
            .redirectOutput(file.toFile())
            .redirectError(log.toFile());
    process = network.addUncutHost("router").start(command);
    while (!Files.readString(log).contains("listening on")) {
      assertTrue(process.isAlive(), Files.readString(log));
      Thread.sleep(20);
    }
  }

  /** Fails if a packet was dropped. */
  void finish() throws Exception {
    try (DatagramSocket socket = new DatagramSocket(0, InetAddress.getLoopbackAddress())) {
      byte[] end = END.getBytes(ISO_8859_1);
      socket.send(new DatagramPacket(end, end.length, socket.getLocalSocketAddress()));
    }
    Rig.eventually(END, this::hasEnd);
    process.destroy();
    assertEquals(0, process.waitFor(), Files.readString(log));
    assertTrue(
        Files.readAllLines(log).contains("0 packets dropped by kernel"), Files.readString(log));
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
  }

  private boolean hasEnd() throws IOException {
    try (RandomAccessFile capture = new RandomAccessFile(file.toFile(), "r")) {
      long length = capture.length();
      byte[] tail = new byte[(int) Math.min(length, TAIL_BYTES)];
      capture.seek(length - tail.length);
      capture.readFully(tail);
      return new String(tail, ISO_8859_1).contains(END);
    }
  }
}
