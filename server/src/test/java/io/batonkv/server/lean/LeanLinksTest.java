package io.batonkv.server.lean;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.BatonClient;
import io.batonkv.client.UnavailableException;
import io.batonkv.protocol.wire.Limits;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.server.ops.AdminClient;
import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.serve.Settings;
import io.batonkv.transport.connect.Credentials;
import io.batonkv.transport.link.Rig;
import io.batonkv.transport.rpc.BufferBudget;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntFunction;
import java.util.function.LongSupplier;
import java.util.function.UnaryOperator;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** The buffer pool, the limit on links and the idle time-out, on a real node in this process. */
@Timeout(120)
class LeanLinksTest {
  private static final byte[] KEY = {'k'};
  private static final ByteBuffer BYTES =
      ByteBuffer.wrap(Rig.randomBytes(Limits.MAX_VALUE_BYTES, 1));
  private static final int[] SIZES = {
    0, 100, 3000, 16_300, 16_400, 60_000, 140_000, 300_000, 1 << 20
  };

  @AutoClose private Node node;

  /** Credits lie behind requests, and replies wait for space on both workers, in the least pool. */
  @ParameterizedTest
  @ValueSource(strings = {"tcp", "shm"})
  void pipelinesOfEverySizeFinishAndGiveAllTheirSpaceBack(String fabric) throws Exception {
    int keys = 4 * SIZES.length + 2;
    IntFunction<ByteBuffer> valueOf =
        key -> key < 2 ? BYTES.duplicate() : BYTES.slice(key, SIZES[key % SIZES.length]);
    try (PatientNode patient = new PatientNode();
        Crowd crowd = new Crowd(address(patient.port()), fabric, keys)) {
      assertEquals(List.of(), crowd.connect(keys));
      crowd.call(1, i -> true, i -> i, valueOf);
      SplittableRandom random = new SplittableRandom(1);
      crowd.call(
          24,
          i -> random.nextBoolean(),
          i -> i % 160 == 0 ? i / 160 % 2 : random.nextInt(2, keys),
          valueOf);
      Rig.eventually("an empty pool", () -> patient.pool.usedBytes() == 0);
      assertTrue(patient.pool.peakBytes() > BufferBudget.MIN_BYTES / 2);
      assertEquals(keys, patient.linksOpened());
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"PUT", "GET"})
  void smallRequestsGoOnWhileALargeOneWaitsForAStalledClient(Operation stalled) throws Exception {
    try (PatientNode patient = new PatientNode();
        BatonClient large = connect(patient.port(), "tcp");
        BatonClient small = connect(patient.port(), "tcp")) {
      CompletableFuture<?> waiting;
      try (BareTcpClient bare = BareTcpClient.linkedTo(patient.port())) {
        waiting = putBehindAStall(large, bare, stalled, patient.pool::usedBytes);
        Rig.eventually("a wait", () -> patient.pool.linksWaiting() == 1);
        assertEquals(1, small.increment(new byte[] {'n'}, 1));
        assertFalse(waiting.isDone());
      }
      Rig.await(waiting);
    }
  }

  @ParameterizedTest
  @EnumSource(names = {"PUT", "GET"})
  void aStalledClientLosesItsLinkOnceAnotherWaits(Operation stalled) throws Exception {
    start(settings().set(Settings.BUFFER_POOL, BufferBudget.MIN_BYTES));
    try (BatonClient large = connect(node.port(), "tcp");
        BareTcpClient bare = BareTcpClient.linkedTo(node.port())) {
      Rig.await(putBehindAStall(large, bare, stalled, () -> gauge("pool.used.bytes")));
      Rig.eventually("the count", () -> gauge("links.closed.stalled") == 1);
      assertEquals(1, gauge("links.closed"));
    }
  }

  /** The bare client takes space for the largest value and stalls. The PUT needs that space. */
  private static CompletableFuture<?> putBehindAStall(
      BatonClient client, BareTcpClient bare, Operation stalled, LongSupplier usedBytes)
      throws Exception {
    client.put(KEY, BYTES.array());
    Rig.eventually("an empty pool", () -> usedBytes.getAsLong() == 0);
    bare.begin(stalled, ByteBuffer.wrap(KEY), stalled == Operation.PUT ? BYTES.capacity() : 0);
    Rig.eventually("its space", () -> usedBytes.getAsLong() > BYTES.capacity());
    return client.async().put(KEY, BYTES.array());
  }

  @Test
  void aRaceCannotExceedTheLimitAndOperatorsAreStillLetIn() throws Exception {
    start(settings().set(Settings.MAX_LINKS, 5));
    try (Crowd crowd = new Crowd(address(node.port()), "tcp", 40);
        AdminClient admin =
            new AdminClient(List.of(node.address()), Credentials.NONE, Rig.PATIENCE)) {
      List<String> refusals = crowd.connect(40);
      assertEquals(35, refusals.size());
      refusals.forEach(LeanLinksTest::assertNamesTheLimit);
      assertEquals(35, gauge("links.refused"));
      assertEquals(1, admin.status().map().members().size());
      crowd.disconnect();
      Rig.eventually("their ends", () -> gauge("links.closed") == 5);
      assertEquals(List.of(), crowd.connect(5));
    }
  }

  @Test
  void aHandshakeHoldsAPlaceUntilItEndsAndARefusedClientIsToldWhy() throws Exception {
    start(settings().set(Settings.MAX_LINKS, 5));
    List<BareTcpClient> halfway = new ArrayList<>();
    for (int i = 0; i < 6; i++) {
      halfway.add(new BareTcpClient(node.port()));
      String answer = halfway.get(i).receive();
      assertEquals(i == 5, answer.startsWith("\13\0UNREACHABLE"), answer);
      assertEquals(i == 5, answer.contains("--max-links"), answer);
    }
    assertNamesTheLimit(
        assertThrows(UnavailableException.class, () -> connect(node.port(), "shm")).getMessage());
    for (BareTcpClient client : halfway) {
      client.close();
    }
    try (Crowd crowd = new Crowd(address(node.port()), "shm", 5)) {
      Rig.eventually("a free place", () -> crowd.connect(1).isEmpty());
    }
  }

  /** IdleWatchTest has the calls that meet the close on their way. */
  @ParameterizedTest
  @ValueSource(strings = {"tcp", "shm"})
  void anIdleClientComesBackUnnoticed(String fabric) throws Exception {
    start(
        settings()
            .lease(Duration.ofMillis(100))
            .set(Settings.IDLE_TIMEOUT, Duration.ofMillis(100)));
    try (BatonClient writer = connectBeforeIdle(fabric);
        BatonClient reader = connectBeforeIdle(fabric)) {
      for (long count = 1; count <= 3; count++) {
        assertEquals(count, writer.increment(KEY, 1));
        for (int read = 0; read < 3; read++) {
          assertEquals(Long.toString(count), new String(reader.get(KEY), US_ASCII));
        }
        Rig.eventually("no link", () -> gauge("links.open") == 0);
      }
    }
    assertTrue(gauge("links.closed.idle") >= 6, "both links were closed in each round");
  }

  @Test
  void settingsThatCannotWorkAreRefusedByName() {
    Map.<String, UnaryOperator<NodeSettings.Builder>>of(
            "--buffer-pool: 1MiB is out of range: use 48MiB",
            node -> node.set(Settings.BUFFER_POOL, 1L << 20),
            "more than half of the heap",
            node -> node.set(Settings.BUFFER_POOL, Runtime.getRuntime().maxMemory()),
            "--max-links: 0 is out of range",
            node -> node.set(Settings.MAX_LINKS, 0),
            "at least --lease, 500 ms",
            node -> node.set(Settings.IDLE_TIMEOUT, Duration.ofMillis(499)))
        .forEach(
            (cause, change) -> {
              String message =
                  assertThrows(
                          IllegalArgumentException.class, () -> change.apply(settings()).build())
                      .getMessage();
              assertTrue(message.contains(cause), message);
            });
  }

  private static void assertNamesTheLimit(String message) {
    assertTrue(
        message.contains("limit of 5 client links") && message.contains("--max-links"), message);
  }

  private static NodeSettings.Builder settings() {
    return NodeSettings.builder()
        .port(0)
        .workers(2)
        .fabrics(List.of("shm", "tcp"))
        .maxData(256 << 20)
        .regionSize(1 << 20);
  }

  private void start(NodeSettings.Builder settings) throws IOException {
    node = Node.start(settings.build());
  }

  private static String address(int port) {
    return "127.0.0.1:" + port;
  }

  private static BatonClient connect(int port, String fabric) {
    return BatonClient.builder()
        .nodes(address(port))
        .fabric(fabric)
        .timeout(Rig.PATIENCE)
        .connect();
  }

  /** On shm, a connect fails if the node finds the link idle before the client has mapped it. */
  private BatonClient connectBeforeIdle(String fabric) throws Exception {
    List<BatonClient> made = new ArrayList<>();
    Rig.eventually(
        "a link",
        () -> {
          try {
            return made.add(connect(node.port(), fabric));
          } catch (UnavailableException tooLate) {
            return false;
          }
        });
    return made.get(0);
  }

  private long gauge(String name) {
    return (Long) node.metrics().getGauges().get(name).getValue();
  }
}
