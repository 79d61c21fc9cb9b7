package io.batonkv.server.access;

import static io.batonkv.server.access.SecureNodes.SECRET;
import static io.batonkv.server.access.SecureNodes.bytes;
import static io.batonkv.server.access.SecureNodes.metric;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.AuthenticationException;
import io.batonkv.client.BatonClient;
import io.batonkv.client.BatonException;
import io.batonkv.client.UnavailableException;
import io.batonkv.server.serve.Node;
import io.batonkv.transport.link.Rig;
import io.batonkv.transport.tls.TestAuthority;
import io.batonkv.transport.tls.Trust;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.net.Socket;
import java.net.SocketException;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLException;
import javax.net.ssl.SSLSocket;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What someone on the path between a client and its node can do: nothing but cut it. */
class TamperingTest {
  private static final byte[] KEY = bytes("a key to look for");
  private static final byte[] VALUE = bytes("a value to look for".repeat(50));
  private static final Relay.Tap BLIND = (bytes, length) -> {};

  // A message's header has ten bytes, and a flag is a field of one byte, or of none.
  private static final byte[] HELLO_IN_THE_CLEAR = bytes("BATN\4\0\1\0\2\0\0\0");
  private static final byte[] TERMS_IN_THE_CLEAR = bytes("BATN\4\0\7\0\2\0\0\0");

  @TempDir static Path directory;
  private static SecureNodes cluster;
  private static Node node;
  private static BatonClient direct;

  @BeforeAll
  static void start() throws IOException {
    cluster = new SecureNodes(directory);
    node = cluster.start(cluster.settings());
    direct = cluster.connect(SECRET);
  }

  @AfterAll
  static void stop() throws Exception {
    cluster.close();
  }

  @AfterEach
  void deleteKey() {
    direct.delete(KEY);
  }

  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aChangedByteEndsItsLinkAndTheCallGoesAgainUnchanged(boolean towardsNode) throws Exception {
    AtomicInteger toChange = new AtomicInteger(-1);
    AtomicInteger links = new AtomicInteger();
    Relay.Tap spoil =
        (bytes, length) -> {
          int at = length > VALUE.length ? toChange.getAndSet(-1) : -1;
          if (at >= 0) {
            bytes[at] ^= 1;
          }
        };
    try (Relay relay =
            new Relay(
                node.address(),
                (client, node) -> {
                  links.incrementAndGet();
                  Relay.pass(
                      client, node, towardsNode ? spoil : BLIND, towardsNode ? BLIND : spoil);
                });
        BatonClient client = through(relay).connect()) {
      // In the record's type, in the request's header, and in the value.
      for (int at : new int[] {0, 20, VALUE.length}) {
        int before = links.get();
        toChange.set(at);
        long version = client.put(KEY, VALUE);
        assertArrayEquals(VALUE, client.get(KEY));

        assertEquals(before + 1, links.get());
        assertArrayEquals(VALUE, direct.get(KEY));
        assertEquals(version, direct.getEntry(KEY).version());
      }
    }
  }

  @Test
  void aRecordingShowsNothingAndItsReplayGetsNoLink() throws Exception {
    ByteArrayOutputStream sent = new ByteArrayOutputStream();
    ByteArrayOutputStream answered = new ByteArrayOutputStream();
    try (Relay relay =
            new Relay(
                node.address(),
                (client, node) ->
                    Relay.pass(
                        client,
                        node,
                        (bytes, length) -> sent.write(bytes, 0, length),
                        (bytes, length) -> answered.write(bytes, 0, length)));
        BatonClient client = through(relay).connect()) {
      client.put(KEY, VALUE);
      assertArrayEquals(VALUE, client.get(KEY));
    }
    String heard = sent.toString(ISO_8859_1) + answered.toString(ISO_8859_1);
    assertTrue(heard.length() > 2 * VALUE.length);
    assertFalse(heard.contains("to look for") || heard.contains(SECRET));

    direct.delete(KEY);
    long links = metric(node, "links.opened");
    try (Socket replay = new Socket(node.address().getAddress(), node.port())) {
      replay.getOutputStream().write(sent.toByteArray());
      replay.getInputStream().transferTo(OutputStream.nullOutputStream());
    } catch (SocketException reset) {
      // The node closed with some of the recording unread.
    }
    assertEquals(links, metric(node, "links.opened"));
    assertNull(direct.get(KEY));
  }

  /** Whoever has a client's proof, as an impostor does, cannot use it in a session of its own. */
  @Test
  void aRelayWithItsOwnCertificateGetsNoLink() throws Exception {
    SSLContext own = new TestAuthority().issue("127.0.0.1").context();
    ByteArrayOutputStream seen = new ByteArrayOutputStream();
    assertRefused(
        AuthenticationException.class,
        "secret is not the node's",
        "always",
        (client, node) -> {
          node.getOutputStream().write(client.getInputStream().readNBytes(Relay.HELLO_BYTES));
          client.getOutputStream().write(node.getInputStream().readNBytes(Relay.HELLO_BYTES));
          Socket inner = own.getSocketFactory().createSocket(client, null, true);
          Relay.pass(inner, encrypt(node), (bytes, length) -> seen.write(bytes, 0, length), BLIND);
        });
    assertTrue(seen.toString(ISO_8859_1).startsWith("BATN\4\0\3\0"), "the relay had the proof");
  }

  @Test
  void aClientThatAskedForTlsSaysNothingInTheClear() throws Exception {
    CompletableFuture<byte[]> rest = new CompletableFuture<>();
    assertRefused(
        UnavailableException.class,
        "declined TLS",
        "always",
        (client, node) -> {
          client.getInputStream().skipNBytes(Relay.HELLO_BYTES);
          client.getOutputStream().write(TERMS_IN_THE_CLEAR);
          rest.complete(client.getInputStream().readAllBytes());
        });
    assertEquals(0, Rig.await(rest).length);
  }

  @Test
  void aRelayThatKeepsTlsFromAClientThatDidNotAskGetsNoLink() throws Exception {
    assertRefused(
        AuthenticationException.class,
        "secret is not the node's",
        "off",
        (client, node) -> {
          node.getOutputStream()
              .write(client.getInputStream().readNBytes(HELLO_IN_THE_CLEAR.length));
          node.getInputStream().skipNBytes(Relay.HELLO_BYTES);
          client.getOutputStream().write(TERMS_IN_THE_CLEAR);
          Relay.pass(client, encrypt(node), BLIND, BLIND);
        });
  }

  @Test
  void aStrangerGetsANonceAndNothingMadeFromTheSecretAndNoOlderTls() throws Exception {
    try (Socket socket = greet()) {
      SSLSocket inner = encrypt(socket);
      assertEquals("TLSv1.3", inner.getSession().getProtocol());
      assertEquals(
          "BATN\4\0\2\0\22\0\20\0", new String(inner.getInputStream().readNBytes(12), ISO_8859_1));
      inner.getInputStream().skipNBytes(16);
      inner.getOutputStream().write(bytes("BATN\4\0\3\0\10\0" + "\0".repeat(8)));
      assertEquals(
          "BATN\4\0\0\0\57\0\6\0SECRET\45\0the client's secret is not the node's",
          new String(inner.getInputStream().readNBytes(57), ISO_8859_1));
    }
    try (Socket socket = greet()) {
      SSLSocket older = encrypt(socket);
      older.setEnabledProtocols(new String[] {"TLSv1.2"});
      assertThrows(SSLException.class, older::startHandshake);
    }
  }

  private static Socket greet() throws IOException {
    Socket socket = new Socket(node.address().getAddress(), node.port());
    socket.getOutputStream().write(HELLO_IN_THE_CLEAR);
    assertEquals(1, socket.getInputStream().readNBytes(Relay.HELLO_BYTES)[10], "TLS follows");
    return socket;
  }

  private static SSLSocket encrypt(Socket toNode) throws Exception {
    return (SSLSocket) Trust.ANY.sockets().createSocket(toNode, "node", 1, true);
  }

  private static BatonClient.Builder through(Relay relay) {
    return cluster.client(SECRET).nodes(relay.address()).fabric("tcp").tls("always");
  }

  private static void assertRefused(
      Class<? extends BatonException> kind, String words, String tls, Relay.Script script)
      throws IOException {
    long links = metric(node, "links.opened");
    try (Relay relay = new Relay(node.address(), script)) {
      String why = assertThrows(kind, () -> through(relay).tls(tls).connect()).getMessage();
      assertTrue(why.contains(words), why);
    }
    assertEquals(links, metric(node, "links.opened"));
  }
}
