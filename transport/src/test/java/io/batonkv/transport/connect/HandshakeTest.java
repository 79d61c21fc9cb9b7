package io.batonkv.transport.connect;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.transport.link.Endpoints;
import io.batonkv.transport.link.FabricListener;
import io.batonkv.transport.link.Fuzzer;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.Probe;
import io.batonkv.transport.link.Rig;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.function.Consumer;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class HandshakeTest {
  private static final Secret SECRET = Secret.of("sixteen bytes ok".getBytes(UTF_8));
  private static final byte[] IN_THE_CLEAR =
      message(
          HandshakeSocket.VERSION,
          HandshakeSocket.TERMS,
          new HandshakeFields().add(false).toBytes());
  private static final InetSocketAddress ANY_PORT =
      new InetSocketAddress(InetAddress.getLoopbackAddress(), 0);

  private final LoopThread thread = new LoopThread("test");
  private final BlockingQueue<Probe> accepted = new LinkedBlockingQueue<>();
  private Acceptor acceptor;

  @BeforeEach
  void takePort() throws IOException {
    acceptor = new Acceptor(ANY_PORT);
  }

  @AfterEach
  void stop() {
    acceptor.close();
    thread.close();
  }

  @Test
  void autoSaysWhichFabricAndWhy() throws Exception {
    serve(SECRET, new TcpListener());
    Connection made =
        dial("auto", Secret.of("sixteen bytes ok\r\n".getBytes(UTF_8)), acceptor.address());

    assertEquals("tcp", made.route().fabric());
    assertEquals(
        "the node does not offer shm; the node does not offer rdma: it has no device",
        made.route().reason());
    assertEquals("hello", UTF_8.decode(made.greeting()).toString());
    assertFalse(made.fallback());
  }

  @Test
  void aNamedFabricNeverFallsBack() {
    serve(SECRET, new TcpListener());
    assertRefused(
        DialException.Reason.FABRIC, "does not offer rdma: it has no device", "rdma", SECRET);
  }

  @Test
  void autoPassesOverAFabricThatIsOfferedButFails() throws Exception {
    serve(SECRET, new Unusable("rdma"), new TcpListener());
    Connection made = dial("auto", SECRET, acceptor.address());
    Route route = made.route();

    assertEquals("tcp", route.fabric());
    assertTrue(route.reason().contains("; rdma is unavailable: "), route.reason());
    assertTrue(made.fallback());
    assertFalse(dial("tcp", SECRET, acceptor.address()).fallback());
  }

  /** A starting node gives up on any other reason, where it should try again. */
  @Test
  void aNodeThatGoesAwayInTheLastStepIsUnreachableAndHasRefusedNothing() {
    serve(SECRET, new Unusable("tcp"));
    assertRefused(DialException.Reason.UNREACHABLE, "tcp is unavailable", "tcp", SECRET);
  }

  @Test
  void aWrongOrMissingSecretGetsNoLink() {
    serve(SECRET, new TcpListener());
    assertRefused(
        DialException.Reason.SECRET,
        "secret is not the node's",
        "tcp",
        Secret.of("another 16 bytes".getBytes(UTF_8)));
    assertRefused(DialException.Reason.SECRET, "requires a secret", "tcp", Secret.NONE);
  }

  @Test
  void aLinksKeyDependsOnTheSecretAndBothNoncesAndIsNoPartOfAProof() {
    byte[] one = Secret.nonce();
    byte[] other = Secret.nonce();
    byte[] none = {};
    SecretVerifier own = SECRET.verifier();
    byte[] transcript = SecretVerifier.transcript("", one, other, none);
    List<byte[]> keys =
        List.of(
            own.linkKey(transcript),
            own.linkKey(SecretVerifier.transcript("", one, one, none)),
            own.linkKey(SecretVerifier.transcript("", other, other, none)),
            own.linkKey(SecretVerifier.transcript("", one, other, one)),
            Secret.of("another 16 bytes".getBytes(UTF_8)).verifier().linkKey(transcript),
            Arrays.copyOf(SECRET.prove(transcript), 16),
            Arrays.copyOf(own.nodeProof(transcript), 16));

    assertEquals(keys.size(), keys.stream().map(ByteBuffer::wrap).distinct().count());
  }

  @Test
  void aClientWithASecretRefusesANodeWithout() {
    serve(Secret.NONE, new TcpListener());
    assertRefused(DialException.Reason.SECRET, "started without one", "tcp", SECRET);
  }

  @Test
  void aNodeThatOnlyPretendsToKnowTheSecretIsRefused() throws Exception {
    byte[] script =
        concat(
            message(
                HandshakeSocket.VERSION,
                HandshakeSocket.CHALLENGE,
                new HandshakeFields().add(new byte[16]).toBytes()),
            message(
                HandshakeSocket.VERSION,
                HandshakeSocket.WELCOME,
                new HandshakeFields().add(new byte[32]).add("").toBytes()));
    assertEquals(DialException.Reason.SECRET, dialImpostor(concat(IN_THE_CLEAR, script)).reason());
  }

  @Test
  void aClientNamesANodeOfAnotherVersionOrAStranger() throws Exception {
    String newer = dialImpostor(message(7, HandshakeSocket.CHALLENGE, new byte[0])).getMessage();
    assertTrue(newer.contains("protocol version 7 and this side version 4"), newer);
    String older = dialImpostor(message(2, HandshakeSocket.REFUSAL, new byte[0])).getMessage();
    assertTrue(older.contains("version 2 and this side version 4; upgrade the older"), older);
    String stranger = dialImpostor("HTTP/1.1 400 Bad Request\r\n".getBytes(UTF_8)).getMessage();
    assertTrue(stranger.contains("does not speak Baton's protocol"), stranger);
  }

  @Test
  void aNodeTellsAPeerWhatWasWrongAndCarriesOn() throws Exception {
    serve(SECRET, new TcpListener());
    assertTrue(
        answerTo(message(7, HandshakeSocket.HELLO, new byte[0])).contains("protocol version 7"));
    assertTrue(
        answerTo(message(2, HandshakeSocket.HELLO, new byte[0]))
            .contains("version 2 and this side version 4"));
    assertTrue(
        answerTo(message(HandshakeSocket.VERSION, HandshakeSocket.CHOICE, new byte[0]))
            .contains("malformed"));
    assertTrue(
        answerTo(
                Arrays.copyOf(
                    message(HandshakeSocket.VERSION, HandshakeSocket.HELLO, new byte[60_000]), 10))
            .contains("60000 bytes"));
    assertEquals(
        "", answerTo(message(HandshakeSocket.VERSION, HandshakeSocket.HELLO, new byte[] {9, 9})));

    assertTrue(accepted.isEmpty());
    assertEquals("tcp", dial("tcp", SECRET, acceptor.address()).route().fabric());
  }

  @Test
  void spoiltHandshakesCostANodeOnlyTheirOwnSockets() throws Exception {
    serve(Secret.NONE, new TcpListener());
    byte[] empty = new HandshakeFields().add("").toBytes();
    byte[] sound =
        concat(
            concat(
                message(HandshakeSocket.VERSION, HandshakeSocket.HELLO, empty),
                message(
                    HandshakeSocket.VERSION,
                    HandshakeSocket.PROOF,
                    new HandshakeFields().add("").add("").add("").toBytes())),
            message(
                HandshakeSocket.VERSION,
                HandshakeSocket.CHOICE,
                new HandshakeFields().add("tcp").add("").toBytes()));
    Fuzzer.run(
        300,
        random -> {
          try (Socket socket = new Socket(ANY_PORT.getAddress(), acceptor.address().getPort())) {
            sendAndAwaitClose(socket, Fuzzer.spoil(sound, random));
          }
        });

    assertTrue(accepted.size() > 50 && accepted.size() < 250, accepted.size() + " got a link");
    assertEquals("tcp", dial("tcp", Secret.NONE, acceptor.address()).route().fabric());
  }

  @Test
  void spoiltAnswersGiveAClientALinkOrARefusal() throws Exception {
    HandshakeFields welcome = new HandshakeFields().add("").add("hello").add("tcp").add("").add("");
    byte[] challenge =
        concat(
            IN_THE_CLEAR,
            message(
                HandshakeSocket.VERSION,
                HandshakeSocket.CHALLENGE,
                new HandshakeFields().add("").toBytes()));
    List<byte[]> scripts =
        List.of(
            concat(
                challenge,
                concat(
                    message(HandshakeSocket.VERSION, HandshakeSocket.WELCOME, welcome.toBytes()),
                    message(HandshakeSocket.VERSION, HandshakeSocket.ANSWER, new byte[0]))),
            concat(
                challenge,
                message(
                    HandshakeSocket.VERSION,
                    HandshakeSocket.REFUSAL,
                    new HandshakeFields().add("SECRET").add("no").toBytes())));
    Set<String> outcomes = new HashSet<>();
    try (ServerSocket impostor = new ServerSocket(0, 1, ANY_PORT.getAddress());
        Dialer dialer =
            new Dialer(thread, new DialSettings("tcp", Credentials.NONE, Rig.PATIENCE, 1))) {
      Connector connector =
          dialer.to(List.of((InetSocketAddress) impostor.getLocalSocketAddress()));
      Fuzzer.run(
          300,
          random -> {
            CompletableFuture<Void> dialled =
                CompletableFuture.completedFuture(connector)
                    .thenComposeAsync(
                        to -> to.connect().thenAccept(made -> made.link().close()), thread);
            try (Socket client = impostor.accept()) {
              sendAndAwaitClose(client, Fuzzer.spoil(scripts.get(random.nextInt(2)), random));
              Rig.await(dialled);
              outcomes.add("link");
            } catch (ExecutionException e) {
              DialException refusal = assertInstanceOf(DialException.class, e.getCause());
              assertFalse(refusal.getMessage().contains("Exception"), refusal.getMessage());
              outcomes.add(refusal.reason().name());
            }
          });
    }
    assertTrue(outcomes.containsAll(List.of("link", "SECRET", "PROTOCOL")), outcomes.toString());
  }

  @Test
  void aNodeThatNeverAnswersFailsByTheDeadline() throws Exception {
    DialSettings settings =
        new DialSettings("tcp", Credentials.of(SECRET), Duration.ofMillis(100), 1);
    Rig.eventually(
        "a dial that reached the node",
        () -> {
          String message =
              assertThrows(ExecutionException.class, () -> dial(settings, acceptor.address()))
                  .getMessage();
          // On a busy machine the time can run out while the resolver's thread has the address.
          if (message.endsWith("its name was not resolved in time")) {
            return false;
          }
          assertTrue(message.endsWith("no answer within the time-out"), message);
          return true;
        });
  }

  @Test
  void nodesAreTriedInOrder() throws Exception {
    serve(SECRET, new TcpListener());
    Acceptor gone = new Acceptor(ANY_PORT);
    gone.close();

    assertEquals(
        Endpoints.describe(acceptor.address()),
        dial("tcp", SECRET, gone.address(), acceptor.address()).route().node());
  }

  @Test
  void dialsToASilentNodeHoldUpNoOther() throws Exception {
    serve(SECRET, new TcpListener());
    List<CompletableFuture<Connection>> stuck = new ArrayList<>();
    try (Acceptor silent = new Acceptor(ANY_PORT);
        Dialer dialer =
            new Dialer(thread, new DialSettings("tcp", Credentials.of(SECRET), Rig.PATIENCE, 1))) {
      Connector nowhere = dialer.to(List.of(silent.address()));
      thread.await(() -> Stream.generate(nowhere::connect).limit(40).forEach(stuck::add));
      Rig.await(
          CompletableFuture.completedFuture(dialer.to(List.of(acceptor.address())))
              .thenComposeAsync(Connector::connect, thread));

      assertTrue(stuck.stream().noneMatch(CompletableFuture::isDone));
      thread.await(() -> stuck.forEach(dial -> dial.cancel(false)));
    }
  }

  @Test
  void aTakenPortIsNamed() {
    String message =
        assertThrows(IOException.class, () -> new Acceptor(acceptor.address())).getMessage();
    assertTrue(
        message.contains(acceptor.address().getPort() + ": Address already in use"), message);
  }

  private void serve(Secret secret, FabricListener... fabrics) {
    Service.Owner owner = new Service.Owner(thread, link -> accepted.add(new Probe(link)));
    acceptor.serve(
        new Service(
            secret,
            List.of(fabrics),
            Map.of("rdma", "it has no device"),
            UTF_8.encode("hello"),
            () -> owner));
  }

  private Connection dial(String fabric, Secret secret, InetSocketAddress... nodes)
      throws Exception {
    return dial(new DialSettings(fabric, Credentials.of(secret), Rig.PATIENCE, 1), nodes);
  }

  private Connection dial(DialSettings settings, InetSocketAddress... nodes) throws Exception {
    try (Dialer dialer = new Dialer(thread, settings)) {
      return Rig.await(
          CompletableFuture.completedFuture(dialer.to(List.of(nodes)))
              .thenComposeAsync(Connector::connect, thread));
    }
  }

  private void assertRefused(
      DialException.Reason reason, String words, String fabric, Secret secret) {
    DialException refusal = refusalBy(acceptor.address(), fabric, secret);
    assertEquals(reason, refusal.reason());
    assertTrue(refusal.getMessage().contains(words), refusal.getMessage());
    assertTrue(accepted.isEmpty());
  }

  private DialException refusalBy(InetSocketAddress node, String fabric, Secret secret) {
    return (DialException)
        assertThrows(ExecutionException.class, () -> dial(fabric, secret, node)).getCause();
  }

  private DialException dialImpostor(byte[] script) throws Exception {
    try (ServerSocket impostor = new ServerSocket(0, 1, ANY_PORT.getAddress())) {
      CompletableFuture<DialException> refusal =
          CompletableFuture.supplyAsync(
              () -> refusalBy((InetSocketAddress) impostor.getLocalSocketAddress(), "tcp", SECRET));
      try (Socket client = impostor.accept()) {
        client.getOutputStream().write(script);
        return Rig.await(refusal);
      }
    }
  }

  private String answerTo(byte[] bytes) throws IOException {
    try (Socket socket = new Socket(ANY_PORT.getAddress(), acceptor.address().getPort())) {
      socket.getOutputStream().write(bytes);
      return new String(socket.getInputStream().readAllBytes(), UTF_8);
    }
  }

  private static void sendAndAwaitClose(Socket socket, byte[] bytes) throws IOException {
    socket.setSoTimeout((int) Rig.PATIENCE.toMillis());
    socket.getOutputStream().write(bytes);
    try {
      socket.shutdownOutput();
      socket.getInputStream().transferTo(OutputStream.nullOutputStream());
    } catch (SocketException reset) {
      // The peer closed with some of the bytes unread.
    }
  }

  private static byte[] message(int version, short type, byte[] body) {
    byte[] bytes = new byte[10 + body.length];
    ByteBuffer.wrap(bytes)
        .order(LITTLE_ENDIAN)
        .put("BATN".getBytes(UTF_8))
        .putShort((short) version)
        .putShort(type)
        .putShort((short) body.length)
        .put(body);
    return bytes;
  }

  private static byte[] concat(byte[] first, byte[] second) {
    byte[] both = Arrays.copyOf(first, first.length + second.length);
    System.arraycopy(second, 0, both, first.length, second.length);
    return both;
  }

  /** Hangs up on whoever chooses it. Its offer is rdma on loopback, which works on no host. */
  private record Unusable(String name) implements FabricListener {

    @Override
    public byte[] offer() {
      // As rdma reads it: rail 0, at 127.0.0.1:9.
      return new byte[] {1, 0, 127, 0, 0, 1, 9, 0, 0, 0, 0};
    }

    @Override
    public void accept(
        ByteBuffer request, Applicant applicant, LoopThread owner, Consumer<Link> onLink)
        throws IOException {
      throw new IOException("not here");
    }

    @Override
    public void close() {}
  }
}
