package io.batonkv.server.cluster;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertLinesMatch;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.BatonClient;
import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.Member;
import io.batonkv.protocol.map.NodeAddresses;
import io.batonkv.server.cli.Baton;
import io.batonkv.server.cli.ChildProcess;
import io.batonkv.server.log.LocalDisk;
import io.batonkv.server.ops.AdminClient;
import io.batonkv.server.ops.ClusterStatus;
import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.serve.Settings;
import io.batonkv.transport.connect.Credentials;
import io.batonkv.transport.connect.Secret;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/**
 * {@code baton cluster} in child processes, against one cluster in this JVM whose nodes listen on
 * every address. The last test takes the cluster apart.
 */
@Timeout(300)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
final class ClusterCommandTest {
  private static final byte[] SECRET = "the secret of this cluster".getBytes(UTF_8);
  private static final int STOCK = 300;

  @TempDir static Path directory;
  private static final Map<Integer, Node> nodes = new TreeMap<>();

  @BeforeAll
  @Timeout(300)
  static void startThree() throws Exception {
    Files.write(directory.resolve("secret"), SECRET);
    start(0, null, null);
    start(1, "127.0.0.2:" + nodes.get(0).port(), null);
    start(2, addressOf(0), "127.0.0.3");
    try (BatonClient client = connect()) {
      Clusters.stock(client, STOCK);
    }
    awaitHealthy(3);
  }

  @AfterAll
  static void stopAll() throws IOException {
    for (Node node : nodes.values()) {
      node.closeWithoutHandover();
    }
    nodes.clear();
  }

  @Test
  void aNodeOnEveryAddressIsKnownByTheOneThatJoiningUsedUnlessItAdvertises() throws Exception {
    assertEquals(
        List.of(
            "127.0.0.2:" + nodes.get(0).port(), addressOf(1), "127.0.0.3:" + nodes.get(2).port()),
        awaitHealthy(3).map().members().stream().map(Member::address).toList());
  }

  @Test
  void statusPrintsARowForEachMember() throws Exception {
    ClusterMap map = awaitHealthy(3).map();
    List<String> expected = new ArrayList<>();
    expected.add("cluster " + Member.nameOf(map.id()) + " is healthy");
    expected.add("");
    expected.add("node +address +state +role +primaries +copies");
    for (Member member : map.members()) {
      expected.add(
          Member.nameOf(member.id()) + " +" + member.address() + " +up +(leader|voter) +\\d+ +256");
    }
    List<String> lines = healthyStatus("is healthy").lines().toList();
    assertLinesMatch(expected, lines);
    assertEquals(1, lines.stream().filter(line -> line.contains("leader")).count());
  }

  @Test
  void statusAsJsonHasEveryReleasedField() throws Exception {
    ClusterMap map = awaitHealthy(3).map();
    String json =
        healthyStatus("\"healthy\": true", "--json").replaceAll("\\s", "").replace('"', '\'');
    List<String> members =
        map.members().stream()
            .map(
                member ->
                    "\\{'id':'%s','address':'%s','zone':null,'state':'up','voter':true,'leader':(true|false),'primaries':\\d+,'copies':256}"
                        .formatted(Member.nameOf(member.id()), member.address()))
            .toList();
    String expected =
        "\\{'healthy':true,'problem':null,'warnings':\\[],'cluster':'%s','mapVersion':\\d+,'shards':256,'replicas':3,'minInSync':2,'nodes':\\[%s]}"
            .formatted(Member.nameOf(map.id()), String.join(",", members));
    assertTrue(json.matches(expected), json);
  }

  @Test
  void removeNamesTheMembersWhenGivenAStranger() throws Exception {
    cluster("remove", "123456789abc").assertFails(2, addressOf(1));
  }

  @Test
  void theNumberOfCopiesGoesDownAndUpWithEveryKeyKept() throws Exception {
    try (AdminClient admin = admin()) {
      admin.setReplicas(1, shards -> {});
      assertEquals(1, awaitHealthy(3).minInSync());
      String why =
          assertThrows(IOException.class, () -> admin.setReplicas(8, shards -> {})).getMessage();
      assertEquals("cannot set --replicas to 8: a shard has from 1 to 7 copies", why);
    }
    assertEquals(
        "--replicas is 3: each shard is on 3 of the nodes, and a write needs 2\n",
        cluster("replicas", "3").assertExits(0).out());
    try (BatonClient client = connect()) {
      Clusters.verifyStock(client, STOCK);
    }
  }

  @Test
  void recoverRefusesARunningNode() throws Exception {
    cluster("recover", "--data-dir", "0").assertFails(3, "in use");
  }

  @Test
  @Order(Integer.MAX_VALUE)
  void removesANodeAndRecoversOnlyFromTheLatestMap() throws Exception {
    // The leader goes, and so must pass its vote on.
    ClusterStatus three = awaitHealthy(3);
    Member leader = three.map().member(three.leader());
    int gone = numberOf(leader);
    assertEquals(
        "removed node " + leader + "\n", cluster("remove", leader.address()).assertExits(0).out());
    nodes.get(gone).removed().get();
    nodes.remove(gone).close();

    Member outvoted =
        awaitHealthy(2).map().members().stream()
            .filter(each -> !each.voter())
            .findAny()
            .orElseThrow();
    int stale = numberOf(outvoted);
    nodes.remove(stale).closeWithoutHandover();
    int latest = nodes.keySet().iterator().next();
    try (AdminClient admin = admin()) {
      Clusters.await(admin, report -> !report.map().member(outvoted.id()).isAlive());
    }
    String json = cluster("status", "--json").assertExits(0).out();
    assertTrue(json.contains("\"healthy\": false") && json.contains("\"state\": \"down\""), json);
    stopAll();

    // Again, before a start and after one, as an operator may who is not sure of the first time.
    NodeIdentity.recover(diskOf(stale));
    NodeIdentity.recover(diskOf(stale));
    start(stale, null, null);
    stopAll();
    NodeIdentity.recover(diskOf(stale));
    start(stale, null, null);
    ClusterMap before = NodeIdentity.read(diskOf(latest)).map();
    String why =
        assertThrows(IOException.class, () -> start(latest, addressOf(stale), null)).getMessage();
    assertTrue(why.contains("map was older"), why);
    assertEquals(before.generation(), NodeIdentity.read(diskOf(latest)).map().generation());
    stopAll();

    String said = cluster("recover", "--data-dir", Integer.toString(latest)).assertExits(0).out();
    assertTrue(said.contains("the one voter of cluster " + Member.nameOf(before.id())), said);
    start(latest, null, null);
    cluster("remove", Member.nameOf(outvoted.id()), "--force").assertExits(0);
    awaitHealthy(1);
    try (BatonClient client = connect()) {
      Clusters.verifyStock(client, STOCK);
    }
  }

  /** On a busy machine, a node may be late with a heartbeat just as the command asks. */
  private static String healthyStatus(String sign, String... flags) throws Exception {
    String[] args = Stream.concat(Stream.of("status"), Stream.of(flags)).toArray(String[]::new);
    String out = "";
    for (int tries = 0; tries < 5 && !out.contains(sign); tries++) {
      awaitHealthy(3);
      out = cluster(args).assertExits(0).out();
    }
    return out;
  }

  private static ChildProcess cluster(String... args) throws IOException {
    return new ChildProcess(
        Baton.class,
        directory,
        Map.of("BATON_NODES", addresses(), "BATON_SECRET_FILE", "secret", "BATON_TIMEOUT", "20s"),
        Stream.concat(Stream.of("cluster"), Stream.of(args)).toArray(String[]::new));
  }

  private static void start(int n, String join, String advertise) throws IOException {
    ClusterSettings cluster =
        new ClusterSettings(
            join == null ? List.of() : NodeAddresses.parse(join),
            advertise,
            "",
            3,
            ClusterMap.MAJORITY);
    nodes.put(
        n,
        Node.start(
            NodeSettings.builder()
                .set(Settings.BIND, InetAddress.getByAddress(new byte[4]))
                .port(0)
                .fabrics(List.of("tcp"))
                .workers(1)
                .maxData(16 << 20)
                .lease(Duration.ofMillis(300))
                .secret(Secret.of(SECRET))
                .dataDir(directory.resolve(Integer.toString(n)))
                .set(Settings.JOIN, cluster.join())
                .set(Settings.ADVERTISE, cluster.advertise())
                .set(Settings.REPLICAS, cluster.replicas())
                .set(Settings.MIN_IN_SYNC, cluster.minInSync())
                .build()));
  }

  private static LocalDisk diskOf(int n) throws IOException {
    return new LocalDisk(directory.resolve(Integer.toString(n)));
  }

  private static int numberOf(Member member) {
    return nodes.keySet().stream()
        .filter(n -> member.address().endsWith(":" + nodes.get(n).port()))
        .findAny()
        .orElseThrow();
  }

  private static String addressOf(int n) {
    return "127.0.0.1:" + nodes.get(n).port();
  }

  private static String addresses() {
    return String.join(",", nodes.keySet().stream().map(ClusterCommandTest::addressOf).toList());
  }

  private static ClusterStatus awaitHealthy(int up) throws Exception {
    try (AdminClient admin = admin()) {
      return Clusters.awaitHealthy(admin, up);
    }
  }

  private static AdminClient admin() {
    return new AdminClient(
        NodeAddresses.parse(addresses()),
        Credentials.of(Secret.of(SECRET)),
        Duration.ofSeconds(20));
  }

  private static BatonClient connect() {
    return BatonClient.builder()
        .nodes(addresses())
        .secret(SECRET)
        .timeout(Duration.ofSeconds(60))
        .connect();
  }
}
