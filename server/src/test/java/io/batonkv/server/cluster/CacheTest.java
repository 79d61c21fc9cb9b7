package io.batonkv.server.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.BatonClient;
import io.batonkv.client.Change;
import io.batonkv.client.StoreFullException;
import io.batonkv.client.Watch;
import io.batonkv.server.ops.AdminClient;
import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.serve.Settings;
import io.batonkv.transport.link.Rig;
import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** {@code --when-full evict} on running nodes. A store of 1 MiB holds 1,000 of these values. */
@Timeout(120)
final class CacheTest {
  private static final int MAX_DATA = 1 << 20;
  private static final byte[] VALUE = new byte[960];

  @TempDir Path directory;

  @Test
  void readsThatTheNodeNeverSeesKeepTheirKeys() throws Exception {
    try (Node node = Node.start(lone());
        BatonClient client = connect(node)) {
      put(client, "hot", 200);
      for (int i = 0; i < 10; i++) {
        keys("hot", 0, 200).forEach(client::get);
      }
      client.multiGet(keys("hot", 0, 200));
      Rig.eventually("they are reported", () -> count(node, "gets.one.sided.hits") > 1500);
      put(client, "cold", 5000);

      assertEquals(200, held(client, "hot", 200));
      assertTrue(held(client, "cold", 1000) < 200);
    }
  }

  @Test
  void aFullCacheMakesRoomForATransactionAndAnIndexAndTellsWatchers() throws Exception {
    try (Node node = Node.start(lone());
        BatonClient client = connect(node)) {
      client.put(bytes("watched"), VALUE);
      try (Watch watch = client.watch(bytes("watched"))) {
        for (int i = 0; client.scan(bytes("watched")).iterator().hasNext(); i++) {
          put(client, i + "k".repeat(200), 1000);
        }
        Change eviction = watch.poll(Rig.PATIENCE);
        assertNotNull(eviction);
        assertNull(eviction.value());
      }
      assertTrue(client.range(null, null).iterator().hasNext());

      transact(client, 500);
      assertTrue(held(client, "tx", 500) >= 475, "a cache may evict any key at any time");

      long evicted = count(node, "entries.evicted");
      assertThrows(StoreFullException.class, () -> transact(client, 1100));
      assertTrue(count(node, "entries.evicted") <= evicted + 50);
    }
  }

  @Test
  void allPrimariesEvictForTheSmallestNodeAndOnlyOnceAllMembersAgree() throws Exception {
    try (LoopbackCluster cluster = new LoopbackCluster(directory)) {
      cluster.start(1, evicting(cluster.settings(1, 1, 2, 3)).workers(2));
      cluster.start(2, evicting(cluster.settings(2, 1, 2, 3)).maxData(MAX_DATA));
      cluster.start(3, cluster.settings(3, 1, 2, 3));
      cluster.awaitHealthy(1, 2, 3);
      try (BatonClient client = cluster.connect(1, 2);
          AdminClient admin = cluster.admin(1)) {
        assertThrows(StoreFullException.class, () -> put(client, "kept", 1_000_000));
        assertEquals(100, held(client, "kept", 100));
        assertEquals(0, count(cluster.node(1), "entries.evicted"));
        assertEquals(0, count(cluster.node(2), "entries.evicted"));
        assertTrue(admin.inspect().warnings().toString().contains("no key is evicted"));

        cluster.node(3).close();
        cluster.start(3, evicting(cluster.settings(3, 1, 2, 3)));
        cluster.node(3);
        Clusters.await(admin, status -> status.healthy() && Clusters.unevenness(status) < 0.1);
        put(client, "key", 4000);
        transact(client, 300);

        List<Node> nodes = List.of(cluster.node(1), cluster.node(2), cluster.node(3));
        Rig.eventually(
            "all hold the same, within the smallest's limit",
            () ->
                nodes.stream().map(node -> count(node, "data.used.bytes")).distinct().count() == 1
                    && count(nodes.get(1), "data.used.bytes") <= MAX_DATA);
        assertTrue(count(nodes.get(1), "data.used.bytes") > MAX_DATA / 2);
        for (Node node : nodes) {
          assertTrue(count(node, "entries.evicted") > 800);
        }
      }
    }
  }

  private NodeSettings lone() {
    return evicting(NodeSettings.builder())
        .port(0)
        .workers(2)
        .maxData(MAX_DATA)
        .dataDir(directory)
        .parse(Settings.FSYNC, "never")
        .build();
  }

  private static NodeSettings.Builder evicting(NodeSettings.Builder settings) {
    return settings.parse(Settings.WHEN_FULL, "evict");
  }

  private static BatonClient connect(Node node) {
    return BatonClient.builder()
        .nodes("127.0.0.1:" + node.port())
        .fabric("shm")
        .timeout(Rig.PATIENCE)
        .connect();
  }

  private static void put(BatonClient client, String prefix, int count) {
    for (int from = 0; from < count; from += 100) {
      client.multiPut(keys(prefix, from, from + 100), Collections.nCopies(100, VALUE));
    }
  }

  private static void transact(BatonClient client, int puts) {
    client.transact(
        tx -> {
          keys("tx", 0, puts).forEach(key -> tx.put(key, VALUE));
          return true;
        });
  }

  private static long held(BatonClient client, String prefix, int count) {
    return client.multiGet(keys(prefix, 0, count)).stream().filter(Objects::nonNull).count();
  }

  private static long count(Node node, String metric) {
    return (Long) node.metrics().getGauges().get(metric).getValue();
  }

  private static List<byte[]> keys(String prefix, int from, int to) {
    return IntStream.range(from, to).mapToObj(i -> bytes(prefix + i)).toList();
  }

  private static byte[] bytes(String text) {
    return text.getBytes(UTF_8);
  }
}
