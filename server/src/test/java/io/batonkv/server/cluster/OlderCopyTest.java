package io.batonkv.server.cluster;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;

import io.batonkv.client.BatonClient;
import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.server.log.LocalDisk;
import io.batonkv.server.serve.Node;
import io.batonkv.transport.link.Rig;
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
      long old = idIn(cluster.dataDir(1));
      cluster.halt(1, 2, 3);
      Path copy = directory.resolve("copy");
      copy(cluster.dataDir(1), copy);

      cluster.restart(1, 2, 3);
      assertNotNull(cluster.awaitHealthy(1, 2, 3).map().member(old));
      try (BatonClient client = cluster.connect(1, 2, 3)) {
        Clusters.stock(client, STOCK);
      }
      for (int n = 2; n <= 3; n++) {
        Path peer = cluster.dataDir(n);
        Rig.eventually("a later stamp is saved", () -> stampIn(peer, old) > stampIn(copy, old));
      }
      cluster.halt(1, 2, 3);
      cluster.wipe(1);
      copy(copy, cluster.dataDir(1));

      cluster.restart(1, 2, 3);
      awaitReplacement(cluster, old);
      ClusterMap repaired = cluster.awaitHealthy(1, 2, 3).map();
      assertEquals(founded.id(), repaired.id());
      assertNull(repaired.member(old));
      assertFalse(cluster.node(1).failure().isDone());
      try (BatonClient client = cluster.connect(1, 2, 3)) {
        Clusters.verifyStock(client, STOCK);
      }
    }
  }

  /**
   * A start waits only so long for the other nodes. If they object later, the node stops, and this
   * starts it again as {@code baton server} does.
   */
  private static void awaitReplacement(LoopbackCluster cluster, long old) throws Exception {
    Node first = cluster.node(1);
    if (idIn(cluster.dataDir(1)) == old) {
      assertInstanceOf(OlderCopyException.class, first.failure().get());
      cluster.halt(1);
      cluster.restart(1);
      awaitReplacement(cluster, old);
    }
  }

  private static long idIn(Path directory) throws IOException {
    return NodeIdentity.read(new LocalDisk(directory)).node();
  }

  private static long stampIn(Path directory, long node) throws IOException {
    return Stamps.read(new LocalDisk(directory)).getOrDefault(node, 0L);
  }

  private static void copy(Path from, Path to) throws IOException {
    try (Stream<Path> tree = Files.walk(from)) {
      for (Path path : tree.toList()) {
        Files.copy(path, to.resolve(from.relativize(path)));
      }
    }
  }
}
