package io.batonkv.server.cluster;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;

import io.batonkv.client.BatonClient;
import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.server.log.LocalDisk;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** {@link PeerWatchTest} has the other ways in which a directory may go back. */
@Timeout(180)
final class OlderCopyTest {
  private static final int STOCK = 10_000;

  @TempDir Path directory;

  @Test
  void aRestoredDirectoryIsReplacedAndNoKeyIsLost() throws Exception {
    try (LoopbackCluster cluster = new LoopbackCluster(directory)) {
      for (int n = 1; n <= 3; n++) {
        cluster.start(n, cluster.settings(n, 1, 2, 3));
      }
      ClusterMap founded = cluster.awaitHealthy(1, 2, 3).map();
      long old = NodeIdentity.read(new LocalDisk(cluster.dataDir(1))).node();
      cluster.halt(1, 2, 3);
      Path copy = directory.resolve("copy");
      copy(cluster.dataDir(1), copy);

      cluster.restart(1, 2, 3);
      assertNotNull(cluster.awaitHealthy(1, 2, 3).map().member(old));
      try (BatonClient client = cluster.connect(1, 2, 3)) {
        Clusters.stock(client, STOCK);
      }
      cluster.halt(1, 2, 3);
      cluster.wipe(1);
      copy(copy, cluster.dataDir(1));

      cluster.restart(1, 2, 3);
      ClusterMap repaired = cluster.awaitHealthy(1, 2, 3).map();
      assertEquals(founded.id(), repaired.id());
      assertNull(repaired.member(old));
      assertFalse(cluster.node(1).failure().isDone());
      try (BatonClient client = cluster.connect(1, 2, 3)) {
        Clusters.verifyStock(client, STOCK);
      }
    }
  }

  private static void copy(Path from, Path to) throws IOException {
    try (Stream<Path> tree = Files.walk(from)) {
      for (Path path : tree.toList()) {
        Files.copy(path, to.resolve(from.relativize(path)));
      }
    }
  }
}
