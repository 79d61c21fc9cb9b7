package io.batonkv.server.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.BatonClient;
import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.server.ops.AdminClient;
import io.batonkv.server.ops.ClusterStatus;
import io.batonkv.server.persist.DirectoryLock;
import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.serve.Settings;
import io.batonkv.transport.connect.Credentials;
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

  /** No call should reach its time-out, however slow the machine. */
  private static final Duration PATIENCE = Duration.ofMinutes(2);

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
        BatonClient client = connect();
        Counters counters = new Counters(connect(), 50)) {
      Clusters.stock(client, STOCK);
      for (int n = 1; n < 5; n++) {
        start(n, n - 1);
      }
      ClusterStatus five = awaitBalanced(admin, 5);
      assertEquals("rack4", five.map().member(Clusters.idAt(five, nodes.get(4).port())).zone());

      Clusters.verifyStock(client, STOCK);

      // The founder goes too, and with it the one address that the clients were given.
      for (int n : List.of(five.leader() == Clusters.idAt(five, nodes.get(1).port()) ? 1 : 2, 0)) {
        admin.remove(Clusters.idAt(five, nodes.get(n).port()), false);
        nodes.get(n).removed().get();
        nodes.remove(n).close();
      }
      awaitBalanced(admin, 3);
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
    Counters counters = new Counters(connect(), 50);
    try (AdminClient admin = admin();
        BatonClient client = connect();
        counters) {
      Clusters.stock(client, STOCK);
      Clusters.awaitHealthy(admin, 3);
      // Keys that expire while a member is down are not its own to delete when it returns.
      IntStream.range(0, 100)
          .forEach(i -> client.put(new byte[] {2, (byte) i}, KEY, Duration.ofSeconds(1)));
      nodes.remove(2).close();
      counters.awaitProgress();
      Rig.eventually("the last key expires", () -> client.get(new byte[] {2, 99}) == null);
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
    try (BatonClient client = connect()) {
      counters.verify(client);
      Clusters.verifyStock(client, STOCK);
    }
  }

  @Test
  void refusesStrangersAndWritesWithTooFewCopies() throws Exception {
    minInSync = 2;
    start(0);
    Clusters.awaitRefusal(
        "--min-in-sync", timeout -> connect(first(), timeout), client -> client.put(KEY, KEY));
    start(1, 0);
    try (BatonClient client = connect()) {
      client.put(KEY, KEY);
    }

    minInSync = ClusterMap.MAJORITY;
    start(2);
    start(3, 2);
    nodes.remove(3).close();
    Rig.eventually(
        "a refusal", () -> startIsRefused("this data directory belongs to cluster", 3, 0));

    try (Node lone = Node.start(settings(4).build());
        BatonClient client = connect(lone, PATIENCE)) {
      client.put(KEY, KEY);
    }
    assertRefused("has data of its own", () -> start(4, 0));

    Secret wrong = Secret.of("not the secret of this cluster".getBytes(UTF_8));
    assertRefused("secret", () -> Node.start(settings(5, 0).secret(wrong).build()));

    nodes.remove(1).close();
    Files.delete(directory.resolve("1").resolve(NodeIdentity.FILE));
    assertRefused(NodeIdentity.FILE + " is missing", () -> start(1));
  }

  /** A node that is slow to run may be marked down, which upsets the balance for a while. */
  private static ClusterStatus awaitBalanced(AdminClient admin, int voters) throws Exception {
    return Clusters.await(
        admin,
        status ->
            status.healthy()
                && status.map().members().size() == voters
                && status.map().members().stream().allMatch(each -> each.isAlive() && each.voter())
                && Clusters.unevenness(status) <= 0.15);
  }

  /** A member waits only so long for an answer from its seeds, and with none starts as it was. */
  private boolean startIsRefused(String why, int n, Integer... join) throws IOException {
    Node node;
    try {
      node = Node.start(settings(n, join).build());
    } catch (IOException e) {
      assertTrue(e.getMessage().contains(why), e.getMessage());
      return true;
    }
    node.close();
    return false;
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
        .lease(Clusters.LEASE)
        .workers(1 + n % 2)
        .maxData(64 << 20)
        .secret(Secret.of(SECRET))
        .dataDir(directory.resolve(Integer.toString(n)))
        .set(Settings.JOIN, seeds)
        .parse(Settings.ZONE, "rack" + n)
        .set(Settings.MIN_IN_SYNC, minInSync);
  }

  private AdminClient admin() {
    return new AdminClient(
        nodes.values().stream().map(Node::address).toList(),
        Credentials.of(Secret.of(SECRET)),
        PATIENCE);
  }

  private Node first() {
    return nodes.values().iterator().next();
  }

  private BatonClient connect() {
    return connect(first(), PATIENCE);
  }

  private static BatonClient connect(Node seed, Duration timeout) {
    return BatonClient.builder()
        .nodes("127.0.0.1:" + seed.port())
        .secret(SECRET)
        .timeout(timeout)
        .connect();
  }

  private static void assertRefused(String why, Executable action) {
    String message = assertThrows(IOException.class, action).getMessage();
    assertTrue(message.contains(why), message);
  }
}
