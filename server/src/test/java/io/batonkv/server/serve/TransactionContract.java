package io.batonkv.server.serve;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.AsyncBatonClient;
import io.batonkv.client.BatonClient;
import io.batonkv.client.Entry;
import io.batonkv.client.InvalidRequestException;
import io.batonkv.client.Transaction;
import io.batonkv.transport.link.Rig;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Consumer;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Transactions and the calls on expiry, through the public client, on any fabric and any store. */
public interface TransactionContract {
  BatonClient client();

  private static byte[] bytes(String text) {
    return text.getBytes(UTF_8);
  }

  private static long number(byte[] value) {
    return value == null ? 0 : Long.parseLong(new String(value, UTF_8));
  }

  private static List<byte[]> keys(String prefix, int count) {
    return IntStream.range(0, count).mapToObj(i -> bytes(prefix + i)).toList();
  }

  private static void add(Transaction tx, byte[] key, long amount) {
    tx.put(key, bytes(Long.toString(number(tx.get(key)) + amount)));
  }

  private static void together(int threads, IntConsumer work) {
    ExecutorService pool = Executors.newFixedThreadPool(threads);
    try {
      IntStream.range(0, threads)
          .mapToObj(i -> CompletableFuture.runAsync(() -> work.accept(i), pool))
          .toList()
          .forEach(CompletableFuture::join);
    } finally {
      pool.shutdown();
    }
  }

  @Test
  default void aTransactionSeesItsOwnWritesAndThenEveryoneDoes() {
    List<byte[]> keys = keys("own", 4);
    long version = client().put(keys.get(0), bytes("old"));
    client().put(keys.get(1), bytes("doomed"));
    String result =
        client()
            .transact(
                tx -> {
                  byte[] value = bytes("new");
                  tx.put(keys.get(0), value);
                  value[0] = 'x';
                  tx.get(keys.get(0))[0] = 'y';
                  tx.delete(keys.get(1));
                  tx.put(keys.get(2), new byte[0], Duration.ofHours(1));
                  tx.delete(keys.get(3));
                  assertEquals(version, tx.version(keys.get(0)));
                  assertArrayEquals(bytes("new"), tx.get(keys.get(0)));
                  assertNull(tx.get(keys.get(1)));
                  assertArrayEquals(bytes("old"), client().get(keys.get(0)));
                  return "done";
                });
    assertEquals("done", result);
    List<String> scanned = new ArrayList<>();
    client()
        .scan(bytes("own"))
        .forEach(
            each ->
                scanned.add(new String(each.key(), UTF_8) + "=" + new String(each.value(), UTF_8)));
    assertEquals(Set.of("own0=new", "own2="), Set.copyOf(scanned));
    assertTrue(client().getEntry(keys.get(0)).version() > version);
    assertNull(client().get(keys.get(1)));
    assertTrue(client().getEntry(keys.get(2)).expiresAt().isPresent());
  }

  @Test
  default void aChangeToAKeyThatWasOnlyReadRunsTheFunctionAgain() {
    List<byte[]> keys = keys("skew", 2);
    AtomicInteger runs = new AtomicInteger();
    client()
        .transact(
            tx -> {
              long seen = number(tx.get(keys.get(0)));
              if (runs.incrementAndGet() == 1) {
                client().put(keys.get(0), bytes("7"));
              }
              add(tx, keys.get(1), seen);
              return null;
            });
    assertEquals(2, runs.get());
    assertEquals(7, number(client().get(keys.get(1))));
  }

  @Test
  default void aKeyThatCameAndWentWasNotAbsentThroughout() {
    List<byte[]> keys = keys("went", 2);
    AtomicInteger runs = new AtomicInteger();
    // The second key exists only while the first does.
    byte[] second =
        client()
            .transact(
                tx -> {
                  assertNull(tx.get(keys.get(0)));
                  boolean disturbed = runs.incrementAndGet() == 1;
                  if (disturbed) {
                    keys.forEach(key -> client().put(key, key));
                  }
                  byte[] seen = tx.get(keys.get(1));
                  if (disturbed) {
                    client().delete(keys.get(1));
                    client().delete(keys.get(0));
                  }
                  return seen;
                });
    assertNull(second);
  }

  @Test
  default void anExceptionWritesNothingAndComesOutOnlyIfTheReadsHeld() {
    List<byte[]> keys = keys("thrown", 3);
    AtomicInteger runs = new AtomicInteger();
    IllegalArgumentException thrown =
        assertThrows(
            IllegalArgumentException.class,
            () ->
                client()
                    .transact(
                        tx -> {
                          tx.put(keys.get(2), bytes("never"));
                          long first = number(tx.get(keys.get(0)));
                          if (runs.incrementAndGet() == 1) {
                            client()
                                .transact(
                                    other -> {
                                      add(other, keys.get(0), 1);
                                      add(other, keys.get(1), 1);
                                      return null;
                                    });
                          }
                          throw first == number(tx.get(keys.get(1)))
                              ? new IllegalArgumentException("equal at " + first)
                              : new IllegalStateException("a state that never was");
                        }));
    assertEquals("equal at 1", thrown.getMessage());
    assertNull(client().get(keys.get(2)));
  }

  @Test
  default void contendedTransfersAuditsAndPlainWritesAllGetThrough() {
    List<byte[]> accounts = keys("account", 5);
    int rounds = 10;
    together(
        16,
        thread -> {
          SplittableRandom random = new SplittableRandom(thread);
          for (int round = 0; round < rounds; round++) {
            byte[] from = accounts.get(random.nextInt(5));
            byte[] to = accounts.get(random.nextInt(5));
            switch (thread % 8) {
              case 0 ->
                  assertEquals(
                      0,
                      (long)
                          client()
                              .transact(
                                  tx ->
                                      accounts.stream()
                                          .mapToLong(key -> number(tx.get(key)))
                                          .sum()));
              case 1 -> client().increment(from, 0);
              case 2 -> client().getAndExpire(from, Duration.ofHours(1));
              default ->
                  client()
                      .transact(
                          tx -> {
                            add(tx, from, -3);
                            add(tx, to, 3);
                            add(tx, bytes("transfers"), 1);
                            return null;
                          });
            }
          }
        });
    assertEquals(
        0, client().multiGet(accounts).stream().mapToLong(TransactionContract::number).sum());
    assertEquals(10L * rounds, number(client().get(bytes("transfers"))));
  }

  @Test
  default void aCommitComesAfterItsThreadsEarlierCalls() {
    List<byte[]> keys = keys("after", 20);
    keys.forEach(key -> assertNotNull(client().async().put(key, bytes("1"))));
    client()
        .transact(
            tx -> {
              keys.forEach(key -> tx.put(key, bytes("2")));
              return null;
            });
    client().multiGet(keys).forEach(value -> assertEquals(2, number(value)));
  }

  @Test
  default void aTransactionPastALimitOrItsEndIsRefused() {
    byte[] first = bytes("limit0");
    Consumer<Transaction> tooManyKeys =
        tx -> keys("limit", 10_001).forEach(key -> tx.put(key, key));
    Consumer<Transaction> tooManyBytes =
        tx -> keys("limit", 17).forEach(key -> tx.put(key, new byte[1 << 20]));
    Map.of("at most 10,000 keys", tooManyKeys, "the most is 17,301,504", tooManyBytes)
        .forEach(
            (words, body) -> {
              String message =
                  assertThrows(
                          InvalidRequestException.class,
                          () ->
                              client()
                                  .transact(
                                      tx -> {
                                        body.accept(tx);
                                        return null;
                                      }))
                      .getMessage();
              assertTrue(message.contains(words), message);
            });
    Transaction escaped = client().transact(tx -> tx);
    assertThrows(InvalidRequestException.class, () -> escaped.put(first, first));
    assertNull(client().get(first));
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 228, 4096, 300_000})
  default void aTouchChangesOnlyTheExpiry(int valueBytes) throws Exception {
    byte[] key = bytes("touch" + valueBytes);
    byte[] value = new byte[valueBytes];
    new Random(valueBytes).nextBytes(value);
    Duration hour = Duration.ofHours(1);
    assertFalse(client().expire(key, hour));
    assertFalse(client().persist(key));
    assertNull(client().getAndExpire(key, hour));
    long version = client().put(key, value);

    assertTrue(client().expire(key, hour));
    Instant first = client().getEntry(key).expiresAt().orElseThrow();
    assertArrayEquals(value, client().getAndExpire(key, hour.multipliedBy(3)));
    assertTrue(client().getEntry(key).expiresAt().orElseThrow().isAfter(first.plus(hour)));
    assertTrue(client().persist(key));
    Entry entry = client().getEntry(key);
    assertEquals(Optional.empty(), entry.expiresAt());
    assertEquals(version, entry.version());
    assertArrayEquals(value, entry.value());

    assertTrue(client().expire(key, Duration.ofMillis(1)));
    Rig.eventually("it expires", () -> client().get(key) == null);
  }

  @Test
  default void onlyTheIncrementThatMakesACounterSetsItsExpiry() {
    byte[] key = bytes("limiter");
    assertEquals(1, client().increment(key, 1, Duration.ofHours(1)));
    assertEquals(2, client().increment(key, 1, Duration.ofDays(9)));
    assertTrue(
        client()
            .getEntry(key)
            .expiresAt()
            .orElseThrow()
            .isBefore(Instant.now().plus(Duration.ofDays(1))));
  }

  @Test
  default void touchesKeepTheirPlaceAmongAThreadsOtherCalls() {
    AsyncBatonClient async = client().async();
    byte[] key = bytes("touchOrder");
    Duration hour = Duration.ofHours(1);
    List<CompletableFuture<?>> calls =
        List.of(
            async.increment(key, 5, hour),
            async.persist(key),
            async.increment(key, 1),
            async.getAndExpire(key, hour).thenApply(TransactionContract::number),
            async.increment(key, 1),
            async.getEntry(key).thenApply(entry -> entry.expiresAt().isPresent()),
            async.delete(key),
            async.expire(key, hour));
    assertEquals(
        List.of(5L, true, 6L, 6L, 7L, true, true, false),
        calls.stream().map(CompletableFuture::join).toList());
    assertEquals(0, (long) async.transact(tx -> tx.version(key), Runnable::run).join());
  }
}
