package io.batonkv.server.access;

import static io.batonkv.server.access.SecureNodes.SECRET;
import static io.batonkv.server.access.SecureNodes.bytes;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.BatonClient;
import io.batonkv.client.BatonException;
import io.batonkv.client.Entry;
import io.batonkv.client.KeyRange;
import io.batonkv.client.PermissionException;
import io.batonkv.client.UnavailableException;
import io.batonkv.client.Watch;
import io.batonkv.protocol.access.Role;
import io.batonkv.protocol.access.UserChange;
import io.batonkv.server.cluster.ControlClient;
import io.batonkv.server.cluster.ControlServer;
import io.batonkv.server.cluster.ControlTopic;
import io.batonkv.server.cluster.PeerIntent;
import io.batonkv.server.cluster.ProbeReply;
import io.batonkv.server.ops.Backup;
import io.batonkv.server.ops.BackupTarget;
import io.batonkv.server.resp.RespTestClient;
import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.Settings;
import io.batonkv.transport.connect.Connector;
import io.batonkv.transport.connect.Credentials;
import io.batonkv.transport.connect.DialSettings;
import io.batonkv.transport.connect.Dialer;
import io.batonkv.transport.connect.Secret;
import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.Endpoints;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.Rig;
import io.batonkv.transport.tls.TlsMode;
import java.io.EOFException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ExecutionException;
import java.util.function.BiConsumer;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Every kind of user on every path into a real node. {@code RequestRulesTest} has each request by
 * itself, on a connection and by datagram.
 */
class UserPathsTest {
  private static final Duration TTL = Duration.ofHours(1);

  private enum Who {
    NODES(Role.ADMIN),
    ADMIN(Role.ADMIN),
    WRITER(Role.WRITE),
    READER(Role.READ),
    OWN_WRITER(Role.WRITE, "own/"),
    OWN_READER(Role.READ, "own/");

    final Role role;
    final boolean seesAll;

    Who(Role role, String... prefix) {
      this.role = role;
      seesAll = prefix.length == 0;
    }

    boolean may(boolean writes, String key) {
      return !(writes && role == Role.READ) && (seesAll || key.startsWith("own/"));
    }
  }

  private record Use(String name, boolean writes, BiConsumer<BatonClient, byte[]> call) {}

  private static final List<Use> USES =
      List.of(
          new Use("get", false, BatonClient::get),
          new Use("multiGet", false, (c, key) -> c.multiGet(List.of(bytes("own/1"), key))),
          new Use("scan", false, (c, key) -> c.scan(key).forEach(entry -> {})),
          new Use(
              "range", false, (c, key) -> c.range(KeyRange.startingWith(key)).forEach(entry -> {})),
          new Use(
              "reverse",
              false,
              (c, key) -> c.range(KeyRange.startingWith(key).reversed()).forEach(entry -> {})),
          new Use("watch", false, (c, key) -> c.watch(key).close()),
          new Use(
              "reading transaction",
              false,
              (c, key) -> c.transact(tx -> tx.multiGet(List.of(bytes("own/1"), key)))),
          new Use("put", true, (c, key) -> c.put(key, bytes("2"))),
          new Use("large put", true, (c, key) -> c.put(key, new byte[1 << 20])),
          new Use("putIfAbsent", true, (c, key) -> c.putIfAbsent(key, key)),
          new Use("increment", true, (c, key) -> c.increment(key, 1)),
          new Use("expire", true, (c, key) -> c.expire(key, TTL)),
          new Use("getAndExpire", true, (c, key) -> c.getAndExpire(key, TTL)),
          new Use("delete", true, BatonClient::delete),
          new Use(
              "transaction",
              true,
              (c, key) ->
                  c.transact(
                      tx -> {
                        tx.put(bytes("own/1"), bytes("1"));
                        tx.put(key, bytes("2"));
                        return 0;
                      })));

  /** By command, its words, with K for the key. A command that is added must get a line here. */
  private static final List<String> READS =
      List.of(
          "get K",
          "mget own/1 K",
          "strlen K",
          "getrange K 0 1",
          "substr K 0 1",
          "exists own/1 K",
          "touch own/1 K",
          "type K",
          "ttl K",
          "pttl K",
          "expiretime K",
          "pexpiretime K",
          "watch own/1 K",
          "scan 0 match K*",
          "keys K*");

  private static final List<String> WRITES =
      List.of(
          "set K 2",
          "setnx K 2",
          "setex K 9 2",
          "psetex K 9000 2",
          "getset K 2",
          "getdel K",
          "getex K ex 9",
          "mset own/1 1 K 2",
          "msetnx own/1 1 K 2",
          "delifeq K 1",
          "incr K",
          "decr K",
          "incrby K 2",
          "decrby K 2",
          "incrbyfloat K 1",
          "append K 2",
          "setrange K 0 2",
          "del own/2 K",
          "unlink own/2 K",
          "rename K own/2",
          "rename own/1 K",
          "renamenx K own/2",
          "copy K own/2",
          "copy own/1 K replace",
          "expire K 9",
          "pexpire K 9000",
          "expireat K 1",
          "pexpireat K 1",
          "persist K");

  private static final Set<String> WITHOUT_KEYS =
      Set.of(
          "multi", "exec", "discard", "unwatch", "hello", "auth", "reset", "quit", "ping", "echo",
          "select", "client", "time", "info", "config", "command");

  @TempDir static Path directory;
  private static final Map<Who, String> secrets = new EnumMap<>(Who.class);
  private static SecureNodes cluster;
  private static Node node;
  private static BatonClient owner;

  @BeforeAll
  static void start() throws Exception {
    cluster = new SecureNodes(directory);
    node =
        cluster.start(
            cluster.settings().set(Settings.TLS, TlsMode.AUTO).set(Settings.RESP_PORT, 0));
    owner = cluster.connect(SECRET);
    for (Who who : Who.values()) {
      String[] prefixes = who.seesAll ? new String[0] : new String[] {"another/", "own/"};
      secrets.put(who, who == Who.NODES ? SECRET : cluster.addUser(who.name(), who.role, prefixes));
    }
  }

  @AfterAll
  static void stop() throws Exception {
    cluster.close();
  }

  @ParameterizedTest
  @EnumSource
  void theJavaClient(Who who) {
    BatonClient client = cluster.connect(secrets.get(who));
    for (Use use : USES) {
      for (String key : List.of("own/key", "own", "own0", "other")) {
        long version = owner.put(bytes(key), bytes("1"));
        if (who.may(use.writes, key)) {
          use.call.accept(client, bytes(key));
        } else {
          assertThrows(
              PermissionException.class,
              () -> use.call.accept(client, bytes(key)),
              use.name + " " + key);
          assertUntouched(key, version);
        }
      }
    }
  }

  @Test
  void aPrefixsScansRangesAndWatchesShowNoOtherKeyEvenBesideWiderOnes() throws Exception {
    BatonClient client = cluster.connect(secrets.get(Who.OWN_READER));
    try (Watch wide = owner.watch(bytes("o"));
        Watch narrow = client.watch(bytes("own/"))) {
      List.of("own", "own0", "own/seen").forEach(key -> owner.put(bytes(key), bytes("1")));
      assertArrayEquals(bytes("own/seen"), narrow.poll(Rig.PATIENCE).key());
      byte[] cursor = wide.cursor();
      assertThrows(BatonException.class, () -> client.watch(bytes("o"), cursor).poll(Rig.PATIENCE));
    }
    for (Iterable<Entry> all :
        List.of(client.scan(bytes("own/")), client.range(bytes("own/"), bytes("own0")))) {
      all.forEach(entry -> assertTrue(new String(entry.key(), ISO_8859_1).startsWith("own/")));
    }
    assertThrows(
        PermissionException.class, () -> client.range(bytes("own/"), null).forEach(entry -> {}));
    assertThrows(
        PermissionException.class,
        () -> client.range(bytes("another/"), bytes("own0")).forEach(entry -> {}));
  }

  @ParameterizedTest
  @EnumSource
  void onlyTheNodesSecretGetsAMapping(Who who) {
    BatonClient.Builder client = cluster.client(secrets.get(who)).fabric("shm");
    if (who == Who.NODES) {
      assertEquals("shm", cluster.keep(client.connect()).fabric());
    } else {
      String why = assertThrows(UnavailableException.class, client::connect).getMessage();
      assertTrue(why.contains("does not offer shm: a mapping cannot be taken back"), why);
    }
  }

  @ParameterizedTest
  @EnumSource
  void aBackupTakesAUserThatSeesAllKeys(Who who) throws Exception {
    Path file = directory.resolve(who + ".backup");
    String secret = secrets.get(who);
    BackupTarget target = new BackupTarget(cluster.client(secret), () -> cluster.admin(secret));
    owner.put(bytes("other"), bytes("1"));
    if (who.seesAll) {
      assertTrue(Backup.take(target, file).entries() > 0);
    } else {
      String why = assertThrows(IOException.class, () -> Backup.take(target, file)).getMessage();
      assertTrue(why.contains("the user may not do this"), why);
      assertFalse(Files.exists(file));
    }
  }

  @ParameterizedTest
  @EnumSource
  void theRedisPort(Who who) throws Exception {
    RespTestClient redis = cluster.keep(new RespTestClient(node));
    assertEquals(
        "+OK", redis.call("AUTH", who == Who.NODES ? "default" : who.name(), secrets.get(who)));
    Set<String> tried = new HashSet<>(WITHOUT_KEYS);
    for (String line : Stream.concat(READS.stream(), WRITES.stream()).toList()) {
      for (String key : List.of("own/key", "other")) {
        owner.put(bytes("own/1"), bytes("1"));
        long version = owner.put(bytes(key), bytes("1"));
        String[] words = line.replace("K", key).split(" ", -1);
        tried.add(words[0]);
        boolean may = who.may(WRITES.contains(line), key);
        assertMay(may, redis, words);
        if (!may) {

          redis.call("MULTI");
          assertTrue(redis.call(words).toString().startsWith("-"));
          assertTrue(redis.call("EXEC").toString().startsWith("-EXECABORT"));
          assertUntouched(key, version);
        }
      }
    }
    for (String command : List.of("dbsize", "flushdb", "flushall")) {
      tried.add(command);
      assertMay(who.may(command.startsWith("flush"), ""), redis, new String[] {command});
    }
    assertMay(who.seesAll, redis, new String[] {"keys", "own[/x]*"});
    redis.call("UNWATCH");
    assertMay(who.seesAll, redis, new String[] {"watch", "other"});
    redis.call("MULTI");
    assertEquals(who.seesAll ? List.of("*0") : "*-1", redis.call("EXEC"), "after a WATCH");
    assertEquals(
        ((List<?>) redis.call("COMMAND", "LIST"))
            .stream()
                .skip(1)
                .map(name -> name.toString().substring(1).replaceFirst("\\|.*", ""))
                .collect(Collectors.toSet()),
        tried);
  }

  @Test
  void theNextUserOfARedisConnectionLearnsNothingOfTheKeysThatWereWatched() throws Exception {
    RespTestClient redis = cluster.keep(new RespTestClient(node));
    assertEquals("+OK", redis.call("AUTH", secrets.get(Who.READER)));
    assertEquals("+OK", redis.call("WATCH", "other"));
    assertEquals("+OK", redis.call("AUTH", secrets.get(Who.OWN_READER)));
    redis.call("MULTI");
    assertEquals("*-1", redis.call("EXEC"));
  }

  @Test
  void aRedisConnectionEndsWithItsUserAndASecretIsGoodOnlyForItsOwn() throws Exception {
    String secret = cluster.addUser("passing", Role.WRITE);
    RespTestClient redis = cluster.keep(new RespTestClient(node));
    assertTrue(redis.call("AUTH", "ADMIN", secret).toString().startsWith("-WRONGPASS"));
    assertTrue(
        redis.call("AUTH", secret.replace("passing", "ADMIN")).toString().startsWith("-WRONGPASS"));
    assertEquals("+OK", redis.call("AUTH", secret));
    assertTrue(redis.call("CLIENT", "INFO").toString().contains(" user=passing "));

    cluster.admin(SECRET).change(UserChange.remove("passing"));
    assertThrows(EOFException.class, redis::read);
  }

  @ParameterizedTest
  @EnumSource
  void controlLinks(Who who) throws Exception {
    Map<ControlTopic, Boolean> may = new EnumMap<>(ControlTopic.class);
    for (String topic : "STATUS PROBE CLOCK PING".split(" ", -1)) {
      may.put(ControlTopic.valueOf(topic), true);
    }
    may.put(ControlTopic.VIEW, who.seesAll);
    for (String topic : "REMOVE REPLICAS USERS CHANGE_USER".split(" ", -1)) {
      may.put(ControlTopic.valueOf(topic), who.role == Role.ADMIN);
    }
    for (String topic : "RAFT HEARTBEAT NUDGE FOUND REPORT".split(" ", -1)) {
      may.put(ControlTopic.valueOf(topic), who == Who.NODES);
    }
    assertEquals(EnumSet.allOf(ControlTopic.class), may.keySet());

    DialSettings settings =
        new DialSettings(
            "tcp", Credentials.of(Secret.of(bytes(secrets.get(who)))), Rig.PATIENCE, 1);
    String verifier = ISO_8859_1.decode(SecureNodes.verifierOf(secrets.get(Who.ADMIN))).toString();
    try (LoopThread thread = new LoopThread("test");
        Dialer dialer = new Dialer(thread, settings)) {
      for (ControlTopic topic : ControlTopic.values()) {
        ControlClient client =
            ControlClient.visiting(
                thread.loop(), dialer, Endpoints.describe(node.address()), Rig.PATIENCE);
        // The others are malformed, so that nothing comes of those that are let through.
        byte[] request = topic == ControlTopic.PROBE ? ProbeReply.request(0) : topic.request();
        Object outcome =
            Rig.await(
                AsyncSteps.on(thread, () -> client.call(request))
                    .handle(
                        (answer, failure) ->
                            failure == null ? new String(answer, ISO_8859_1) : failure.getCause()));
        assertEquals(
            may.get(topic), !(outcome instanceof ControlServer.DeniedException), topic.name());
        if (who.role != Role.ADMIN || topic == ControlTopic.USERS) {
          assertEquals(who.role == Role.ADMIN, outcome.toString().contains(verifier), topic.name());
        }
      }
      if (who != Who.NODES) {
        Connector asNode =
            dialer.to(List.of(node.address()), new PeerIntent(0, 1, 0, 0, "").encode());
        String why =
            assertThrows(
                    ExecutionException.class,
                    () -> Rig.await(AsyncSteps.on(thread, asNode::connect)))
                .getMessage();
        assertTrue(why.contains("a node needs the nodes' own secret"), why);
      }
    }
  }

  private static void assertMay(boolean may, RespTestClient redis, String[] words)
      throws IOException {
    String reply = redis.call(words).toString();
    assertTrue(
        may ? !reply.startsWith("-") : reply.startsWith("-NOPERM"), List.of(words) + ": " + reply);
  }

  private static void assertUntouched(String key, long version) {
    Entry entry = owner.getEntry(bytes(key));
    assertEquals(version, entry.version());
    assertTrue(entry.expiresAt().isEmpty());
  }
}
