package io.batonkv.server.cluster;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.BatonClient;
import io.batonkv.client.Entry;
import io.batonkv.protocol.map.ClusterMap;
import io.batonkv.protocol.map.MapFormat;
import io.batonkv.protocol.map.Member;
import io.batonkv.server.log.Fsync;
import io.batonkv.server.log.LocalDisk;
import io.batonkv.server.log.SimulatedDisk;
import io.batonkv.server.ops.AdminClient;
import io.batonkv.server.persist.StoredDirectories;
import io.batonkv.server.raft.RaftTransport;
import io.batonkv.server.raft.RatisRegister;
import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.simulation.CapturedLog;
import io.batonkv.server.simulation.SimulatedNode;
import io.batonkv.server.simulation.Value;
import io.batonkv.server.simulation.VirtualClock;
import io.batonkv.transport.connect.Credentials;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Every later version must open {@link StoredDirectories#CLUSTER_1}, which 0.1.0 wrote. */
@Timeout(180)
final class StoredClusterTest {
  private static final long CLUSTER = 0x1c53a1131b42L;
  private static final long MAP_VERSION = 74;
  private static final List<Long> IDS = List.of(0x6881d2e657dfL, 0xf527e33871ceL, 0xaa69bb9e51daL);

  @AutoClose final CapturedLog log = new CapturedLog();
  @AutoClose final StoredAddresses addresses = new StoredAddresses();
  @TempDir Path directory;
  private final List<Node> nodes = new CopyOnWriteArrayList<>();
  private final Map<Long, RatisRegister> registers = new ConcurrentHashMap<>();

  @BeforeEach
  void unzip() throws IOException {
    StoredDirectories.unzip("cluster-1.zip", directory);
  }

  @AfterEach
  void stopAll() throws IOException {
    nodes.parallelStream().forEach(node -> assertDoesNotThrow(node::closeWithoutHandover));
    for (RatisRegister register : registers.values()) {
      register.close();
    }
  }

  /** A simulated disk has a boot of its own. */
  @ParameterizedTest
  @ValueSource(ints = {1, 2, 3})
  void aMemberKnowsItselfAndHasItsDataInAnotherBoot(int n) throws IOException {
    SimulatedDisk disk = new SimulatedDisk(0, 1 << 20);
    try (Stream<Path> files = Files.list(directoryOf(n))) {
      for (Path file : files.filter(Files::isRegularFile).toList()) {
        disk.install(file.getFileName().toString(), Files.readAllBytes(file));
      }
    }
    NodeIdentity identity = NodeIdentity.read(disk).started(disk.boot(), Fsync.ALWAYS);
    assertEquals(
        new NodeIdentity(
            IDS.get(n - 1), 0, disk.boot(), false, NodeIdentity.Stage.MEMBER, identity.map()),
        identity);
    assertIsOfTheCluster(identity.map());
    assertEquals(
        StoredAddresses.ALL, identity.map().members().stream().map(Member::address).toList());

    Map<String, Value> expected = new TreeMap<>(StoredDirectories.CLUSTER_1);
    if (n == 3) {
      expected.remove("late");
    }
    SimulatedNode.Settings settings =
        new SimulatedNode.Settings(workersOf(n), 1 << 20, Fsync.ALWAYS, 1 << 16);
    try (SimulatedNode node = new SimulatedNode(disk, settings, new VirtualClock(), 1)) {
      assertEquals(expected, node.values());
    }
  }

  @Test
  void theVotersElectALeaderThatHasTheLastMap() throws Exception {
    List<Throwable> failures = new CopyOnWriteArrayList<>();
    RaftTransport transport =
        (to, request) ->
            registers.containsKey(to)
                ? registers.get(to).handle(request)
                : CompletableFuture.failedFuture(new IOException("not yet open"));
    for (int n = 1; n <= 3; n++) {
      RatisRegister.Settings settings =
          new RatisRegister.Settings(
              directoryOf(n).resolve(MemberFiles.RAFT),
              CLUSTER,
              0,
              IDS.get(n - 1),
              Duration.ofMillis(120),
              Duration.ofSeconds(1));
      registers.put(settings.self(), RatisRegister.open(settings, transport, failures::add));
    }
    ClusterMap map = MapFormat.decode(ByteBuffer.wrap(awaitConfirmed()));
    assertEquals(MAP_VERSION, map.version());
    assertEquals(NodeIdentity.read(new LocalDisk(directoryOf(1))).map(), map);
    registers.values().forEach(register -> assertEquals(Set.copyOf(IDS), register.voters()));
    assertEquals(List.of(), failures);
  }

  @Test
  void theMembersFindEachOtherAtNewAddressesAndServe() throws Exception {
    addresses.hold();
    start(1, List.of());
    List<InetSocketAddress> first = List.of(nodes.get(0).address());
    IntStream.of(2, 3).parallel().forEach(n -> assertDoesNotThrow(() -> start(n, first)));
    try (AdminClient admin = new AdminClient(first, Credentials.NONE, Duration.ofSeconds(20))) {
      assertIsOfTheCluster(Clusters.awaitHealthy(admin, 3).map());
    }
    try (BatonClient client =
        BatonClient.builder()
            .nodes("127.0.0.1:" + nodes.get(0).port())
            .timeout(Duration.ofSeconds(60))
            .connect()) {
      Map<String, Value> served = new TreeMap<>();
      for (Entry entry : client.scan(new byte[0])) {
        String key = new String(entry.key(), ISO_8859_1);
        assertTrue(StoredDirectories.CLUSTER_1.containsKey(key), key);
        long expiry = StoredDirectories.CLUSTER_1.get(key).expiresAtMs();
        served.put(key, new Value(new String(entry.value(), ISO_8859_1), entry.version(), expiry));
      }
      assertEquals(StoredDirectories.CLUSTER_1, served);
      assertEquals(8, client.increment("counter".getBytes(ISO_8859_1), 1));
    }
    nodes.forEach(node -> assertNull(node.failure().getNow(null)));
  }

  private void start(int n, List<InetSocketAddress> join) throws IOException {
    nodes.add(
        Node.start(
            NodeSettings.builder()
                .port(0)
                .fabrics(List.of("tcp"))
                .workers(workersOf(n))
                .maxData(1 << 20)
                .lease(Duration.ofMillis(200))
                .dataDir(directoryOf(n))
                .build()
                .joining(join)));
  }

  private byte[] awaitConfirmed() throws InterruptedException {
    while (true) {
      for (RatisRegister register : registers.values()) {
        var value =
            register.confirm(register.leadingTerm()).exceptionally(notLeading -> null).join();
        if (value != null) {
          return value.bytes();
        }
      }
      Thread.sleep(10);
    }
  }

  private static void assertIsOfTheCluster(ClusterMap map) {
    assertEquals(CLUSTER, map.id());
    assertEquals(IDS, map.members().stream().filter(Member::voter).map(Member::id).toList());
  }

  private Path directoryOf(int n) {
    return directory.resolve(Integer.toString(n));
  }

  private static int workersOf(int n) {
    return n == 2 ? 2 : 1;
  }
}
