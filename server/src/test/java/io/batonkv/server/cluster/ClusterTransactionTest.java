package io.batonkv.server.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;

import io.batonkv.client.BatonClient;
import io.batonkv.client.Entry;
import io.batonkv.client.KeyRange;
import io.batonkv.server.serve.TransactionContract;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.StreamSupport;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Transactions across three nodes. */
@Timeout(120)
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
final class ClusterTransactionTest implements TransactionContract {
  private LoopbackCluster cluster;
  private BatonClient client;

  @BeforeAll
  void start(@TempDir Path directory) throws Exception {
    cluster = new LoopbackCluster(directory);
    for (int n = 1; n <= 3; n++) {
      cluster.start(n, cluster.settings(n, 1, 2, 3).workers(n == 1 ? 2 : 1).maxData(64 << 20));
    }
    cluster.awaitHealthy(1, 2, 3);
    client = cluster.connect(1, 2, 3);
  }

  @AfterAll
  void stop() throws Exception {
    client.close();
    cluster.close();
  }

  @Override
  public BatonClient client() {
    return client;
  }

  @Test
  void aRangeStraightAfterATransactionSeesAllItsWrites() {
    KeyRange all = KeyRange.startingWith("moving/".getBytes(UTF_8));
    for (int i = 0; i < 40; i++) {
      // Each transaction deletes ten keys, overwrites ten and adds ten.
      int first = 100 + 10 * i;
      List<byte[]> keys =
          IntStream.range(first - 10, first + 20)
              .mapToObj(n -> ("moving/" + n).getBytes(UTF_8))
              .toList();
      byte[] value = {(byte) i};
      client.transact(
          tx -> {
            keys.subList(0, 10).forEach(tx::delete);
            keys.subList(10, 30).forEach(key -> tx.put(key, value));
            return null;
          });
      Iterable<Entry> read =
          switch (i % 3) {
            case 0 -> client.range(all);
            case 1 -> client.range(all.reversed());
            default -> client.scan("moving/".getBytes(UTF_8));
          };
      List<String> seen = new ArrayList<>();
      read.forEach(entry -> seen.add(new String(entry.key(), UTF_8) + "=" + entry.value()[0]));
      Collections.sort(seen);
      assertEquals(
          IntStream.range(first, first + 20).mapToObj(n -> "moving/" + n + "=" + value[0]).toList(),
          seen);
    }
  }

  @Test
  void aTransactionOverEveryShardTakesEffectWhole() {
    List<byte[]> keys =
        IntStream.range(0, 2000).mapToObj(i -> ("wide" + i).getBytes(UTF_8)).toList();
    client.transact(
        tx -> {
          assertEquals(Collections.nCopies(keys.size(), null), tx.multiGet(keys));
          keys.subList(0, 1000).forEach(key -> tx.put(key, key));
          return null;
        });
    assertEquals(
        1000,
        StreamSupport.stream(client.scan("wide".getBytes(UTF_8)).spliterator(), false).count());
  }
}
