package io.batonkv.loadgen.ycsb;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.BatonClient;
import io.batonkv.client.Entry;
import io.batonkv.loadgen.cli.Loadgen;
import io.batonkv.server.cli.ChildProcess;
import io.batonkv.server.config.UsageException;
import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.Vector;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import site.ycsb.ByteIterator;
import site.ycsb.DBException;
import site.ycsb.Status;
import site.ycsb.StringByteIterator;

/** The binding on a real node, under YCSB's own client and called directly. */
@Timeout(120)
class YcsbTest {
  private static Node node;
  private static BatonClient client;
  @TempDir Path directory;

  @BeforeAll
  static void start() throws IOException {
    node = Node.start(NodeSettings.builder().port(0).fabrics(List.of("tcp")).build());
    client = BatonClient.connect(address());
  }

  @AfterAll
  static void stop() throws IOException {
    client.close();
    node.close();
  }

  @Test
  void ycsbVerifiesEveryKindOfOperationAndCatchesAPlantedValue() throws Exception {
    assertTrue(ycsb(0, "--workload a -load").contains("[INSERT], Return=OK, 20\n"));

    Files.writeString(
        directory.resolve("mix"),
        "updateproportion=0.3\ninsertproportion=0.1\nscanproportion=0.2\nreadmodifywriteproportion=0.3\n");
    String report = ycsb(0, "--workload d -P mix -t");
    for (String operation : List.of("READ", "UPDATE", "INSERT", "SCAN", "VERIFY")) {
      assertTrue(report.contains("[" + operation + "], Return=OK"), report);
    }
    assertTrue(report.contains("[READ-MODIFY-WRITE], Operations"), report);

    for (Entry entry : client.scan("usertable:".getBytes(UTF_8))) {
      entry.value()[entry.value().length - 1] ^= 1;
      client.put(entry.key(), entry.value());
    }
    report = ycsb(1, "--workload c -t");
    assertTrue(report.contains("[VERIFY], Return=UNEXPECTED_STATE, 300\n"), report);
  }

  @Test
  void updatesOfDifferentFieldsDoNotUndoEachOther() throws DBException {
    BatonBinding binding = binding();
    assertEquals(Status.OK, binding.insert("race", "key", field("first", "kept")));
    ExecutorService threads = Executors.newFixedThreadPool(4);
    IntStream.range(0, 200)
        .mapToObj(
            i ->
                CompletableFuture.supplyAsync(
                    () -> binding.update("race", "key", field("f" + i, "v" + i)), threads))
        .toList()
        .forEach(update -> assertEquals(Status.OK, update.join()));
    threads.shutdown();

    Map<String, ByteIterator> found = new HashMap<>();
    assertEquals(Status.OK, binding.read("race", "key", null, found));
    assertEquals(201, found.size());
    found.clear();
    binding.read("race", "key", Set.of("f7"), found);
    assertEquals(Map.of("f7", "v7"), StringByteIterator.getStringMap(found));
    binding.cleanup();
  }

  @Test
  @SuppressWarnings("JdkObsolete") // YCSB asks for a Vector.
  void aScanGivesRecordsInOrderAndEndsWithItsTable() throws DBException {
    BatonBinding binding = binding();
    List.of("d", "a", "c", "b").forEach(key -> binding.insert("scanned", key, field("f", key)));
    binding.insert("scanned2", "a", field("f", "another table's"));
    Vector<HashMap<String, ByteIterator>> found = new Vector<>();
    assertEquals(Status.OK, binding.scan("scanned", "a", 2, null, found));
    assertEquals(Status.OK, binding.scan("scanned", "bb", 9, Set.of("f"), found));
    assertEquals(
        List.of("a", "b", "c", "d"),
        found.stream().map(record -> record.get("f").toString()).toList());
    binding.cleanup();
  }

  @Test
  @SuppressWarnings("JdkObsolete")
  void whatCannotBeDoneHasItsStatus() throws DBException {
    BatonBinding binding = binding();
    assertEquals(Status.NOT_FOUND, binding.update("t", "absent", field("a", "b")));
    assertEquals(Status.BAD_REQUEST, binding.insert("t", "k".repeat(2000), field("a", "b")));
    client.put("t:foreign".getBytes(UTF_8), "not a record".getBytes(UTF_8));
    assertEquals(Status.UNEXPECTED_STATE, binding.read("t", "foreign", null, new HashMap<>()));
    assertEquals(Status.NOT_FOUND, binding.delete("t", "absent"));
    assertEquals(Status.UNEXPECTED_STATE, binding.scan("t", "a", 1, null, new Vector<>()));
    binding.cleanup();
  }

  @Test
  void onlyRecordsAreReplacedOrDeleted() throws DBException {
    BatonBinding binding = binding();
    byte[] key = "users:user1".getBytes(UTF_8);
    for (byte[] value : List.of("Ada".getBytes(UTF_8), new byte[0], new byte[64])) {
      long version = client.put(key, value);
      assertEquals(Status.UNEXPECTED_STATE, binding.insert("users", "user1", field("a", "b")));
      assertEquals(Status.UNEXPECTED_STATE, binding.update("users", "user1", field("a", "b")));
      assertEquals(Status.UNEXPECTED_STATE, binding.delete("users", "user1"));
      assertEquals(version, client.getEntry(key).version());
    }

    assertEquals(Status.OK, binding.insert("users", "user2", field("a", "first")));
    assertEquals(Status.OK, binding.insert("users", "user2", field("b", "second")));
    Map<String, ByteIterator> found = new HashMap<>();
    binding.read("users", "user2", null, found);
    assertEquals(Map.of("b", "second"), StringByteIterator.getStringMap(found));
    assertEquals(Status.OK, binding.delete("users", "user2"));
    assertEquals(Status.NOT_FOUND, binding.read("users", "user2", null, found));
    binding.cleanup();
  }

  @ParameterizedTest
  @CsvSource({
    "g, -t, is unknown",
    "a, -p baton.node=x, baton.node: no such property",
    "a, -p baton.timeout=soon, baton.timeout:",
    "a, -threads, -threads needs a value",
    "a, -threads many, -threads: 'many' is not a whole number",
    "a, -target 1k, -target: '1k' is not a whole number",
    "a, -P missing, missing",
    "a, load, no argument 'load'"
  })
  void wrongUsageIsNamedBeforeAnythingRuns(String mix, String arguments, String cause) {
    List<String> words = List.of(("-p baton.nodes=" + address() + " " + arguments).split(" ", -1));
    String message =
        assertThrows(UsageException.class, () -> YcsbRun.run(mix, words, why -> {})).getMessage();
    assertTrue(message.contains(cause), message);
  }

  private String ycsb(int status, String arguments) throws Exception {
    String line =
        "ycsb -threads 4 -p dataintegrity=true -p recordcount=20 -p operationcount=300 -p baton.nodes="
            + address()
            + " "
            + arguments;
    try (ChildProcess run =
        new ChildProcess(Loadgen.class, directory, Map.of(), line.split(" ", -1))) {
      return run.assertExits(status).out();
    }
  }

  private static BatonBinding binding() throws DBException {
    BatonBinding binding = new BatonBinding();
    binding.getProperties().setProperty("baton.nodes", address());
    binding.init();
    return binding;
  }

  private static Map<String, ByteIterator> field(String name, String content) {
    return Map.of(name, new StringByteIterator(content));
  }

  private static String address() {
    return "127.0.0.1:" + node.port();
  }
}
