package io.batonkv.server.cluster;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertDoesNotThrow;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.BatonClient;
import io.batonkv.client.Entry;
import io.batonkv.server.log.FileHeader;
import io.batonkv.server.ops.AdminClient;
import io.batonkv.server.ops.Backup;
import io.batonkv.server.ops.BackupTarget;
import io.batonkv.server.ops.BackupTargets;
import io.batonkv.server.ops.EntryFileReader;
import io.batonkv.server.ops.Restore;
import io.batonkv.server.persist.StoredDirectories;
import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.simulation.CapturedLog;
import io.batonkv.server.simulation.Value;
import io.batonkv.transport.connect.Credentials;
import java.io.IOException;
import java.io.InputStream;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Every later version must open what the processes of release 0.1.0 left. Never edit the archives.
 *
 * <p>Node N ran as {@code baton server --bind 127.66.84.N --port 17400 --data-dir N} on two cores,
 * and all but the first had {@code --join} with the first's address. One client then made:
 *
 * <ol>
 *   <li>the keys named "early": puts, overwrites, deletes, counters, an empty and a large value, a
 *       binary and a longest key, and expiries of 80 years and of 1 ms;
 *   <li>puts of 1 MiB to one key, until every node had a snapshot, and a delete of that key;
 *   <li>the keys named "late", in the same way, and changes to some of the early ones;
 *   <li>the file {@code backup}, with {@code baton backup};
 *   <li>the keys named "last".
 * </ol>
 *
 * <p>At once all nodes got SIGTERM ("stopped") or SIGKILL ("killed"). An archive has their
 * directories without {@code baton.reserve}. Its file {@code entries} has a line for each key that
 * the client had left: the key and value in hex, the version, and the expiry.
 */
@Timeout(300)
final class StoredReleaseTest {
  private static final Duration PATIENCE = Duration.ofSeconds(60);

  @AutoClose final CapturedLog log = new CapturedLog();
  @AutoClose final StoredAddresses addresses = new StoredAddresses();
  @TempDir Path directory;
  private final List<Node> nodes = new CopyOnWriteArrayList<>();

  @AfterEach
  void stopAll() {
    nodes.forEach(node -> assertNull(node.failure().getNow(null)));
    nodes.parallelStream().forEach(node -> assertDoesNotThrow(node::closeWithoutHandover));
    nodes.clear();
  }

  @ParameterizedTest
  @ValueSource(strings = {"lone-stopped", "lone-killed"})
  void aLoneNodeOpensWholeAndKeepsNewWrites(String files) throws Exception {
    Map<String, Value> expected = unzip(files);
    start("1", List.of());
    assertServes(expected);
    write(expected);

    stopAll();
    start("1", List.of());
    assertServes(expected);
  }

  @ParameterizedTest
  @ValueSource(strings = {"cluster-stopped", "cluster-killed"})
  void aClusterOpensWholeAndKeepsNewWritesWithoutItsFirstNode(String files) throws Exception {
    Map<String, Value> expected = unzip(files);
    addresses.hold();
    start("1", List.of());
    List<InetSocketAddress> first = List.of(nodes.get(0).address());
    IntStream.of(2, 3).parallel().forEach(n -> assertDoesNotThrow(() -> start("" + n, first)));
    try (AdminClient admin = new AdminClient(first, Credentials.NONE, PATIENCE)) {
      // Release 0.1.0 founded it with its default, which let one copy take writes.
      assertEquals(2, Clusters.awaitHealthy(admin, 3).minInSync());
    }
    assertServes(expected);
    write(expected);

    nodes.remove(0).closeWithoutHandover();
    assertServes(expected);
  }

  @ParameterizedTest
  @ValueSource(strings = {"lone-stopped", "lone-killed", "cluster-stopped", "cluster-killed"})
  void aBackupRestoresWhole(String files) throws Exception {
    Map<String, Value> expected = unzip(files);
    expected.keySet().removeIf(key -> key.startsWith("last-"));
    assertEquals(expected, read(directory.resolve("backup")));

    start("new", List.of());
    long startMs = System.currentTimeMillis();
    Restore.run(target(), directory.resolve("backup"));
    long tookMs = System.currentTimeMillis() - startMs;

    Map<String, Value> restored = backUp();
    assertEquals(expected.keySet(), restored.keySet());
    expected.forEach(
        (key, value) -> {
          assertEquals(value.text(), restored.get(key).text(), key);
          // A restore gives new versions, and moves an expiry by as long as its put took.
          long lateMs = restored.get(key).expiresAtMs() - value.expiresAtMs();
          assertTrue(lateMs >= 0 && lateMs <= tookMs + 3, key + " is " + lateMs + " ms late");
        });
  }

  /** Returns its entries. */
  private Map<String, Value> unzip(String files) throws IOException {
    StoredDirectories.unzip("0.1.0-" + files + ".zip", directory);
    Map<String, Value> entries = new TreeMap<>();
    for (String line : Files.readAllLines(directory.resolve("entries"))) {
      String[] fields = line.split(" ", -1);
      entries.put(
          fromHex(fields[0]),
          new Value(fromHex(fields[1]), Long.parseLong(fields[2]), Long.parseLong(fields[3])));
    }
    assertEquals(303, entries.size());
    return entries;
  }

  /** With one worker, as the stored nodes had, the journals are opened and not rewritten. */
  private void start(String name, List<InetSocketAddress> join) throws IOException {
    nodes.add(
        Node.start(
            NodeSettings.builder()
                .port(0)
                .fabrics(List.of("tcp"))
                .workers(1)
                .lease(Duration.ofMillis(200))
                .dataDir(directory.resolve(name))
                .build()
                .joining(join)));
  }

  private void assertServes(Map<String, Value> expected) throws IOException {
    try (BatonClient client = connect()) {
      expected.forEach(
          (key, value) -> {
            Entry entry = client.getEntry(bytes(key));
            assertArrayEquals(bytes(value.text()), entry.value(), key);
            assertEquals(value.version(), entry.version(), key);
          });
    }
    assertEquals(expected, backUp());
  }

  /** Changes keys of the snapshot and of the log, both in the store and in what is expected. */
  private void write(Map<String, Value> expected) {
    try (BatonClient client = connect()) {
      for (String key : List.of("early-4", "late-4", "last-4")) {
        long old = expected.get(key).version();
        long version = client.compareAndSet(bytes(key), old, bytes("new")).orElseThrow();
        assertTrue(version > old, key);
        expected.put(key, new Value("new", version, 0));
      }
      assertTrue(client.delete(bytes("early-large")));
      expected.remove("early-large");
      assertEquals(43, client.increment(bytes("counter"), 1));
      expected.put("counter", new Value("43", client.getEntry(bytes("counter")).version(), 0));
    }
  }

  private BatonClient connect() {
    return BatonClient.builder()
        .nodes("127.0.0.1:" + nodes.get(0).port())
        .timeout(PATIENCE)
        .connect();
  }

  private BackupTarget target() {
    return BackupTargets.of(nodes.get(0));
  }

  /** Every entry with its expiry, as a backup has it. */
  private Map<String, Value> backUp() throws IOException {
    Path file = directory.resolve("new-backup");
    Backup.take(target(), file);
    return read(file);
  }

  private static Map<String, Value> read(Path backup) throws IOException {
    Map<String, Value> values = new TreeMap<>();
    try (InputStream in = Files.newInputStream(backup)) {
      EntryFileReader.read(
          new FileHeader("BATONBAK", 2),
          backup,
          in,
          (kind, key, value, version, expiresAtMs) ->
              assertNull(values.put(text(key), new Value(text(value), version, expiresAtMs))));
    }
    return values;
  }

  private static byte[] bytes(String text) {
    return text.getBytes(ISO_8859_1);
  }

  private static String text(ByteBuffer bytes) {
    return ISO_8859_1.decode(bytes.slice(0, bytes.limit())).toString();
  }

  private static String fromHex(String hex) {
    return new String(HexFormat.of().parseHex(hex), ISO_8859_1);
  }
}
