package io.batonkv.transport.tls;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.Rig;
import io.batonkv.transport.link.SocketStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.channels.ServerSocketChannel;
import java.nio.channels.SocketChannel;
import java.util.HexFormat;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLEngine;
import javax.net.ssl.SSLSocket;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The stream echoes what a blocking socket of the JDK's sends it. */
class TlsStreamTest {
  private final LoopThread thread = new LoopThread("test");
  private final CompletableFuture<Long> echoed = new CompletableFuture<>();

  @AfterEach
  void stop() {
    thread.close();
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 700, 16_384, 300_000})
  void everyByteComesBackThroughKeyUpdatesWhateverTheReaderHasRoomFor(int room) throws Exception {
    byte[] sent = Rig.randomBytes(room == 1 ? 40_000 : 3 << 20, room);
    try (SSLSocket socket = connectToEcho(room)) {
      CompletableFuture<byte[]> received =
          CompletableFuture.supplyAsync(
              () -> assertDoesNotThrow(() -> socket.getInputStream().readAllBytes()));
      SplittableRandom random = new SplittableRandom(room);
      for (int at = 0, writes = 0; at < sent.length; writes++) {
        int length = Math.min(sent.length - at, 1 << random.nextInt(17));
        socket.getOutputStream().write(sent, at, length);
        at += length;
        if (writes % 50 == 3) {
          // After the first, this asks both ends for new keys.
          socket.startHandshake();
        }
      }
      socket.shutdownOutput();

      assertArrayEquals(sent, Rig.await(received));
      assertEquals(sent.length, Rig.await(echoed));
    }
  }

  /** A pooled buffer holds whatever last passed through it, which may be anyone's values. */
  @Test
  void aHandshakeThatFailsSendsItsAlertAndNothingElse() throws Exception {
    SSLEngine older = SSLContext.getDefault().createSSLEngine();
    older.setUseClientMode(true);
    older.setEnabledProtocols(new String[] {"TLSv1.2"});
    ByteBuffer hello = ByteBuffer.allocate(32 << 10);
    older.wrap(ByteBuffer.allocate(0), hello);

    byte[] answer = answerTo(Rig.copy(hello, 0, hello.position()));
    assertEquals("15030300020246", HexFormat.of().formatHex(answer), "fatal: protocol_version");
  }

  @Test
  void aPeerThatSendsOnlyWarningsIsDropped() throws Exception {
    String userCanceled = "1503030002015a";
    answerTo(HexFormat.of().parseHex(userCanceled.repeat(65)));
    String why = assertThrows(ExecutionException.class, () -> Rig.await(echoed)).getMessage();
    assertTrue(why.contains("too many TLS records that carry no data"), why);
  }

  private byte[] answerTo(byte[] bytes) throws Exception {
    try (Socket socket = connect(new TestAuthority(), 1)) {
      socket.getOutputStream().write(bytes);
      return socket.getInputStream().readAllBytes();
    }
  }

  private SSLSocket connectToEcho(int room) throws Exception {
    TestAuthority authority = new TestAuthority();
    return (SSLSocket) authority.sockets().createSocket(connect(authority, room), "node", 1, true);
  }

  private Socket connect(TestAuthority authority, int room) throws Exception {
    SSLContext context = authority.issue("127.0.0.1").context();
    try (ServerSocketChannel port = ServerSocketChannel.open()) {
      port.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
      Socket socket = new Socket(InetAddress.getLoopbackAddress(), port.socket().getLocalPort());
      SocketChannel accepted = port.accept();
      accepted.setOption(StandardSocketOptions.SO_SNDBUF, 32 << 10).configureBlocking(false);
      AsyncSteps.then(
          TlsHandshake.accept(thread, accepted, () -> Engines.accepting(context)),
          echoed,
          stream -> {
            stream.register(thread, new Echo(stream, ByteBuffer.allocate(room)));
            stream.watch(true, false);
          });
      return socket;
    }
  }

  private final class Echo implements SocketStream.Listener {
    private final SocketStream stream;
    private final ByteBuffer held;
    private long bytes;
    private boolean ended;

    Echo(SocketStream stream, ByteBuffer held) {
      this.stream = stream;
      this.held = held;
    }

    @Override
    public void onReady(boolean readable, boolean writable) {
      try {
        ended |= readable && stream.read(held) < 0;
        bytes += stream.write(held.flip());
        held.compact();
        stream.watch(!ended && held.hasRemaining(), held.position() > 0);
        if (ended && held.position() == 0) {
          stream.shutdownOutput();
          echoed.complete(bytes);
        }
      } catch (IOException e) {
        echoed.completeExceptionally(e);
        stream.close();
      }
    }
  }
}
