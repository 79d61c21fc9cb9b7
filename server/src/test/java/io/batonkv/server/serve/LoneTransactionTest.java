package io.batonkv.server.serve;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.BatonClient;
import io.batonkv.client.Entry;
import io.batonkv.client.StoreFullException;
import io.batonkv.transport.link.Rig;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Transactions on a node with one worker and a disk, where all their phases share one sync. */
@Timeout(120)
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
final class LoneTransactionTest implements TransactionContract {
  private Path directory;
  private Node node;
  private BatonClient client;

  @BeforeAll
  void start(@TempDir Path directory) throws IOException {
    this.directory = directory;
    start(1);
  }

  @AfterAll
  void stop() throws IOException {
    client.close();
    node.close();
  }

  @Override
  public BatonClient client() {
    return client;
  }

  @Test
  void theLargestTransactionsAndTouchesOutliveARestartWithOtherWorkers() throws IOException {
    List<byte[]> keys = IntStream.range(0, 10_000).mapToObj(i -> bytes("large" + i)).toList();
    byte[] value = new byte[(16 << 20) / keys.size() + 1];
    client.transact(
        tx -> {
          keys.forEach(key -> tx.put(key, value));
          return null;
        });
    byte[] whole = new byte[16 << 20];
    client.transact(
        tx -> {
          tx.delete(keys.get(0));
          tx.put(keys.get(1), whole);
          return null;
        });
    long logged = metric("log.bytes");
    assertTrue(client.expire(keys.get(1), Duration.ofHours(1)));
    assertTrue(metric("log.bytes") - logged < 128);

    // A start with many workers takes long, and the first finds decisions for shards of the last.
    for (int workers : new int[] {16, 1}) {
      stop();
      start(workers);
      assertNull(client.get(keys.get(0)));
      Entry touched = client.getEntry(keys.get(1));
      assertEquals(whole.length, touched.value().length);
      assertTrue(touched.expiresAt().isPresent());
      client
          .multiGet(keys.subList(2, keys.size()))
          .forEach(found -> assertEquals(value.length, found.length));
    }
  }

  @Test
  void aTransactionThatDoesNotFitChangesNothingAndHoldsNothing() throws IOException {
    try (Node small =
            Node.start(NodeSettings.builder().port(0).workers(1).maxData(1 << 20).build());
        BatonClient own = BatonClient.connect("127.0.0.1:" + small.port())) {
      IntConsumer fill =
          count ->
              own.transact(
                  tx -> {
                    IntStream.range(0, count)
                        .forEach(i -> tx.put(bytes("k" + i), new byte[100_000]));
                    return null;
                  });
      assertThrows(StoreFullException.class, () -> fill.accept(11));
      assertFalse(own.scan(new byte[0]).iterator().hasNext());
      fill.accept(10);
      assertEquals(100_000, own.get(bytes("k9")).length);
    }
  }

  private void start(int workers) throws IOException {
    node =
        Node.start(
            NodeSettings.builder()
                .port(0)
                .workers(workers)
                .lease(Duration.ofMillis(100))
                .dataDir(directory)
                .build());
    client =
        BatonClient.builder().nodes("127.0.0.1:" + node.port()).timeout(Rig.PATIENCE).connect();
  }

  private long metric(String name) {
    return (Long) node.metrics().getGauges().get(name).getValue();
  }

  private static byte[] bytes(String text) {
    return text.getBytes(UTF_8);
  }
}
