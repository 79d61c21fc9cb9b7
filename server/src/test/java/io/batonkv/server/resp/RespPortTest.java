package io.batonkv.server.resp;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.sun.management.ThreadMXBean;
import io.batonkv.client.BatonClient;
import io.batonkv.protocol.wire.Limits;
import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.SeededNode;
import io.batonkv.server.serve.Settings;
import io.batonkv.transport.connect.Secret;
import io.batonkv.transport.link.RegionMemory;
import io.batonkv.transport.link.Rig;
import io.batonkv.transport.rpc.BufferBudget;
import io.batonkv.transport.schedule.ScheduleSettings;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Callable;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a comparison of replies with Valkey's cannot show, on a lone node. */
@Timeout(120)
class RespPortTest {
  private static final String SECRET = "sixteen bytes or more";

  @TempDir Path directory;

  private final RespNodes nodes = new RespNodes();
  private final List<RespTestClient> clients = new ArrayList<>();

  @AfterEach
  void stop() throws IOException {
    for (RespTestClient client : clients) {
      client.close();
    }
    nodes.close();
  }

  @Test
  void keysAndExpiriesAreSharedWithJavaClients() throws Exception {
    Node node = nodes.add(RespNodes.settings());
    RespTestClient resp = connect(node);
    try (BatonClient java = BatonClient.connect("127.0.0.1:" + node.port())) {
      byte[] key = {'k'};
      java.put(key, "41".getBytes(UTF_8));
      assertEquals(":42", resp.call("INCR", "k"));
      assertEquals("42", new String(java.get(key), UTF_8));

      assertEquals("+OK", resp.call("WATCH", "k"));
      java.expire(key, Duration.ofDays(1));
      resp.send("MULTI\r\nDEL k\r\nEXEC\r\n");
      assertEquals(List.of("+OK", "+QUEUED", "*-1"), read(resp, 3));

      assertEquals(":1", resp.call("PEXPIRE", "k", "1"));
      Rig.eventually("the key expires", () -> java.get(key) == null);
      assertEquals("nil", resp.call("GET", "k"));
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void execFailsIfAWatchedKeyChangedAndChangedBack(int workers) throws Exception {
    Node node = nodes.add(RespNodes.settings().workers(workers));
    RespTestClient resp = connect(node);
    try (BatonClient java = BatonClient.connect("127.0.0.1:" + node.port())) {
      byte[] key = {'k'};
      assertEquals("+OK", resp.call("WATCH", "k"));
      java.put(key, key);
      java.delete(key);
      assertEquals("*-1", setInMulti(resp));

      resp.send("WATCH k\r\nSET k v\r\nDEL k\r\n");
      assertEquals(List.of("+OK", "+OK", ":1"), read(resp, 3));
      assertEquals("*-1", setInMulti(resp));

      assertEquals("+OK", resp.call("WATCH", "k"));
      assertEquals(List.of("*1", "+OK"), setInMulti(resp), "a key that stayed absent");

      assertEquals("+OK", resp.call("WATCH", "k"));
      java.expire(key, Duration.ofDays(1));
      assertNotEquals(":-1", resp.call("TTL", "k"));
      java.persist(key);
      assertEquals("*-1", setInMulti(resp));
    }
  }

  /**
   * The lock's writes are decided but not yet synced when EXEC reads, so only its commit sees them.
   */
  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void execFailsIfAWatchedKeyComesAndGoesJustAheadOfIt(int workers) throws Exception {
    Node node = nodes.add(RespNodes.settings().workers(workers).dataDir(directory));
    RespTestClient watcher = connect(node);
    RespTestClient locker = connect(node);
    for (int round = 0; round < 100; round++) {
      assertEquals("+OK", watcher.call("SET", "count", "5"));
      assertEquals("+OK", watcher.call("WATCH", "lock"));
      locker.send("SET lock 1 NX\r\nINCR count\r\nDEL lock\r\n");
      watcher.send("MULTI\r\nSET count 105\r\nEXEC\r\n");

      boolean committed = !read(watcher, 3).get(2).equals("*-1");
      assertEquals(List.of("+OK", committed ? ":106" : ":6", ":1"), read(locker, 3));
    }
  }

  private static Object setInMulti(RespTestClient resp) throws IOException {
    resp.send("MULTI\r\nSET k v\r\nEXEC\r\n");
    return read(resp, 3).get(2);
  }

  @Test
  void aCommandThatKeepsTheExpiryNeverUndoesAChangeToIt() throws Exception {
    Node node = nodes.add(RespNodes.settings().workers(2));
    RespTestClient appender = connect(node);
    RespTestClient toucher = connect(node);
    toucher.call("SET", "k", "");
    for (int days = 1; days <= 300; days++) {
      appender.send("APPEND k x\r\n");
      assertEquals(":1", toucher.call("EXPIRE", "k", "" + days * 86_400));
      assertEquals(":" + days, appender.read());
      assertEquals(
          days,
          Math.round(Long.parseLong(toucher.call("TTL", "k").toString().substring(1)) / 86_400.0));
    }
  }

  @Test
  void withASecretNothingIsServedBeforeAuth() throws Exception {
    Node node =
        nodes.add(RespNodes.settings().secret(Secret.of(SECRET.getBytes(UTF_8))).workers(2));
    RespTestClient client = connect(node);
    for (String command :
        List.of("GET k", "SET k v", "PING", "INFO", "MULTI", "KEYS *", "COMMAND", "HELLO 3")) {
      assertStartsWith("-NOAUTH", client.call(command.split(" ", -1)));
    }
    assertStartsWith("-WRONGPASS", client.call("AUTH", SECRET + "x"));
    assertStartsWith("-WRONGPASS", client.call("AUTH", ""));
    assertStartsWith("-WRONGPASS", client.call("HELLO", "3", "AUTH", "other", SECRET));
    assertEquals("+OK", client.call("AUTH", SECRET));
    assertEquals(List.of("*2", "nil", "nil"), client.call("MGET", "k", "l"));
    assertEquals("+RESET", client.call("RESET"));
    assertStartsWith("-NOAUTH", client.call("GET", "k"));
    assertStartsWith("[%7", client.call("HELLO", "3", "AUTH", "default", SECRET));
    assertEquals("_", client.call("GET", "k"));

    assertEnds(node, "*11\r\n", "unauthenticated multibulk length");
    assertEnds(node, "*2\r\n$4\r\nAUTH\r\n$16385\r\n", "unauthenticated bulk length");
    assertEnds(
        node,
        "*3\r\n$16384\r\n" + "x".repeat(16_384) + "\r\n$16384\r\n",
        "a command of more than 20480 bytes before AUTH");
  }

  @Test
  void badInputEndsItsConnectionAloneAndRunsNothingAfterIt() throws Exception {
    Node node = nodes.add(RespNodes.settings());
    RespTestClient bystander = connect(node);
    String set = "SET k v\r\n";
    assertEnds(
        node,
        "POST / HTTP/1.1\r\nHost: x\r\n\r\n" + set,
        "this port speaks the Redis protocol, not HTTP");
    assertEnds(node, "SET k HTTP/1.0\r\n\r\n" + set, "this port speaks");
    assertEnds(node, "*x\r\n" + set, "invalid multibulk length");
    assertEnds(node, "*2000000000\r\n" + set, "invalid multibulk length");
    assertEnds(node, "*1\r\n+PING\r\n" + set, "expected '$', got '+'");
    assertEnds(node, "*1\r\n$-1\r\n" + set, "invalid bulk length");
    assertEnds(node, "*1\r\n$4\r\nPINGxx" + set, "invalid CRLF in request");
    assertEnds(node, "ECHO \"a\r\n" + set, "unbalanced quotes in request");
    assertEnds(node, "x".repeat(70_000), "too big inline request");
    assertEnds(
        node,
        RespTestClient.encode(List.of("SET", "k", "x".repeat(Limits.MAX_VALUE_BYTES + 1))),
        "invalid bulk length: 16777217 bytes");
    assertEquals(":0", bystander.call("DBSIZE"));

    bystander.send(set + "MSET a 1 b 2\r\n*x\r\n");
    assertEquals(
        List.of("+OK", "+OK", "-ERR Protocol error: invalid multibulk length"), read(bystander, 3));
  }

  @Test
  void whatBatonLacksOrCannotHoldGetsAnErrorThatSaysSo() throws Exception {
    RespTestClient client = connect(nodes.add(RespNodes.settings()));
    assertEquals(
        "-ERR unknown command 'HSET': Baton does not have hashes",
        client.call("HSET", "h", "f", "v"));
    assertEquals(
        "-ERR unknown command 'eval': Baton does not have scripts",
        client.call("eval", "return 1", "0"));
    assertEquals(
        "-ERR the key has 0 bytes, and Baton's have 1 to 1024",
        client.call("MSET", "a", "1", "", "2"));
    assertStartsWith("-ERR the key has 1025 bytes", client.call("SET", "k".repeat(1025), "v"));
    assertEquals(List.of("*2", "nil", "nil"), client.call("MGET", "", "a"));
    assertStartsWith(
        "-ERR invalid expire time: Baton's", client.call("SET", "k", "v", "EX", "9999999999"));

    for (String command : List.of("MGET", "MSET", "WATCH")) {
      String[] words =
          IntStream.range(0, 20_003)
              .mapToObj(i -> i == 0 ? command : "k" + i)
              .toArray(String[]::new);
      assertTrue(client.call(words).toString().matches("-ERR .* at most 10,?000 keys.*"));
    }
    client.send("MULTI\r\nSET k v\r\nEXEC\r\n");
    assertEquals(List.of("+OK", "+QUEUED", "*-1"), read(client, 3), "after a WATCH that failed");
    client.send("MULTI\r\nSET k v\r\nKEYS *\r\nEXEC\r\nDBSIZE\r\n");
    assertEquals(
        List.of(
            "+OK",
            "+QUEUED",
            "-ERR Command 'keys' not allowed inside a transaction",
            "-EXECABORT Transaction discarded because of previous errors.",
            ":0"),
        read(client, 5));
  }

  @Test
  void aFullStoreRefusesOnlyTheCommandsOfAPipelineThatNeedRoom() throws Exception {
    RespTestClient client = connect(nodes.add(RespNodes.settings().maxData(1 << 20)));
    client.send("MSET a 1 b 2\r\nSETRANGE big 2000000 x\r\nGET a\r\nDEL a b\r\n");
    assertEquals("+OK", client.read());
    assertStartsWith("-OOM the node is full", client.read());
    assertEquals(List.of("$1", ":2"), read(client, 2));
  }

  @Test
  void largeValuesOfManyClientsTakeTurnsAtTheMemory() throws Exception {
    Node node =
        nodes.add(
            RespNodes.settings().workers(2).set(Settings.BUFFER_POOL, BufferBudget.MIN_BYTES));
    String value = "v".repeat(Limits.MAX_VALUE_BYTES);
    ExecutorService threads = Executors.newCachedThreadPool();
    List<Callable<Boolean>> work = new ArrayList<>();
    for (int i = 0; i < 3; i++) {
      RespTestClient client = connect(node);
      String key = "k" + i;
      work.add(
          () ->
              client.call("SET", key, value).equals("+OK")
                  && client.call("GET", key).equals("$" + value));
    }
    for (Future<Boolean> each : threads.invokeAll(work)) {
      assertTrue(each.get());
    }
    threads.shutdown();
    RespTestClient client = connect(node);
    assertStartsWith("-ERR the values that a command", client.call("MGET", "k0", "k0", "k0", "k0"));
    assertEquals(":3", client.call("DEL", "k0", "k1", "k2"));
  }

  @Test
  void clientsThatEachHoldSomeMemoryAndNeedMoreAreAllServed() throws Exception {
    Node node = nodes.add(RespNodes.settings().set(Settings.BUFFER_POOL, BufferBudget.MIN_BYTES));
    int count = 8;
    String value = "v".repeat((int) (BufferBudget.MIN_BYTES / 2 / count) - (64 << 10));
    String command = RespTestClient.encode(List.of("MSET", "k", value, "k", value));
    ExecutorService threads = Executors.newCachedThreadPool();
    List<Callable<Object>> work = new ArrayList<>();
    for (int i = 0; i < count; i++) {
      RespTestClient client = connect(node);
      client.send(command.substring(0, value.length()));
      work.add(
          () -> {
            client.send(command.substring(value.length()));
            return client.read();
          });
    }
    for (Future<Object> each : threads.invokeAll(work)) {
      assertEquals("+OK", each.get());
    }
    threads.shutdown();
  }

  @Test
  void aTransactionThatWouldKeepItsWorkerTooLongIsRefusedAndAPipelineIsNot() throws Exception {
    RespTestClient client = connect(nodes.add(RespNodes.settings()));
    assertEquals(":500000", client.call("SETRANGE", "k", "499999", "x"));
    for (String command : List.of("APPEND k y", "INCRBYFLOAT n 1e-40000", "CONFIG GET a b c d")) {
      client.send("MULTI\r\n" + (command + "\r\n").repeat(300) + "EXEC\r\n");
      assertStartsWith("-ERR the commands of a transaction do at most", read(client, 302).get(301));
    }
    assertEquals(":500000", client.call("STRLEN", "k"));

    client.send("MULTI\r\n" + "EXPIRE k 1000\r\n".repeat(300) + "EXEC\r\n");
    assertStartsWith("[*300, :1", read(client, 302).get(301));
    client.send("INCRBYFLOAT n 1e-40000\r\n".repeat(20) + "APPEND k y\r\n");
    assertEquals(Collections.nCopies(20, "-ERR value is not a valid float"), read(client, 20));
    assertEquals(":500001", client.read());
  }

  @Test
  void longPatternsMatchLongKeys() throws Exception {
    RespTestClient client = connect(nodes.add(RespNodes.settings()));
    String key = "a".repeat(1023) + "b";
    client.call("MSET", key, "", "a".repeat(1024), "");
    for (String pattern :
        List.of(
            "*" + "a".repeat(512) + "b",
            "*[" + "a".repeat(4000) + "]b",
            "?*".repeat(1023) + "b",
            key)) {
      assertEquals(List.of("*1", "$" + key), client.call("KEYS", pattern));
    }
    assertEquals(List.of("*0"), client.call("KEYS", "?".repeat(1025)));
    assertStartsWith(
        "-ERR CONFIG GET takes at most 64",
        client.call(("CONFIG GET" + " *".repeat(65)).split(" ", -1)));
  }

  @Test
  void commandsThatWaitTogetherAreBoundedInBytes() throws Exception {
    byte[] mset = RespTestClient.encode(List.of("MSET", "k", "v".repeat(1 << 20))).getBytes(UTF_8);
    RespParser parser = new RespParser();
    assertTrue(parser.parse(mset, 0, mset.length, true));
    try (SeededNode node = new SeededNode(1, RegionMemory.BLOCK_BYTES, 2, ScheduleSettings.OFF)) {
      CommandOrder order =
          new CommandOrder(
              new CommandClient(RespFuzzTarget.workerOn(node), new RespFuzzTarget(), 1, "memory"));
      while (order.take(parser.arguments())) {
        assertTrue(order.heldBytes() < 2L * RespParser.MAX_COMMAND_BYTES);
      }
    }
  }

  @Test
  void aClientThatDoesNotReadIsPushedBack() throws Exception {
    Node node = nodes.add(RespNodes.settings());
    RespTestClient slow = connect(node);
    RespTestClient other = connect(node);
    String value = "v".repeat(1 << 20);
    other.call("SET", "big", value);
    slow.send("GET big\r\n".repeat(80) + "SET done 1\r\n");
    Rig.eventually("it has been served", () -> RespNodes.metric(node, "requests.get") >= 16);
    for (int i = 0; i < 100; i++) {
      assertEquals(":0", other.call("EXISTS", "done"));
    }
    for (int i = 0; i < 80; i++) {
      assertTrue(slow.read().equals("$" + value));
    }
    assertEquals("+OK", slow.read());
  }

  @Test
  void aClientThatSitsOnMemoryThatOthersNeedLosesItsConnection() throws Exception {
    Node node = nodes.add(RespNodes.settings().set(Settings.BUFFER_POOL, BufferBudget.MIN_BYTES));
    RespTestClient stalled = connect(node);
    stalled.send("*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$16777216\r\n" + "v".repeat(15 << 20));
    connect(node).send("*2\r\n$4\r\nECHO\r\n$8300000\r\n" + "v".repeat(7 << 20));
    RespTestClient walker = connect(node);
    walker.send("KEYS absent\r\n");
    assertEquals("+OK", connect(node).call("SET", "k", "w".repeat(10 << 20)));
    assertEquals(List.of("*0"), walker.read());
    assertTrue(stalled.hasEnded());
  }

  @Test
  void aConnectionThatIsResetGivesUpItsPlaceOnceItsWorkHasEnded() throws Exception {
    Node node = nodes.add(RespNodes.settings().dataDir(directory));
    for (String command : List.of("SET k v", "MSET a 1 b 2", "DBSIZE", "FLUSHALL")) {
      RespTestClient client = connect(node);
      client.send((command + "\r\n").repeat(500));
      client.read();
      client.socket.setSoLinger(true, 0);
      client.close();
    }
    RespTestClient last = connect(node);
    Rig.eventually(
        "only one is left",
        () -> last.call("INFO", "clients").toString().contains("connected_clients:1\r\n"));
  }

  @Test
  void connectionsPastTheLimitAreRefusedAndTheRestAreServed() throws Exception {
    Node node = nodes.add(RespNodes.settings().set(Settings.MAX_LINKS, 1).fabrics(List.of("tcp")));
    try (BatonClient java = BatonClient.connect("127.0.0.1:" + node.port())) {
      RespTestClient first = connect(node);
      assertEquals("+OK", first.call("MSET", "a", "1", "b", "2"));
      assertEquals("-ERR max number of clients reached", connect(node).read());
      assertArrayEquals(new byte[] {'2'}, java.get(new byte[] {'b'}));
    }
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 2})
  void aPipelineOfSetsSharesSyncsAndAScanFindsEachKeyOnce(int workers) throws Exception {
    Node node = nodes.add(RespNodes.settings().workers(workers).dataDir(directory));
    RespTestClient client = connect(node);
    List<String> keys = IntStream.range(0, 12_000).mapToObj(i -> "key" + i).sorted().toList();
    client.send(keys.stream().map(key -> "SET " + key + " v\r\n").collect(Collectors.joining()));
    client.socket.shutdownOutput();
    assertEquals(Collections.nCopies(keys.size(), "+OK"), read(client, keys.size()));
    assertTrue(client.hasEnded());
    assertTrue(RespNodes.metric(node, "log.syncs") < keys.size() / 10);

    client = connect(node);
    assertEquals(keys, client.scanAll());
    assertEquals(
        keys.stream().filter(key -> key.matches("key1.*7")).toList(),
        client.scanAll("MATCH", "key1*7"));
    assertEquals(":" + keys.size(), client.call("DBSIZE"));
    assertEquals("+OK", client.call("FLUSHALL"));
    assertEquals(List.of("*0"), client.call("KEYS", "*"));
  }

  @Test
  void aWorkerAllocatesNothingForGetsAndSets() throws Exception {
    Set<Thread> others = Thread.getAllStackTraces().keySet();
    RespTestClient client = connect(nodes.add(RespNodes.settings().dataDir(directory)));
    long worker =
        Thread.getAllStackTraces().keySet().stream()
            .filter(thread -> thread.getName().equals("baton-worker-0") && !others.contains(thread))
            .findAny()
            .orElseThrow()
            .getId();
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    // Pools grow at first.
    long least = Long.MAX_VALUE;
    for (int i = 0; i < 200 && least > 0; i++) {
      long before = threads.getThreadAllocatedBytes(worker);
      for (String command : List.of("SET a v EX 1000", "GET a", "INCR n", "GET absent")) {
        client.send((command + "\r\n").repeat(50));
        read(client, 50);
      }
      least = Math.min(least, threads.getThreadAllocatedBytes(worker) - before);
    }
    assertEquals(0, least);
  }

  private RespTestClient connect(Node node) throws IOException {
    RespTestClient client = new RespTestClient(node);
    clients.add(client);
    return client;
  }

  private void assertEnds(Node node, String input, String error) throws IOException {
    RespTestClient client = connect(node);
    client.send(input);
    assertStartsWith("-ERR Protocol error: " + error, client.read());
    assertTrue(client.hasEnded());
  }

  private static List<Object> read(RespTestClient client, int count) throws IOException {
    List<Object> replies = new ArrayList<>();
    while (replies.size() < count) {
      replies.add(client.read());
    }
    return replies;
  }

  private static void assertStartsWith(String start, Object reply) {
    assertTrue(reply.toString().startsWith(start), reply::toString);
  }
}
