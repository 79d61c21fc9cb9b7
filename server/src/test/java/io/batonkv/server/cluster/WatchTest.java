package io.batonkv.server.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.BatonClient;
import io.batonkv.client.Change;
import io.batonkv.client.ChangesLostException;
import io.batonkv.client.UnavailableException;
import io.batonkv.client.Watch;
import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.serve.Settings;
import io.batonkv.transport.link.Rig;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

/** Watches through all that happens to nodes. */
final class WatchTest {
  private static final byte[] PREFIX = bytes("count/");
  private static final int KEYS = 500;

  @TempDir private Path directory;
  private final Map<String, Integer> counts = new HashMap<>();

  @Test
  void aCursorOutlastsSnapshotsAndARestartWithOtherWorkers() throws Exception {
    byte[] cursor;
    try (Node node = start(durable().workers(2));
        BatonClient client = connect(node);
        Watch watch = client.watch(PREFIX)) {
      countAll(client);
      expect(watch, KEYS / 2);
      cursor = watch.cursor();
      while ((Long) node.metrics().getGauges().get("snapshots.taken").getValue() < 2) {
        client.put(bytes("filler"), new byte[256 << 10]);
      }
      countAll(client);
    }
    for (int workers : List.of(3, 3)) {
      try (Node node = start(durable().workers(workers));
          BatonClient client = connect(node);
          Watch watch = client.watch(PREFIX, cursor)) {
        countAll(client);
        expect(watch, KEYS);
        cursor = watch.cursor();
      }
    }
  }

  /** The simulation has the nodes with disks. */
  @Test
  void aWatchFollowsShardsThatMoveAndFailOverInMemory() throws Exception {
    try (LoopbackCluster cluster = new LoopbackCluster(directory)) {
      cluster.start(1, cluster.settings(1).workers(2).dataDir(null));
      cluster.node(1);
      try (BatonClient client = cluster.connect(1, 2, 3);
          Watch live = client.watch(PREFIX)) {
        byte[] cursor = live.cursor();
        countAll(client);
        expect(live, KEYS);
        cluster.start(2, cluster.settings(2, 1).dataDir(null));
        cluster.start(3, cluster.settings(3, 1).dataDir(null));
        cluster.awaitHealthy(1, 2, 3);
        countAll(client);
        expect(live, KEYS);
        assertNull(live.poll(Duration.ZERO));
        cluster.halt(1);
        countAll(client);
        expect(live, KEYS);

        // The first round is now only on nodes that were sent it in a merge.
        counts.clear();
        try (Watch resumed = client.watch(PREFIX, cursor)) {
          expect(resumed, 3 * KEYS);
          assertArrayEquals(live.cursor(), resumed.cursor());
        }
      }
    }
  }

  @Test
  void aWatchThatFallsBehindIsToldAndCostsAQuietOneNothing() throws IOException {
    try (Node node = start(inMemory());
        BatonClient client = connect(node);
        Watch quiet = client.watch(PREFIX);
        Watch busy = client.watch(bytes("busy"))) {
      countAll(client);
      byte[] cursor = busy.cursor();
      IntStream.range(0, 20).forEach(i -> client.put(bytes("busy"), new byte[1 << 20]));
      assertLost("fell behind", () -> busy.poll(Rig.PATIENCE));
      assertLost("fell behind", () -> busy.poll(Rig.PATIENCE));
      assertLost("fell behind", () -> client.watch(bytes("busy"), cursor));
      expect(quiet, KEYS);
    }
  }

  @Test
  void anEvictionIsARemoval() throws IOException {
    try (Node node = start(inMemory().maxData(1 << 20).parse(Settings.WHEN_FULL, "evict"));
        BatonClient client = connect(node);
        Watch watch = client.watch(PREFIX)) {
      IntStream.range(0, 150).forEach(i -> client.put(bytes("count/" + i), new byte[10_000]));
      Change change = watch.poll(Rig.PATIENCE);
      while (change.value() != null) {
        change = watch.poll(Rig.PATIENCE);
      }
      assertNull(client.get(change.key()));
      assertTrue(change.version() > 0);
    }
  }

  @Test
  void aCursorOfAnotherStoreIsRefusedThoughThatHasTheSamePrefix() throws IOException {
    try (Node one = start(inMemory());
        Node other = start(inMemory());
        BatonClient first = connect(one);
        BatonClient second = connect(other);
        Watch watch = first.watch(PREFIX)) {
      assertLost("from another store", () -> second.watch(PREFIX, watch.cursor()));
      second.watch(PREFIX).close();
      assertLost("from another store", () -> second.watch(PREFIX, watch.cursor()));
    }
  }

  @Test
  void aWatchTellsOfAnOutageAndGoesOnAfterIt() throws Exception {
    try (LoopbackCluster cluster = new LoopbackCluster(directory)) {
      cluster.start(1, cluster.settings(1));
      cluster.node(1);
      try (BatonClient writer = cluster.connect(1);
          BatonClient hasty = connectWithin(cluster, Duration.ofMillis(500));
          Watch watch = retried(() -> hasty.watch(PREFIX))) {
        cluster.halt(1);
        assertThrows(UnavailableException.class, () -> watch.poll(Rig.PATIENCE));
        cluster.restart(1);
        countAll(writer);
        assertEquals("1", new String(retried(() -> watch.poll(Rig.PATIENCE)).value(), UTF_8));
      }
    }
  }

  private static BatonClient connectWithin(LoopbackCluster cluster, Duration timeout) {
    return retried(BatonClient.builder().nodes(cluster.address(1)).timeout(timeout)::connect);
  }

  /** A short time-out may pass on a slow machine. */
  private static <T> T retried(Supplier<T> call) {
    for (int tries = 1; ; tries++) {
      try {
        return call.get();
      } catch (UnavailableException e) {
        assertTrue(tries < 100, e::getMessage);
      }
    }
  }

  private NodeSettings.Builder durable() {
    return inMemory().dataDir(directory).set(Settings.SNAPSHOT_AFTER, 1L << 20);
  }

  private static NodeSettings.Builder inMemory() {
    return NodeSettings.builder()
        .port(0)
        .fabrics(List.of("tcp"))
        .lease(Clusters.LEASE)
        .workers(4)
        .maxData(16 << 20);
  }

  private static Node start(NodeSettings.Builder settings) throws IOException {
    return Node.start(settings.build());
  }

  private static BatonClient connect(Node node) {
    return BatonClient.builder().nodes("127.0.0.1:" + node.port()).timeout(Rig.PATIENCE).connect();
  }

  private static void countAll(BatonClient client) {
    IntStream.range(0, KEYS)
        .mapToObj(i -> client.async().increment(bytes("count/" + i), 1))
        .toList()
        .forEach(CompletableFuture::join);
  }

  /** Each of the next changes must be its counter's next value. */
  private void expect(Watch watch, int changes) {
    for (int i = 0; i < changes; i++) {
      Change change = watch.poll(Rig.PATIENCE);
      int count = counts.merge(new String(change.key(), UTF_8), 1, Integer::sum);
      assertEquals(Integer.toString(count), new String(change.value(), UTF_8));
    }
  }

  private static void assertLost(String words, Executable action) {
    String message = assertThrows(ChangesLostException.class, action).getMessage();
    assertTrue(message.contains(words), message);
  }

  private static byte[] bytes(String text) {
    return text.getBytes(UTF_8);
  }
}
