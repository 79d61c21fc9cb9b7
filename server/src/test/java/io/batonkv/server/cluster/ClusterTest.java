package io.batonkv.server.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assertions.fail;

import io.batonkv.client.BatonClient;
import io.batonkv.client.OutcomeUnknownException;
import io.batonkv.client.UnavailableException;
import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.server.ops.AdminClient;
import io.batonkv.server.ops.ClusterStatus;
import io.batonkv.server.persist.DirectoryLock;
import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.serve.Settings;
import io.batonkv.transport.connect.Secret;
import io.batonkv.transport.link.Rig;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

/** Real nodes in this JVM, on loopback sockets and with their data in files. */
@Timeout(300)
final class ClusterTest {
  private static final byte[] SECRET = "the secret of this cluster".getBytes(UTF_8);
  private static final byte[] KEY = {1};
  private static final int STOCK = 3000;

  @TempDir Path directory;
  private final Map<Integer, Node> nodes = new TreeMap<>();
  private int minInSync = ClusterMap.MAJORITY;

  @AfterEach
  void stopAll() {
    nodes.values().parallelStream().forEach(node -> assertDoesNotThrow(node::close));
    nodes.values().forEach(node -> assertNull(node.failure().getNow(null)));
    nodes.clear();
  }

  @Test
  void growsToFiveAndShrinksToThreeUnderLoad() throws Exception {
    start(0);
    try (AdminClient admin = admin();
        BatonClient client = connect(60);
        Counters counters = new Counters(connect(60), 50)) {
      Clusters.stock(client, STOCK);
      for (int n = 1; n < 5; n++) {
        start(n, n - 1);
      }
      ClusterStatus five = Clusters.awaitHealthy(admin, 5);
      assertTrue(Clusters.unevenness(five) <= 0.15);
      assertTrue(five.map().members().stream().allMatch(Member::voter));

      Clusters.verifyStock(client, STOCK);

      // The founder goes too, and with it the one address that the clients were given.
      for (int n : List.of(five.leader() == Clusters.idAt(five, nodes.get(1).port()) ? 1 : 2, 0)) {
        admin.remove(Clusters.idAt(five, nodes.get(n).port()), false);
        nodes.get(n).removed().get();
        nodes.remove(n).close();
      }
      assertTrue(Clusters.unevenness(Clusters.awaitHealthy(admin, 3)) <= 0.15);
      counters.awaitProgress();
      counters.finish();
      Clusters.verifyStock(client, STOCK);
      assertRefused("was removed", () -> start(0));
    }
  }

  @Test
  void survivesAStopARestartOfAllAtNewAddressesAndTheLossOfMostVoters() throws Exception {
    start(0);
    start(1, 0);
    start(2, 0);
    Counters counters = new Counters(connect(60), 50);
    try (AdminClient admin = admin();
        BatonClient client = connect(60);
        counters) {
      Clusters.stock(client, STOCK);
      Clusters.awaitHealthy(admin, 3);
      // Keys that expire while a member is down are not its own to delete when it returns.
      IntStream.range(0, 100)
          .forEach(i -> client.put(new byte[] {2, (byte) i}, KEY, Duration.ofSeconds(1)));
      nodes.remove(2).close();
      counters.awaitProgress();
      Thread.sleep(1000);
      start(2);
      Clusters.awaitHealthy(admin, 3);
      counters.finish();
    }

    stopAll();
    start(0);
    IntStream.of(1, 2).parallel().forEach(n -> assertDoesNotThrow(() -> start(n, 0)));
    List<Long> lost;
    try (AdminClient admin = admin()) {
      ClusterStatus report = Clusters.awaitHealthy(admin, 3);
      lost = Stream.of(0, 2).map(n -> Clusters.idAt(report, nodes.get(n).port())).toList();
    }

    stopAll();
    try (DirectoryLock lock = DirectoryLock.acquire(directory.resolve("1"))) {
      NodeIdentity.recover(lock.disk());
    }
    start(1);
    try (AdminClient admin = admin()) {
      Clusters.await(admin, report -> report.map().members().stream().anyMatch(Member::isAlive));
      assertRefused("--force", () -> admin.remove(lost.get(0), false));
      for (long node : lost) {
        admin.remove(node, true);
      }
      Clusters.awaitHealthy(admin, 1);
    }
    try (BatonClient client = connect(60)) {
      counters.verify(client);
      Clusters.verifyStock(client, STOCK);
    }
  }

  @Test
  void refusesStrangersAndWritesWithTooFewCopies() throws Exception {
    minInSync = 2;
    start(0);
    Rig.eventually("a refusal that names --min-in-sync", () -> putFailsFor("--min-in-sync"));
    start(1, 0);
    try (BatonClient client = connect(60)) {
      client.put(KEY, KEY);
    }

    minInSync = ClusterMap.MAJORITY;
    start(2);
    start(3, 2);
    nodes.remove(3).close();
    assertRefused("this data directory belongs to cluster", () -> start(3, 0));

    try (Node lone = Node.start(settings(4).build());
        BatonClient client =
            BatonClient.builder().nodes("127.0.0.1:" + lone.port()).secret(SECRET).connect()) {
      client.put(KEY, KEY);
    }
    assertRefused("has data of its own", () -> start(4, 0));

    Secret wrong = Secret.of("not the secret of this cluster".getBytes(UTF_8));
    assertRefused("secret", () -> Node.start(settings(5, 0).secret(wrong).build()));

    nodes.remove(1).close();
    Files.delete(directory.resolve("1").resolve(NodeIdentity.FILE));
    assertRefused(NodeIdentity.FILE + " is missing", () -> start(1));
  }

  /**
   * The put must fail, which it does only at its deadline. So that is short, and may come before
   * the node has answered at all, or while a retry is on its way.
   */
  private boolean putFailsFor(String cause) {
    try (BatonClient client = connect(1)) {
      return fail("a put was given version " + client.put(KEY, KEY));
    } catch (UnavailableException e) {
      return e.getMessage().contains(cause);
    } catch (OutcomeUnknownException onItsWay) {
      return false;
    }
  }

  private void start(int n, Integer... join) throws IOException {
    Node node = Node.start(settings(n, join).build());
    synchronized (nodes) {
      nodes.put(n, node);
    }
  }

  private NodeSettings.Builder settings(int n, Integer... join) {
    List<InetSocketAddress> seeds;
    synchronized (nodes) {
      seeds = Stream.of(join).map(each -> nodes.get(each).address()).toList();
    }
    return NodeSettings.builder()
        .port(0)
        .fabrics(List.of("tcp"))
        .workers(1 + n % 2)
        .maxData(64 << 20)
        .secret(Secret.of(SECRET))
        .dataDir(directory.resolve(Integer.toString(n)))
        .set(Settings.JOIN, seeds)
        .set(Settings.MIN_IN_SYNC, minInSync);
  }

  private AdminClient admin() {
    return new AdminClient(
        nodes.values().stream().map(Node::address).toList(),
        Secret.of(SECRET),
        Duration.ofSeconds(20));
  }

  private BatonClient connect(int timeoutSeconds) {
    return BatonClient.builder()
        .nodes("127.0.0.1:" + nodes.values().iterator().next().port())
        .secret(SECRET)
        .timeout(Duration.ofSeconds(timeoutSeconds))
        .connect();
  }

  private static void assertRefused(String why, Executable action) {
    String message = assertThrows(IOException.class, action).getMessage();
    assertTrue(message.contains(why), message);
  }
}
