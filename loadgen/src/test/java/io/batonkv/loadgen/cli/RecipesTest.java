package io.batonkv.loadgen.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.BatonClient;
import io.batonkv.client.Change;
import io.batonkv.client.ChangesLostException;
import io.batonkv.client.Entry;
import io.batonkv.client.KeyRange;
import io.batonkv.client.UnavailableException;
import io.batonkv.client.Watch;
import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.serve.Settings;
import io.batonkv.transport.link.Rig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.OptionalLong;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.Function;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Runs the code of docs/recipes.md, which must be the same as the code here. */
@Timeout(60)
class RecipesTest {
  private static final Path PAGE = Path.of("../docs/recipes.md");
  private static final Path SOURCE =
      Path.of("src/test/java/io/batonkv/loadgen/cli/RecipesTest.java");

  private static Node node;
  private static BatonClient client;

  @BeforeAll
  static void start() throws IOException {
    node = Node.start(NodeSettings.builder().port(0).workers(2).maxData(16 << 20).build());
    client = BatonClient.connect("127.0.0.1:" + node.port());
  }

  @AfterAll
  static void stop() throws IOException {
    client.close();
    node.close();
  }

  @Test
  void thePageShowsTheCodeThatIsTested() throws IOException {
    String source = Files.readString(SOURCE).replaceAll("\\s", "");
    List<String> samples = ManualTest.javaSamplesOf(PAGE);
    assertFalse(samples.isEmpty());
    samples.forEach(sample -> assertTrue(source.contains(sample.replaceAll("\\s", "")), sample));
  }

  static byte[] session(BatonClient client, String id) {
    return client.getAndExpire(bytes("session:" + id), Duration.ofMinutes(30));
  }

  static void logIn(BatonClient client, String id, byte[] state) {
    client.put(bytes("session:" + id), state, Duration.ofMinutes(30));
  }

  @Test
  void usingASessionPutsOffItsEnd() {
    assertNull(session(client, "7"));
    logIn(client, "7", bytes("cart"));
    client.expire(bytes("session:7"), Duration.ofMinutes(5));
    assertArrayEquals(bytes("cart"), session(client, "7"));
    Instant end = client.getEntry(bytes("session:7")).expiresAt().orElseThrow();
    assertTrue(end.isAfter(Instant.now().plus(Duration.ofMinutes(25))));
  }

  static byte[] cached(BatonClient client, byte[] key, Function<byte[], byte[]> load) {
    byte[] value = client.get(key);
    if (value == null) {
      value = load.apply(key);
      client.putIfAbsent(key, value, Duration.ofMinutes(10));
    }
    return value;
  }

  @Test
  void aCacheLoadsPopularKeysOnceAndNeverFills() throws IOException {
    NodeSettings.Builder settings = NodeSettings.builder().port(0).maxData(1 << 20);
    try (Node cache = Node.start(settings.parse(Settings.WHEN_FULL, "evict").build());
        BatonClient user =
            BatonClient.builder().nodes("127.0.0.1:" + cache.port()).fabric("tcp").connect()) {
      AtomicInteger loads = new AtomicInteger();
      for (int i = 0; i < 400; i++) {
        for (String key : List.of("popular", "rare" + i)) {
          byte[] value =
              cached(
                  user,
                  bytes(key),
                  missing -> {
                    loads.incrementAndGet();
                    return Arrays.copyOf(missing, 10_000);
                  });
          assertArrayEquals(Arrays.copyOf(bytes(key), 10_000), value);
        }
      }
      assertEquals(401, loads.get());
      assertNull(user.get(bytes("rare0")));
    }
  }

  static boolean admits(BatonClient client, String user, int limit, Duration window) {
    return client.increment(bytes("calls:" + user), 1, window) <= limit;
  }

  @Test
  void aLimiterAdmitsSoManyInEachWindow() throws Exception {
    Duration window = Duration.ofHours(1);
    assertEquals(
        3, IntStream.range(0, 10).parallel().filter(i -> admits(client, "7", 3, window)).count());
    assertTrue(client.getEntry(bytes("calls:7")).expiresAt().isPresent());
    endSoon(bytes("calls:7"));
    assertTrue(admits(client, "7", 3, window));
  }

  static OptionalLong lock(BatonClient client, byte[] lock, Duration lease) {
    return client.putIfAbsent(lock, bytes("held"), lease);
  }

  static boolean writeIfHeld(
      BatonClient client, byte[] lock, long token, byte[] key, byte[] value) {
    return client.transact(
        tx -> {
          boolean held = tx.version(lock) == token;
          if (held) {
            tx.put(key, value);
          }
          return held;
        });
  }

  static void unlock(BatonClient client, byte[] lock, long token) {
    client.delete(lock, token);
  }

  @Test
  void aHolderWhoseLeaseHasEndedCanNeitherWriteNorUnlock() throws Exception {
    byte[] lock = bytes("lock");
    byte[] key = bytes("guarded");
    long first = lock(client, lock, Duration.ofHours(1)).orElseThrow();
    assertTrue(lock(client, lock, Duration.ofHours(1)).isEmpty());
    endSoon(lock);
    long second = lock(client, lock, Duration.ofHours(1)).orElseThrow();
    assertTrue(second > first);
    unlock(client, lock, first);
    assertTrue(writeIfHeld(client, lock, second, key, bytes("second")));
    assertFalse(writeIfHeld(client, lock, first, key, bytes("first")));
    assertArrayEquals(bytes("second"), client.get(key));
    unlock(client, lock, second);
    assertNull(client.get(lock));
  }

  static boolean transfer(BatonClient client, byte[] from, byte[] to, long amount) {
    return client.transact(
        tx -> {
          long balance = number(tx.get(from));
          if (balance < amount) {
            return false;
          }
          tx.put(from, bytes(Long.toString(balance - amount)));
          tx.put(to, bytes(Long.toString(number(tx.get(to)) + amount)));
          return true;
        });
  }

  @Test
  void transfersNeverOverdraw() {
    byte[] from = bytes("from");
    client.increment(from, 100);
    assertEquals(
        3,
        IntStream.range(0, 10)
            .parallel()
            .filter(i -> transfer(client, from, bytes("to"), 30))
            .count());
    assertTrue(transfer(client, from, from, 10));
    assertEquals(10, number(client.get(from)));
    assertEquals(90, number(client.get(bytes("to"))));
  }

  static void place(BatonClient client, long user, Instant time, String id, byte[] order) {
    byte[] key = bytes("order/" + id);
    byte[] listing =
        bytes(String.format(Locale.ROOT, "orders-of/%d/%015d/%s", user, time.toEpochMilli(), id));
    client.transact(
        tx -> {
          tx.put(key, order);
          tx.put(listing, key);
          return null;
        });
  }

  static List<byte[]> latestOrders(BatonClient client, long user, int count) {
    KeyRange listings = KeyRange.startingWith(bytes("orders-of/" + user + "/"));
    List<byte[]> keys = new ArrayList<>();
    for (Entry listing : client.range(listings.reversed().limit(count))) {
      keys.add(listing.value());
    }
    return client.multiGet(keys);
  }

  @Test
  void anIndexGivesAUsersLatestOrdersAndNoOneElses() {
    for (int i = 0; i < 30; i++) {
      // Times have from one to three digits, and one user's number begins the other's.
      place(client, i % 2 == 0 ? 7 : 70, Instant.ofEpochMilli(4L * i), "id" + i, bytes("" + i));
    }
    assertEquals(
        List.of(28L, 26L, 24L, 22L),
        latestOrders(client, 7, 4).stream().map(RecipesTest::number).toList());
    assertEquals(15, latestOrders(client, 70, 100).size());
    assertEquals(List.of(), latestOrders(client, 8, 10));
  }

  static void followSettings(BatonClient client, Map<String, String> settings) {
    byte[] prefix = bytes("settings/");
    while (!Thread.currentThread().isInterrupted()) {
      try (Watch watch = client.watch(prefix)) {
        Map<String, String> loaded = new HashMap<>();
        for (Entry entry : client.scan(prefix)) {
          loaded.put(new String(entry.key(), UTF_8), new String(entry.value(), UTF_8));
        }
        settings.putAll(loaded);
        settings.keySet().retainAll(loaded.keySet());
        while (!Thread.currentThread().isInterrupted()) {
          Change change = watch.poll(Duration.ofMinutes(1));
          if (change != null && change.value() != null) {
            settings.put(new String(change.key(), UTF_8), new String(change.value(), UTF_8));
          } else if (change != null) {
            settings.remove(new String(change.key(), UTF_8));
          }
        }
      } catch (ChangesLostException | UnavailableException e) {
        LockSupport.parkNanos(Duration.ofSeconds(1).toNanos());
      }
    }
  }

  @Test
  void settingsAreLoadedAndThenFollowed() throws Exception {
    Map<String, String> settings = new ConcurrentHashMap<>(Map.of("settings/stale", "x"));
    client.put(bytes("settings/a"), bytes("1"));
    Thread follower = new Thread(() -> followSettings(client, settings));
    follower.start();
    Rig.eventually("it loads", () -> settings.equals(Map.of("settings/a", "1")));
    client.put(bytes("settings/b"), bytes("2"));
    client.delete(bytes("settings/a"));
    Rig.eventually("it follows", () -> settings.equals(Map.of("settings/b", "2")));
    follower.interrupt();
    follower.join();
  }

  private static void endSoon(byte[] key) throws Exception {
    client.expire(key, Duration.ofMillis(1));
    Rig.eventually("it expires", () -> client.get(key) == null);
  }

  private static byte[] bytes(String text) {
    return text.getBytes(UTF_8);
  }

  private static long number(byte[] value) {
    return value == null ? 0 : Long.parseLong(new String(value, UTF_8));
  }
}
