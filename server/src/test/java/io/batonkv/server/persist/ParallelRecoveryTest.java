package io.batonkv.server.persist;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import io.batonkv.client.BatonClient;
import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.simulation.CapturedLog;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.SplittableRandom;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The simulations run a start on one thread. Here several readers feed each table at once. */
final class ParallelRecoveryTest {
  private static final int KEYS = 200;

  @AutoClose final CapturedLog log = new CapturedLog();
  @TempDir Path directory;

  @Test
  void everyKeyEndsWithItsLastChangeThroughChangesOfTheWorkers() throws IOException {
    byte[][] expected = new byte[KEYS][];
    SplittableRandom random = new SplittableRandom(1);
    for (int workers : new int[] {3, 2, 3, 3}) {
      try (Node node = Node.start(settings(workers));
          BatonClient client =
              BatonClient.builder().nodes("127.0.0.1:" + node.port()).fabric("tcp").connect()) {
        for (int key = 0; key < KEYS; key++) {
          assertArrayEquals(expected[key], client.get(new byte[] {(byte) key}));
        }
        for (int i = 0; i < 3 * KEYS; i++) {
          int key = random.nextInt(KEYS);
          if (i % 5 == 0) {
            expected[key] = null;
            client.delete(new byte[] {(byte) key});
          } else {
            // Some are too large for a batch.
            expected[key] = new byte[random.nextInt(i % 49 == 0 ? 400_000 : 20_000)];
            random.nextBytes(expected[key]);
            client.put(new byte[] {(byte) key}, expected[key]);
          }
        }
      }
    }
  }

  private NodeSettings settings(int workers) {
    return NodeSettings.builder()
        .port(0)
        .fabrics(List.of("tcp"))
        .dataDir(directory)
        .workers(workers)
        .maxData(64 << 20)
        .lease(Duration.ofMillis(10))
        .build();
  }
}
