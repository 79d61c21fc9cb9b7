package io.batonkv.server.serve;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assertions.fail;

import io.batonkv.client.AsyncBatonClient;
import io.batonkv.client.BatonClient;
import io.batonkv.client.Entry;
import io.batonkv.client.InvalidRequestException;
import io.batonkv.client.KeyRange;
import io.batonkv.client.UnavailableException;
import io.batonkv.transport.link.Rig;
import java.io.IOException;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The public client against a real node, on any fabric. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
abstract class ClientContract implements TransactionContract, WatchContract {
  private static final int MAX_VALUE_BYTES = 16 << 20;

  Node node;
  BatonClient client;

  abstract String fabric();

  boolean readsOneSided() {
    return !fabric().equals("tcp");
  }

  int rangeRounds() {
    return 40;
  }

  @BeforeAll
  void start() throws IOException {
    node = Node.start(settings().build());
    client = connect(node);
  }

  @AfterAll
  void stop() throws IOException {
    client.close();
    node.close();
  }

  NodeSettings.Builder settings() {
    return NodeSettings.builder().port(0).fabrics(List.of(fabric())).workers(2).regionSize(1 << 20);
  }

  BatonClient.Builder clientOf(Node to) {
    return BatonClient.builder()
        .nodes("127.0.0.1:" + to.port())
        .fabric(fabric())
        .timeout(Rig.PATIENCE);
  }

  BatonClient connect(Node to) {
    return clientOf(to).connect();
  }

  @Override
  public BatonClient client() {
    return client;
  }

  static byte[] bytes(String text) {
    return text.getBytes(UTF_8);
  }

  long metric(String name) {
    return (Long) node.metrics().getGauges().get(name).getValue();
  }

  @Test
  void aTransactionThatOnlyReadsSendsNoRequestWhereGetsAreOneSided() throws Exception {
    List<byte[]> keys = IntStream.range(0, 10).mapToObj(i -> bytes("audited" + i)).toList();
    // Other tests fill the shared node's region, which then serves some keys only by RPC.
    try (Node roomy = Node.start(settings().build());
        BatonClient auditor = connect(roomy)) {
      keys.subList(0, 8).forEach(key -> auditor.put(key, key));
      // A lease may lapse, or a shard be resized, in any one try.
      Rig.eventually(
          "one sends only what its fabric needs",
          () -> {
            long before = dataRequests(roomy);
            assertEquals(
                8,
                (long)
                    auditor.transact(
                        tx -> keys.stream().filter(key -> tx.get(key) != null).count()));
            return dataRequests(roomy) - before == (readsOneSided() ? 0 : 19);
          });
    }
  }

  private static long dataRequests(Node of) {
    return Stream.of("get", "validate", "reserve", "commit")
        .mapToLong(op -> (Long) of.metrics().getGauges().get("requests." + op).getValue())
        .sum();
  }

  @Test
  void putGetAndDelete() {
    byte[] key = bytes("plain");
    assertEquals(fabric(), client.fabric());
    assertNull(client.get(key));
    long version = client.put(key, bytes("one"));
    assertArrayEquals(bytes("one"), client.get(key));
    assertEquals(version, client.getEntry(key).version());
    assertTrue(client.delete(key));
    assertFalse(client.delete(key));
    assertNull(client.getEntry(key));
    assertTrue(client.put(key, bytes("two")) > version);
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 1, 300, 4096, 20_000, 70_000, 300_000, MAX_VALUE_BYTES})
  void valuesOfEverySizeComeBackUnderTheLongestKey(int size) {
    byte[] key = Rig.randomBytes(1024, size);
    byte[] value = Rig.randomBytes(size, size);
    client.put(key, value);
    assertArrayEquals(value, client.get(key));
    assertTrue(client.delete(key));
  }

  @Test
  void inputPastALimitIsRefusedWithItsSize() {
    assertInvalid("the key has 0 bytes", () -> client.get(new byte[0]));
    assertInvalid("the key has 1025 bytes", () -> client.put(new byte[1025], new byte[1]));
    assertInvalid(
        "the value has 16777217 bytes",
        () -> client.put(bytes("k"), new byte[MAX_VALUE_BYTES + 1]));
    assertInvalid("time to live", () -> client.put(bytes("k"), new byte[1], Duration.ZERO));
    assertInvalid("not a version", () -> client.delete(bytes("k"), -1));
    assertInvalid(
        "the key has 0 bytes",
        () -> client.multiPut(List.of(bytes("k"), new byte[0]), List.of(bytes("a"), bytes("b"))));
    assertNull(client.get(bytes("k")));
    assertInstanceOf(
        InvalidRequestException.class,
        assertThrows(CompletionException.class, client.async().get(new byte[0])::join).getCause());
  }

  @Test
  void getFillsTheCallersBufferOrLeavesItAlone() {
    client.put(bytes("into"), bytes("12345"));
    ByteBuffer buffer = ByteBuffer.allocateDirect(8).position(1);

    assertEquals(-1, client.get(bytes("not there"), buffer));
    assertEquals(5, client.get(bytes("into"), buffer));
    assertInvalid(
        "5 bytes, and the buffer has room for 2", () -> client.get(bytes("into"), buffer));
    assertEquals("12345", UTF_8.decode(buffer.flip().position(1)).toString());
  }

  /** A lone caller runs the client's loop itself, and must not run another's callbacks with it. */
  @Test
  void futuresCompleteOnTheClientsThreadWhileALoneCallerKeepsItBusy() throws Exception {
    byte[] key = bytes("lone");
    AtomicBoolean calling = new AtomicBoolean(true);
    Executor lone = task -> new Thread(task, "lone").start();
    CompletableFuture<Long> sum =
        CompletableFuture.supplyAsync(
            () -> {
              long calls = 0;
              while (calling.get()) {
                assertEquals(++calls, client.increment(key, 1));
              }
              return calls;
            },
            lone);
    for (int i = 0; i < 30; i++) {
      assertNotEquals(
          "lone",
          Rig.await(client.async().get(key).thenApply(value -> Thread.currentThread().getName())));
      LockSupport.parkNanos(MILLISECONDS.toNanos(2));
    }
    calling.set(false);
    assertEquals(Rig.await(sum), client.increment(key, 0));
  }

  @Test
  void aCallerThatHasBeenReadingAloneFindsTheClientClosed() {
    byte[] key = bytes("until closed");
    BatonClient own = connect(node);
    own.put(key, key);
    for (int i = 0; i < 100; i++) {
      assertArrayEquals(key, own.get(key));
    }
    own.close();
    assertThrows(UnavailableException.class, () -> own.get(key));
  }

  @Test
  void conditionalWritesApplyOnlyToTheVersionTheyName() {
    byte[] key = bytes("conditional");
    long first = client.putIfAbsent(key, bytes("a")).orElseThrow();
    assertTrue(client.putIfAbsent(key, bytes("b")).isEmpty());
    long second = client.compareAndSet(key, first, bytes("c")).orElseThrow();
    assertTrue(client.compareAndSet(key, first, bytes("d")).isEmpty());
    assertFalse(client.delete(key, first));
    assertArrayEquals(bytes("c"), client.get(key));
    assertTrue(client.delete(key, second));
    assertTrue(client.compareAndSet(key, second, bytes("e")).isEmpty());
  }

  @Test
  void anEntryExpiresUnlessItIsOverwritten() throws Exception {
    client.put(bytes("kept"), bytes("a"), Duration.ofMillis(50));
    client.put(bytes("kept"), bytes("b"));
    client.put(bytes("long"), bytes("1"), Duration.ofHours(1));
    client.put(bytes("brief"), bytes("1"), Duration.ofMillis(100));

    Rig.eventually("expiry", () -> client.get(bytes("brief")) == null);
    assertArrayEquals(bytes("b"), client.get(bytes("kept")));
    assertArrayEquals(bytes("1"), client.get(bytes("long")));
    assertTrue(client.putIfAbsent(bytes("brief"), bytes("2")).isPresent());
  }

  /** Where there are READs, the sizes take a bucket, a record, and then an RPC. */
  @ParameterizedTest
  @ValueSource(ints = {0, 4096, 300_000, MAX_VALUE_BYTES})
  void everyEntryHasItsExpiry(int size) throws Exception {
    byte[] key = bytes("expiry of " + size);
    byte[] value = Rig.randomBytes(size, size);
    Duration ttl = Duration.ofHours(1);
    long beforeMs = System.currentTimeMillis();
    client.put(key, value, ttl);
    long afterMs = System.currentTimeMillis();

    Optional<Instant> expiry = client.scan(key).iterator().next().expiresAt();
    long putAtMs = expiry.orElseThrow().minus(ttl).toEpochMilli();
    assertTrue(putAtMs >= beforeMs && putAtMs <= afterMs + 1, putAtMs - beforeMs + " ms");
    assertEveryReadGives(key, value, expiry);

    client.put(key, value);
    assertEveryReadGives(key, value, Optional.empty());
    assertTrue(client.delete(key));
  }

  private void assertEveryReadGives(byte[] key, byte[] value, Optional<Instant> expiry)
      throws Exception {
    // The second of these may share the answer to the first.
    var first = client.async().getEntry(key);
    var second = client.async().getEntry(key);
    List<Entry> entries = new ArrayList<>(List.of(Rig.await(first), Rig.await(second)));
    entries.add(client.getEntry(key));
    client.scan(key).forEach(entries::add);
    entries.add(client.range(key, null).iterator().next());
    if (readsOneSided() && value.length <= 4096) {
      Rig.eventually(
          "a blocking GET is a READ", () -> isRead(() -> entries.add(client.getEntry(key))));
      Rig.eventually(
          "a future's GET is a READ",
          () -> isRead(() -> entries.add(client.async().getEntry(key).join())));
    }
    for (Entry entry : entries) {
      assertArrayEquals(value, entry.value());
      assertEquals(expiry, entry.expiresAt());
    }
  }

  private boolean isRead(Runnable get) {
    long requests = metric("requests.get");
    get.run();
    return metric("requests.get") == requests;
  }

  @Test
  void aCounterIsDecimalTextAndRefusesToOverflow() {
    byte[] key = bytes("counter");
    assertEquals(Long.MIN_VALUE, client.increment(key, Long.MIN_VALUE));
    assertInvalid("does not fit", () -> client.increment(key, -1));
    assertEquals(-1, client.increment(key, Long.MAX_VALUE));
    assertArrayEquals(bytes("-1"), client.get(key));
    for (String notANumber :
        List.of(
            "", "-", "1.5", " 1", "9223372036854775808", "-9223372036854775809", "1".repeat(30))) {
      client.put(key, bytes(notANumber));
      assertInvalid("not a 64-bit decimal integer", () -> client.increment(key, 1));
    }
  }

  @Test
  void threadsShareOneLinkAndLoseNoIncrement() throws Exception {
    long links = metric("links.opened");
    inParallel(
        8, thread -> IntStream.range(0, 100).forEach(i -> client.increment(bytes("shared"), 1)));

    assertArrayEquals(bytes("800"), client.get(bytes("shared")));
    assertEquals(links, metric("links.opened"));
  }

  @Test
  void manyKeysGoInOneCallAndAScanFindsEachOnce() {
    List<byte[]> keys = IntStream.range(0, 1500).mapToObj(i -> bytes("many/" + i)).toList();
    List<byte[]> values =
        IntStream.range(0, 1500)
            .mapToObj(i -> Rig.randomBytes(i % 500 == 0 ? 280_000 : i, i))
            .toList();
    List<Long> versions = client.multiPut(keys, values);
    assertArrayEquals(values.toArray(), client.multiGet(keys).toArray());
    assertNull(client.multiGet(List.of(keys.get(0), bytes("not there"))).get(1));

    BitSet seen = new BitSet();
    for (Entry entry : client.scan(bytes("many/"))) {
      int i = Integer.parseInt(new String(entry.key(), UTF_8).substring(5));
      assertFalse(seen.get(i));
      seen.set(i);
      assertArrayEquals(values.get(i), entry.value());
      assertEquals(versions.get(i), entry.version());
      // Neither of these may make the scan skip or repeat a key.
      if (i % 10 == 0) {
        client.delete(entry.key());
        client.put(bytes("other/" + i), entry.key());
      }
    }
    assertEquals(keys.size(), seen.cardinality());
  }

  @Test
  void aRangeGivesWhatASortedMapDoesInEitherDirection() throws Exception {
    SplittableRandom random = new SplittableRandom(1);
    NavigableMap<byte[], byte[]> model = new TreeMap<>(Arrays::compareUnsigned);
    List<Future<?>> writes = new ArrayList<>();
    for (int round = 0; round < rangeRounds(); round++) {
      for (int i = 0; i < (round == 0 ? 1500 : 10); i++) {
        byte[] key = rangeKey(random);
        if (i % 5 == 4) {
          model.remove(key);
          writes.add(client.async().delete(key));
        } else {
          model.put(key, Rig.randomBytes(i % 400 == 7 ? 300_000 : i % 50, i));
          // Nothing waits for these, but a range comes after its thread's earlier calls.
          writes.add(client.async().put(key, model.get(key)));
        }
      }
      byte[] from = round % 4 == 0 ? new byte[] {-1} : rangeKey(random);
      byte[] to = round % 3 == 0 ? null : rangeKey(random);
      int limit = round % 5 == 0 ? Integer.MAX_VALUE : random.nextInt(100);
      NavigableMap<byte[], byte[]> within = new TreeMap<>(model.tailMap(from, true));
      within = to == null ? within : within.headMap(to, false);
      KeyRange range = KeyRange.of(from, to).limit(limit);

      assertEntries(within, limit, client.range(range));
      assertEntries(within.descendingMap(), limit, client.range(range.reversed()));
      List<Entry> visited = new ArrayList<>();
      Rig.await(client.async().range(from, to, visited::add));
      assertEntries(within, Integer.MAX_VALUE, visited);
    }
    assertEntries(model, Integer.MAX_VALUE, client.range(KeyRange.startingWith(new byte[] {-1})));
    assertTrue(writes.stream().allMatch(Future::isDone));
    assertFalse(client.range(null, new byte[0]).iterator().hasNext());
    assertInvalid("the bound has 1026 bytes", () -> client.range(new byte[1026], null));
    assertInvalid("the limit is -1", () -> KeyRange.of(null, null).limit(-1));
  }

  /**
   * Above the other tests' keys. Many are prefixes of others, and some have the greatest length.
   */
  private static byte[] rangeKey(SplittableRandom random) {
    byte[] key = new byte[random.nextInt(50) == 0 ? 1024 : random.nextInt(1, 9)];
    for (int i = 0; i < key.length; i++) {
      key[i] = i == 0 || i > 8 ? -1 : new byte[] {0, 127, -128, -1}[random.nextInt(4)];
    }
    return key;
  }

  private static void assertEntries(
      Map<byte[], byte[]> expected, int limit, Iterable<Entry> range) {
    List<Entry> actual = new ArrayList<>();
    range.forEach(actual::add);
    assertArrayEquals(
        expected.keySet().stream().limit(limit).toArray(),
        actual.stream().map(Entry::key).toArray());
    assertArrayEquals(
        expected.values().stream().limit(limit).toArray(),
        actual.stream().map(Entry::value).toArray());
  }

  @Test
  void theFuturesDoTheSame() throws Exception {
    AsyncBatonClient async = client.async();
    byte[] key = bytes("future");
    long first = Rig.await(async.putIfAbsent(key, bytes("1"), Duration.ofHours(1))).orElseThrow();
    assertEquals(3, Rig.await(async.increment(key, 2)));
    assertTrue(Rig.await(async.compareAndSet(key, first, bytes("x"))).isEmpty());
    assertEquals(1, Rig.await(async.get(key, ByteBuffer.allocate(1))));
    List<Entry> scanned = new ArrayList<>();
    Rig.await(async.scan(key, scanned::add));
    assertEquals(
        List.of(Rig.await(async.getEntry(key)).version()),
        scanned.stream().map(Entry::version).toList());
    assertTrue(Rig.await(async.delete(key, scanned.get(0).version())));
    assertNull(Rig.await(async.get(key)));
  }

  @Test
  void aCallerMayReuseItsArraysAndListsAsSoonAsAFutureIsReturned() throws Exception {
    byte[] key = bytes("reused?");
    byte[] value = new byte[1];
    List<byte[]> keys = new ArrayList<>();
    List<Future<?>> puts = new ArrayList<>();
    List<Future<Entry>> entries = new ArrayList<>();
    for (byte i = 0; i < 100; i++) {
      key[6] = i;
      value[0] = i;
      keys.add(key);
      puts.add(
          i % 2 == 0
              ? client.async().put(key, value)
              : client.async().multiPut(keys, List.of(value)));
      keys.clear();
      entries.add(client.async().getEntry(key));
    }
    for (byte i = 0; i < 100; i++) {
      key[6] = i;
      Rig.await(puts.get(i));
      assertArrayEquals(new byte[] {i}, client.get(key));
      assertArrayEquals(key, Rig.await(entries.get(i)).key());
    }
  }

  @Test
  void aThreadsCallsOnOneKeyTakeEffectInOrderThoughItWaitsForNone() throws Exception {
    AsyncBatonClient async = client.async();
    byte[] key = bytes("in order");
    byte[] large = new byte[200_000];
    for (int i = 0; i < 30; i++) {
      byte[] value = bytes(String.valueOf(10 * i));
      byte[] sum = bytes(String.valueOf(10 * i + 1));
      Future<?> overwritten = async.multiPut(List.of(key, key), List.of(large, value));
      Future<byte[]> read = async.get(key);
      Future<List<byte[]>> reads = async.multiGet(List.of(key, key));
      Future<Long> incremented = async.increment(key, 1);
      byte[] waitedFor =
          switch (i % 3) {
            case 0 -> client.get(key);
            case 1 -> client.multiGet(List.of(key)).get(0);
            default -> client.scan(key).iterator().next().value();
          };
      Future<byte[]> beforeDelete = async.get(key);
      assertTrue(client.delete(key));

      Rig.await(overwritten);
      assertArrayEquals(value, Rig.await(read));
      assertArrayEquals(new byte[][] {value, value}, Rig.await(reads).toArray());
      assertEquals(10L * i + 1, Rig.await(incremented));
      assertArrayEquals(sum, waitedFor);
      assertArrayEquals(sum, Rig.await(beforeDelete));
    }
  }

  @Test
  void aScanFailsWithWhateverItsActionThrows() {
    byte[] key = bytes("thrown");
    client.put(key, key);
    Future<?> misread = client.async().scan(key, entry -> ByteBuffer.wrap(entry.value()).getLong());
    Future<?> failed = client.async().scan(key, entry -> fail("an error, not an exception"));
    assertInstanceOf(
        AssertionError.class,
        assertThrows(ExecutionException.class, () -> Rig.await(failed)).getCause());
    assertInstanceOf(
        BufferUnderflowException.class,
        assertThrows(ExecutionException.class, () -> Rig.await(misread)).getCause());
  }

  @Test
  void readersRacingEveryKindOfChangeSeeOnlyCurrentValues() throws Exception {
    List<KeyHistory> keys =
        IntStream.range(0, 8).mapToObj(i -> new KeyHistory(bytes("race" + i))).toList();
    CountDownLatch writers = new CountDownLatch(3);
    inParallel(
        6,
        thread -> {
          SplittableRandom random = new SplittableRandom(thread);
          if (thread >= 3) {
            while (writers.getCount() > 0) {
              KeyHistory key = keys.get(random.nextInt(keys.size()));
              int floor = key.beginRead(System.currentTimeMillis());
              byte[] seen = client.get(key.key);
              key.endRead(floor, seen, System.currentTimeMillis());
            }
            return;
          }
          try {
            for (int i = 0; i < 600; i++) {
              if (thread == 2) {
                // Ten times the region in all, which keeps evicting the others.
                client.put(bytes("filler" + i), new byte[18_000]);
              } else {
                change(keys.get(2 * random.nextInt(4) + thread), random);
              }
            }
          } finally {
            writers.countDown();
          }
        });
  }

  @Test
  void aClientOutlivesARestartWhichKeepsTheData(@TempDir Path directory) throws IOException {
    Node first = Node.start(settings().dataDir(directory).build());
    try (BatonClient survivor = connect(first)) {
      long version = survivor.put(bytes("saved"), bytes("before"));
      survivor.put(bytes("deleted"), bytes("x"));
      survivor.delete(bytes("deleted"));
      first.close();
      try (Node second =
          Node.start(settings().dataDir(directory).port(first.port()).workers(3).build())) {
        assertEquals(version, survivor.getEntry(bytes("saved")).version());
        assertArrayEquals(bytes("before"), survivor.get(bytes("saved")));
        assertNull(survivor.get(bytes("deleted")));
        assertTrue(survivor.put(bytes("saved"), bytes("after")) > version);
        assertEquals(first.port(), second.port());
      }
    }
  }

  @Test
  void aScanGoesOnAfterARestartWithOtherWorkers(@TempDir Path directory) throws IOException {
    Node first = Node.start(settings().dataDir(directory).workers(3).build());
    try (BatonClient survivor = connect(first)) {
      for (int i = 0; i < 30; i++) {
        survivor.put(bytes("k" + i), bytes("v"));
      }
      Iterator<Entry> scan = survivor.scan(new byte[0]).iterator();
      List<Entry> seen = new ArrayList<>(List.of(scan.next()));
      first.close();
      try (Node second =
          Node.start(settings().dataDir(directory).port(first.port()).workers(1).build())) {
        scan.forEachRemaining(seen::add);

        assertEquals(30, seen.size());
        assertEquals(
            30, seen.stream().map(entry -> ByteBuffer.wrap(entry.key())).distinct().count());
        assertEquals(first.port(), second.port());
      }
    }
  }

  private void change(KeyHistory key, SplittableRandom random) {
    int choice = random.nextInt(8);
    long ttlMs = choice == 1 ? 1 + random.nextInt(10) : 0;
    if (choice == 0) {
      key.beginDelete();
      client.delete(key.key);
    } else {
      byte[] value =
          key.beginPut(
              new int[] {16, 150, 3000}[random.nextInt(3)], ttlMs, System.currentTimeMillis());
      long version =
          ttlMs == 0
              ? client.put(key.key, value)
              : client.put(key.key, value, Duration.ofMillis(ttlMs));
      assertTrue(version > 0);
    }
    key.acknowledge(ttlMs, System.currentTimeMillis());
  }

  static void inParallel(int threads, IntConsumer body) throws Exception {
    Executor ownThread = task -> new Thread(task).start();
    for (Future<?> done :
        IntStream.range(0, threads)
            .mapToObj(i -> CompletableFuture.runAsync(() -> body.accept(i), ownThread))
            .toList()) {
      done.get(3 * Rig.PATIENCE.toSeconds(), SECONDS);
    }
  }

  static void assertInvalid(String words, Runnable call) {
    String message = assertThrows(InvalidRequestException.class, call::run).getMessage();
    assertTrue(message.contains(words), message);
  }
}
