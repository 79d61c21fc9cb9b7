package io.batonkv.server.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.codahale.metrics.Gauge;
import io.batonkv.client.BatonClient;
import io.batonkv.client.StoreFullException;
import io.batonkv.protocol.map.Member;
import io.batonkv.server.log.LocalDisk;
import io.batonkv.server.ops.AdminClient;
import io.batonkv.server.ops.ClusterStatus;
import io.batonkv.server.serve.Settings;
import io.batonkv.transport.link.Rig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/**
 * What a node takes itself to be, when it starts with its usual command and whatever disk it has.
 */
@Timeout(180)
final class NodeIdentityTest {
  private static final int STOCK = 1000;
  private static final byte[] LOCK = "lock".getBytes(UTF_8);

  @TempDir Path directory;
  private LoopbackCluster cluster;

  @BeforeEach
  void create() {
    cluster = new LoopbackCluster(directory);
  }

  @AfterEach
  void stopAll() throws Exception {
    cluster.close();
  }

  @Test
  void oneListFoundsAClusterOnlyWhenAllAreThereAndBringsBackItsFounder() throws Exception {
    cluster.start(9, cluster.settings(9, 11, 10, 9));
    cluster.start(10, cluster.settings(10, 11, 10, 9));
    cluster.awaitReady(9, "503 joining its cluster: waiting for every node on the --join list");
    cluster.awaitReady(9, cluster.address(11));

    cluster.start(11, cluster.settings(11, 11, 10, 9));
    ClusterStatus founded = stock(9, 10, 11);
    assertEquals(cluster.address(9), founded.map().members().get(0).address());
    assertEquals(2, founded.minInSync());

    // With no other node to ask, the lowest address founds nothing.
    cluster.halt(9, 10, 11);
    cluster.wipe(9);
    cluster.restart(9);
    cluster.awaitReady(9, "503 joining its cluster: waiting for every node on the --join list");
    cluster.restart(10, 11);
    assertWhole(founded, 9, 10, 11);
  }

  @Test
  void aFirstNodeWithNoListAndNoDiskReturnsAsAMember() throws Exception {
    cluster.start(1, cluster.settings(1).dataDir(null));
    cluster.start(2, cluster.settings(2, 1));
    cluster.start(3, cluster.settings(3, 1));
    ClusterStatus founded = stock(1, 2, 3);

    cluster.halt(1);
    cluster.restart(1);
    try (BatonClient client = connectWhenListening(1)) {
      assertTrue(client.putIfAbsent(LOCK, LOCK).isEmpty());
    }
    assertWhole(founded, 1, 2, 3);
  }

  @Test
  void anEmptyFirstNodeThatTheMembersReachLateReturnsUnlessItHasTakenWrites() throws Exception {
    cluster.start(1, cluster.settings(1));
    cluster.start(2, cluster.settings(2, 1));
    cluster.start(3, cluster.settings(3, 1));
    ClusterStatus founded = stock(1, 2, 3);
    cluster.halt(1, 2, 3);
    cluster.wipe(1);
    cluster.restart(1);
    try (BatonClient client = connectWhenListening(1)) {
      client.put("stray".getBytes(UTF_8), LOCK);
    }

    cluster.restart(2, 3);
    assertTrue(
        cluster.node(1).failure().get().getMessage().contains("has taken writes of its own"));
    cluster.halt(1);
    cluster.restart(1);
    assertTrue(cluster.refusal(1).contains("has taken writes of its own"));
    cluster.start(4, cluster.settings(4).dataDir(cluster.dataDir(1)));
    try (BatonClient client = connectWhenListening(4)) {
      assertArrayEquals(LOCK, client.get("stray".getBytes(UTF_8)));
    }
    try (AdminClient admin = cluster.admin(4, 2)) {
      String why = assertThrows(IOException.class, admin::status).getMessage();
      assertTrue(why.contains(cluster.address(4)) && why.contains(cluster.address(2)), why);
    }

    cluster.halt(2, 3, 4);
    cluster.wipe(1);
    cluster.restart(1);
    cluster.node(1);
    try (BatonClient early = cluster.connect(1, 2, 3)) {
      cluster.restart(2, 3);
      assertWhole(founded, 1, 2, 3);
      assertArrayEquals(LOCK, early.get(LOCK));
    }
  }

  @Test
  void aCallFromAClusterThatHasSinceGoneDoesNotKeepANewOneFromBeingFounded() throws Exception {
    cluster.start(1, cluster.settings(1, 1, 2));
    cluster.awaitReady(1, "waiting for every node");
    cluster.call(1, new PeerIntent(77, 5, 6, PeerIntent.CONTROL, cluster.address(2)));
    cluster.awaitReady(1, cluster.address(2) + ", which has called this address");

    cluster.start(2, cluster.settings(2, 1, 2));
    cluster.awaitHealthy(1, 2);
  }

  @Test
  void aNewMemberIsReadyOnlyOnceItHasItsCopies() throws Exception {
    cluster.start(1, cluster.settings(1));
    // The long lease only lengthens the wait after which it would be ready without them.
    cluster.start(2, cluster.settings(2, 1).port(0).lease(Duration.ofSeconds(10)));
    Gauge<?> backedUp = cluster.node(2).metrics().getGauges().get("shards.backed.up");
    Gauge<?> lacking = cluster.node(2).metrics().getGauges().get("cluster.shards.under.replicated");
    assertEquals(0L, lacking.getValue());
    assertNotEquals(0L, backedUp.getValue());
  }

  @Test
  void aLoneNodeWithDataIsJoinedByTheOthersOnItsList() throws Exception {
    cluster.start(2, cluster.settings(2));
    try (BatonClient client = connectWhenListening(2)) {
      Clusters.stock(client, STOCK);
    }
    cluster.halt(2);
    cluster.start(1, cluster.settings(1, 1, 2));
    cluster.start(2, cluster.settings(2, 1, 2));
    cluster.awaitHealthy(1, 2);
    try (BatonClient client = cluster.connect(1)) {
      Clusters.verifyStock(client, STOCK);
    }
  }

  @Test
  void twoNodesNeedBothCopiesSayWhatIsWrongAndRefuseACopyOfEither() throws Exception {
    cluster.start(1, cluster.settings(1, 1, 2));
    cluster.start(2, cluster.settings(2, 1, 2));
    ClusterStatus founded = stock(1, 2);
    try (AdminClient admin = cluster.admin(1, 2)) {
      List<String> warnings =
          List.of(
              "one failure stops it: 256 shards have no copy to spare, and it has only one voter; add a third node");
      Rig.eventually("just " + warnings, () -> admin.inspect().warnings().equals(warnings));

      cluster.halt(2);
      cluster.awaitReady(1, "503 256 shards refuse writes");
      Clusters.awaitRefusal(
          "--min-in-sync",
          timeout -> BatonClient.builder().nodes(cluster.address(1)).timeout(timeout).connect(),
          client -> client.delete(LOCK));

      copy(cluster.dataDir(2), cluster.dataDir(3));
      cluster.restart(2);
      assertWhole(founded, 1, 2);
      cluster.start(3, cluster.settings(3));
      String why = cluster.refusal(3);
      assertTrue(
          why.contains("is a copy") && why.contains("running at " + cluster.address(2)), why);
      cluster.awaitReady(2, "200 ready");

      // One that claims the voter's id, and is then gone, does not cut the other node off from it.
      long voter = founded.map().members().get(0).id();
      cluster.call(
          2,
          new PeerIntent(
              founded.map().id(), voter, Member.NONE, PeerIntent.CONTROL, cluster.address(3)));
      Thread.sleep(2 * founded.map().members().get(0).leaseNs() / 1_000_000);
      assertWhole(founded, 1, 2);

      // The one voter is gone, so no map will ever say that it is down.
      cluster.halt(1);
      ClusterStatus leaderless = admin.inspect();
      assertFalse(leaderless.healthy());
      assertEquals(
          List.of("down", "up"),
          leaderless.map().members().stream().map(leaderless::stateOf).toList());
    }
  }

  @Test
  void aDamagedMemberRepairsItselfButOnlyFromOthersThatAreUp() throws Exception {
    cluster.start(1, cluster.settings(1));
    cluster.start(2, cluster.settings(2, 1));
    cluster.start(3, cluster.settings(3, 1));
    ClusterStatus founded = stock(1, 2, 3);

    cluster.halt(1, 2, 3);
    Path log = flipABit(1, "journal-0.*\\.log");
    cluster.restart(1);
    cluster.awaitReady(1, "503 repairing its data");
    assertTrue(Files.exists(log));
    cluster.restart(2, 3);
    assertWhole(founded, 1, 2, 3);
    Rig.eventually("the old files go", () -> !Files.exists(cluster.dataDir(1).resolve("damaged")));

    cluster.halt(1);
    flipABit(1, NodeIdentity.FILE);
    cluster.restart(1);
    long id = cluster.awaitHealthy(1, 2, 3).map().members().get(2).id();

    cluster.halt(1);
    new LocalDisk(cluster.dataDir(1)).delete(MemberFiles.RAFT);
    cluster.restart(1);
    assertWhole(founded, 1, 2, 3);
    assertNull(cluster.awaitHealthy(1, 2, 3).map().member(id), "it kept its id and its vote");
  }

  @Test
  void aDamagedNodeThatHasTheOnlyCopyOfAnythingPointsToSalvageAndKeepsItsFiles() throws Exception {
    cluster.start(1, cluster.settings(1, 1, 2).set(Settings.REPLICAS, 1));
    cluster.start(2, cluster.settings(2, 1, 2));
    stock(1, 2);
    cluster.start(3, cluster.settings(3));
    try (BatonClient client = connectWhenListening(3)) {
      Clusters.stock(client, STOCK);
    }

    Map<Integer, String> causes =
        Map.of(3, "no other node has the data", 2, "128 of its shards", 1, "only voter");
    for (int n = 3; n >= 1; n--) {
      cluster.halt(n);
      Path log = flipABit(n, "journal-0.*\\.log");
      cluster.restart(n);
      String why = cluster.refusal(n);
      assertTrue(why.startsWith(log + " is damaged") && why.contains(causes.get(n)), why);
      assertTrue(why.contains("baton salvage --data-dir " + cluster.dataDir(n)), why);
      assertTrue(Files.exists(log));
      if (n == 2) {
        cluster.awaitReady(1, "503 128 shards are not served");
      }
    }
  }

  /** In the middle of the largest file of such a name. */
  private Path flipABit(int n, String name) throws IOException {
    try (Stream<Path> files = Files.walk(cluster.dataDir(n))) {
      Path file =
          files
              .filter(each -> each.getFileName().toString().matches(name))
              .max(Comparator.comparingLong(each -> each.toFile().length()))
              .orElseThrow();
      byte[] bytes = Files.readAllBytes(file);
      bytes[bytes.length / 2] ^= 1;
      return Files.write(file, bytes);
    }
  }

  @Test
  void theStatusSaysThatAStoreIsFull() throws Exception {
    cluster.start(1, cluster.settings(1).maxData(1 << 20));
    try (BatonClient client = connectWhenListening(1);
        AdminClient admin = cluster.admin(1)) {
      assertThrows(
          StoreFullException.class,
          () ->
              IntStream.range(0, 100)
                  .forEach(i -> client.put(new byte[] {(byte) i}, new byte[20_000])));
      String warning = admin.inspect().warnings().get(1);
      assertTrue(warning.contains("refuses writes") && warning.contains("--max-data"), warning);
    }
  }

  private ClusterStatus stock(int... members) throws Exception {
    ClusterStatus healthy = cluster.awaitHealthy(members);
    try (BatonClient client = cluster.connect(members)) {
      Clusters.stock(client, STOCK);
      assertTrue(client.putIfAbsent(LOCK, LOCK).isPresent());
    }
    return healthy;
  }

  private void assertWhole(ClusterStatus before, int... members) throws Exception {
    assertEquals(before.map().id(), cluster.awaitHealthy(members).map().id());
    try (BatonClient client = cluster.connect(members)) {
      Clusters.verifyStock(client, STOCK);
      assertTrue(client.putIfAbsent(LOCK, LOCK).isEmpty());
    }
  }

  /** Of that node alone, and as early in its start as can be. */
  private BatonClient connectWhenListening(int n) throws Exception {
    Rig.eventually("it has its port", () -> cluster.ready(n).matches("200.*|503 (?!starting).*"));
    return cluster.connect(n);
  }

  private static void copy(Path from, Path to) throws IOException {
    try (Stream<Path> files = Files.walk(from)) {
      for (Path file : files.toList()) {
        Files.copy(file, to.resolve(from.relativize(file)));
      }
    }
  }
}
