package io.batonkv.server.lean;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.util.concurrent.TimeUnit.MICROSECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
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
import io.batonkv.transport.connect.Secret;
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
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntFunction;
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
  private int connects;

  /** Credits lie behind requests, and replies wait for room on both workers, in the least pool. */
  @ParameterizedTest
  @ValueSource(strings = {"tcp", "shm"})
  void pipelinesOfEverySizeFinishAndGiveAllTheirRoomBack(String fabric) throws Exception {
    start(settings().set(Settings.BUFFER_POOL, BufferBudget.MIN_BYTES));
    int keys = 4 * SIZES.length + 2;
    IntFunction<ByteBuffer> valueOf =
        key -> key < 2 ? BYTES.duplicate() : BYTES.slice(key, SIZES[key % SIZES.length]);
    try (Crowd crowd = new Crowd(address(), fabric, keys)) {
      assertEquals(List.of(), crowd.connect(keys));
      crowd.call(1, i -> true, i -> i, valueOf);
      SplittableRandom random = new SplittableRandom(1);
      crowd.call(
          24,
          i -> random.nextBoolean(),
          i -> i % 160 == 0 ? i / 160 % 2 : random.nextInt(2, keys),
          valueOf);
      Rig.eventually("an empty pool", () -> gauge("pool.used.bytes") == 0);
    }
    assertTrue(gauge("pool.peak.bytes") > BufferBudget.MIN_BYTES / 2);
    assertEquals(keys, gauge("links.opened"));
  }

  @ParameterizedTest
  @EnumSource(names = {"PUT", "GET"})
  void aStalledClientLosesItsLinkOnceAnotherWaitsAndSmallRequestsGoOn(Operation stalled)
      throws Exception {
    Rig.eventually("a small request's end during a wait", () -> smallEndsDuringAStall(stalled));
  }

  /**
   * The node gives the stalled link two seconds, which a busy machine may use up before the small
   * request ends. One that had to wait for the pool would never end in time.
   */
  private boolean smallEndsDuringAStall(Operation stalled) throws Exception {
    start(settings().set(Settings.BUFFER_POOL, BufferBudget.MIN_BYTES));
    try (BatonClient large = connect("tcp");
        BatonClient small = connect("tcp");
        BareTcpClient bare = BareTcpClient.linkedTo(node.port())) {
      large.put(KEY, BYTES.array());
      Rig.eventually("an empty pool", () -> gauge("pool.used.bytes") == 0);
      bare.begin(stalled, ByteBuffer.wrap(KEY), stalled == Operation.PUT ? BYTES.capacity() : 0);
      Rig.eventually("its room", () -> gauge("pool.used.bytes") > BYTES.capacity());
      CompletableFuture<?> waiting = large.async().put(KEY, BYTES.array());
      Rig.eventually("a wait", () -> gauge("pool.links.waiting") == 1 || waiting.isDone());
      assertEquals(1, small.increment(new byte[] {'n'}, 1));
      boolean inTime = gauge("links.closed.stalled") == 0 && !waiting.isDone();
      Rig.await(waiting);
      Rig.eventually("the count", () -> gauge("links.closed.stalled") == 1);
      assertEquals(1, gauge("links.closed"));
      return inTime;
    } finally {
      node.close();
    }
  }

  @Test
  void aRaceCannotExceedTheLimitAndOperatorsAreStillLetIn() throws Exception {
    start(settings().set(Settings.MAX_LINKS, 5));
    try (Crowd crowd = new Crowd(address(), "tcp", 40);
        AdminClient admin = new AdminClient(List.of(node.address()), Secret.NONE, Rig.PATIENCE)) {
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
  void aHandshakeHoldsAPlaceUntilItEndsAndTheOldestClientIsToldWhy() throws Exception {
    start(settings().set(Settings.MAX_LINKS, 5));
    List<BareTcpClient> halfway = new ArrayList<>();
    for (int i = 0; i < 6; i++) {
      halfway.add(new BareTcpClient(node.port()));
      String answer = halfway.get(i).receive();
      assertEquals(i == 5, answer.startsWith("\13\0UNREACHABLE"), answer);
      assertEquals(i == 5, answer.contains("--max-links"), answer);
    }
    assertNamesTheLimit(
        assertThrows(UnavailableException.class, () -> connect("shm")).getMessage());
    for (BareTcpClient client : halfway) {
      client.close();
    }
    try (Crowd crowd = new Crowd(address(), "shm", 5)) {
      Rig.eventually("a free place", () -> crowd.connect(1).isEmpty());
    }
  }

  /**
   * The pauses straddle the close, so some calls meet it on their way. Each round has new clients,
   * since one that loses link after link waits longer and longer to dial.
   */
  @ParameterizedTest
  @ValueSource(strings = {"tcp", "shm"})
  void anIdleClientComesBackUnnoticed(String fabric) throws Exception {
    start(
        settings().lease(Duration.ofMillis(10)).set(Settings.IDLE_TIMEOUT, Duration.ofMillis(10)));
    long count = 0;
    for (int round = 0; round < 12; round++) {
      try (BatonClient writer = connectBeforeIdle(fabric);
          BatonClient reader = connectBeforeIdle(fabric)) {
        for (int half = 0; half < 2; half++) {
          for (int read = 0; count > 0 && read < 3; read++) {
            assertEquals(Long.toString(count), new String(reader.get(KEY), US_ASCII));
          }
          assertEquals(++count, writer.increment(KEY, 1));
          LockSupport.parkNanos(MICROSECONDS.toNanos(9500 + 300 * round));
          assertEquals(++count, writer.increment(KEY, 1));
        }
        Rig.eventually("no link", () -> gauge("links.open") == 0);
      }
    }
    assertTrue(gauge("links.closed.idle") > connects, "some came back");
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

  private String address() {
    return "127.0.0.1:" + node.port();
  }

  private BatonClient connect(String fabric) {
    return BatonClient.builder().nodes(address()).fabric(fabric).timeout(Rig.PATIENCE).connect();
  }

  /** On shm, a connect fails if the node finds the link idle before the client has mapped it. */
  private BatonClient connectBeforeIdle(String fabric) throws Exception {
    List<BatonClient> made = new ArrayList<>();
    Rig.eventually(
        "a link",
        () -> {
          connects++;
          try {
            return made.add(connect(fabric));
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
