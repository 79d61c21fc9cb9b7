package io.batonkv.server.serve;

import static io.batonkv.client.PutOutcome.NOT_WRITTEN;
import static io.batonkv.client.PutOutcome.UNKNOWN;
import static io.batonkv.client.PutOutcome.WRITTEN;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.AuthenticationException;
import io.batonkv.client.BatonClient;
import io.batonkv.client.BatonException;
import io.batonkv.client.InvalidRequestException;
import io.batonkv.client.OutcomeUnknownException;
import io.batonkv.client.StoreFullException;
import io.batonkv.client.UnavailableException;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Request;
import io.batonkv.transport.connect.Credentials;
import io.batonkv.transport.connect.DialSettings;
import io.batonkv.transport.connect.Dialer;
import io.batonkv.transport.link.Fuzzer;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.Probe;
import io.batonkv.transport.link.Rig;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** The contract on tcp, and what is the same on every fabric and so needs only one. */
class TcpClientTest extends ClientContract {
  @Override
  String fabric() {
    return "tcp";
  }

  @Test
  void anErrorHasTheSameDigitsInEveryLocale() {
    Locale before = Locale.getDefault();
    Locale.setDefault(Locale.forLanguageTag("ar-EG"));
    try {
      String said =
          assertThrows(InvalidRequestException.class, () -> client.get(new byte[1025]))
              .getMessage();
      assertTrue(said.contains("1025 bytes"), said);
    } finally {
      Locale.setDefault(before);
    }
  }

  @Test
  void aFullNodeRefusesWritesAndKeepsEveryOldValue() throws IOException {
    try (Node small = Node.start(settings().maxData(1 << 20).build());
        BatonClient writer = connect(small)) {
      writer.put(bytes("a"), new byte[600_000]);
      writer.put(bytes("b"), bytes("old"));
      String message =
          assertThrows(StoreFullException.class, () -> writer.put(bytes("b"), new byte[600_000]))
              .getMessage();

      assertTrue(message.contains("1048576 bytes"), message);
      assertArrayEquals(bytes("old"), writer.get(bytes("b")));
      writer.delete(bytes("a"));
      assertTrue(writer.put(bytes("b"), new byte[600_000]) > 0);
    }
  }

  @Test
  void aScanPagesThroughOneCrowdedSegment() throws IOException {
    try (Node small = Node.start(settings().maxData(4 << 20).build());
        BatonClient writer = connect(small)) {
      IntStream.range(0, 300).forEach(i -> writer.put(bytes("k" + i), new byte[10_000]));
      List<String> keys = new ArrayList<>();
      writer.scan(new byte[0]).forEach(entry -> keys.add(new String(entry.key(), UTF_8)));

      assertEquals(300, keys.size());
      assertEquals(300, Set.copyOf(keys).size());
    }
  }

  @Test
  void moreFuturesThanTheLimitWaitRatherThanFail() {
    List<byte[]> keys = Collections.nCopies(150_000, bytes("not there"));
    assertEquals(Collections.nCopies(keys.size(), null), client.multiGet(keys));
  }

  @Test
  void aMultiPutThatFailsPartWaySaysWhichEntriesItWrote() throws IOException {
    try (Node small = Node.start(settings().maxData(1 << 20).build());
        BatonClient writer = connect(small)) {
      List<byte[]> keys = IntStream.range(0, 20).mapToObj(i -> bytes("k" + i)).toList();
      List<byte[]> values = Collections.nCopies(keys.size(), new byte[100_000]);
      List<Supplier<Throwable>> forms =
          List.of(
              () -> assertThrows(BatonException.class, () -> writer.multiPut(keys, values)),
              () -> writer.async().multiPut(keys, values).handle((none, e) -> e).join());
      for (Supplier<Throwable> form : forms) {
        StoreFullException full = assertInstanceOf(StoreFullException.class, form.get());

        assertEquals(
            keys.stream().map(key -> writer.delete(key) ? WRITTEN : NOT_WRITTEN).toList(),
            full.outcomes());
        assertTrue(full.getMessage().contains("wrote 10 of 20"), full.getMessage());
      }
      assertEquals(
          Collections.nCopies(20, NOT_WRITTEN),
          assertThrows(InvalidRequestException.class, () -> writer.multiPut(keys, List.of()))
              .outcomes());
    }
  }

  @Test
  void aMultiPutWhoseRepliesAreLostSaysThatItsEntriesAreUnknown() throws Exception {
    List<byte[]> keys = List.of(bytes("unknown 1"), bytes("unknown 2"));
    AtomicBoolean replying = new AtomicBoolean(true);
    try (ServerSocket relay = new ServerSocket(0, 1, InetAddress.getLoopbackAddress());
        Socket toNode = new Socket(InetAddress.getLoopbackAddress(), node.port())) {
      BatonClient.Builder builder = BatonClient.builder().fabric("tcp").timeout(Rig.PATIENCE);
      Future<BatonClient> connecting =
          CompletableFuture.supplyAsync(
              builder.nodes("127.0.0.1:" + relay.getLocalPort())::connect);
      try (Socket toClient = relay.accept()) {
        forward(toClient, toNode, () -> true);
        forward(toNode, toClient, replying::get);
        BatonClient deaf = Rig.await(connecting);
        replying.set(false);
        CompletableFuture<Throwable> failure =
            deaf.async().multiPut(keys, keys).handle((none, e) -> e);
        Rig.eventually("the puts", () -> !client.multiGet(keys).contains(null));
        deaf.close();

        assertEquals(
            List.of(UNKNOWN, UNKNOWN),
            assertInstanceOf(OutcomeUnknownException.class, Rig.await(failure)).outcomes());
        assertEquals(
            List.of(NOT_WRITTEN, NOT_WRITTEN),
            assertThrows(UnavailableException.class, () -> deaf.multiPut(keys, keys)).outcomes());
      }
    }
  }

  private static void forward(Socket from, Socket to, BooleanSupplier passes) {
    new Thread(
            () -> {
              byte[] bytes = new byte[4096];
              try {
                for (int count; (count = from.getInputStream().read(bytes)) > 0; ) {
                  to.getOutputStream().write(bytes, 0, passes.getAsBoolean() ? count : 0);
                }
              } catch (IOException closed) {
                // The test is over.
              }
            })
        .start();
  }

  @Test
  void closingFailsEveryCallInFlightAndAllLaterOnes() throws Exception {
    BatonClient closing = connect(node);
    CountDownLatch busy = new CountDownLatch(200);
    inParallel(
        5,
        thread -> {
          if (thread == 0) {
            while (busy.getCount() > 0) {
              closing.get(bytes("x"));
            }
            closing.close();
          }
          assertThrows(
              UnavailableException.class,
              () -> {
                while (closing.get(bytes("x")) == null) {
                  busy.countDown();
                }
              });
        });
  }

  @Test
  void anInterruptIsKeptAndTheCallStillEnds() {
    Thread.currentThread().interrupt();
    client.put(bytes("interrupted"), new byte[1 << 20]);
    assertTrue(Thread.interrupted());
  }

  @Test
  void aWrongSecretAndAnUnreachableNodeHaveTheirOwnErrors() {
    BatonClient.Builder builder = BatonClient.builder().nodes("127.0.0.1:" + node.port());
    assertThrows(
        AuthenticationException.class, builder.secret(bytes("not the node's secret"))::connect);
    assertThrows(UnavailableException.class, () -> BatonClient.connect("127.0.0.1:1"));
    assertInvalid("no fabric 'udp'", () -> builder.fabric("udp"));
  }

  @Test
  void randomRequestsAtWorstCloseTheirOwnLink() throws Exception {
    SplittableRandom random = new SplittableRandom(1);
    long malformedBefore = metric("links.malformed");
    int closed = 0;
    try (LoopThread thread = new LoopThread("test");
        Dialer dialer =
            new Dialer(thread, new DialSettings("tcp", Credentials.NONE, Rig.PATIENCE, 1))) {
      for (int i = 0; i < 300; i++) {
        byte[] message = randomRequest(random);
        Probe probe =
            Rig.await(
                CompletableFuture.completedFuture(dialer.to(List.of(node.address())))
                    .thenComposeAsync(
                        to -> to.connect().thenApply(made -> new Probe(made.link())), thread));
        thread.await(() -> probe.send(message));
        Rig.eventually(
            "a reply or a close", () -> probe.closed.isDone() || !probe.messages.isEmpty());
        closed += probe.closed.isDone() ? 1 : 0;
        thread.await(probe.link::close);
      }
    }
    long expected = malformedBefore + closed;
    Rig.eventually("each is counted", () -> metric("links.malformed") == expected);
    assertTrue(closed > 50 && closed < 290, closed + " of 300 were malformed");
    assertFalse(node.failure().isDone());
    assertNull(client.get(bytes("not there")));
  }

  /** A data message with one frame: a sound request with up to two bytes changed. */
  private static byte[] randomRequest(SplittableRandom random) {
    Operation operation = Fuzzer.pick(Operation.values(), random);
    int body =
        Request.size(3, random.nextInt(2) * 5) + (operation.isWrite() ? Request.SEQUENCE_BYTES : 0);
    byte[] message = new byte[16 + body];
    ByteBuffer out =
        ByteBuffer.wrap(message).order(LITTLE_ENDIAN).putInt(1).putInt(body).putLong(7);
    int at = Request.putHeader(out, 16, operation, (byte) 0, 3, 0, 0);
    if (operation.isWrite()) {
      Request.putSequence(out, at, random.nextLong(), 1, 1);
    }
    for (int changes = random.nextInt(3); changes > 0; changes--) {
      message[16 + random.nextInt(20)] = (byte) random.nextInt();
    }
    return message;
  }
}
