package io.batonkv.server.serve;

import static io.batonkv.server.serve.ClientContract.bytes;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.BatonClient;
import io.batonkv.client.Change;
import io.batonkv.client.InvalidRequestException;
import io.batonkv.client.Watch;
import io.batonkv.transport.link.Rig;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** What watches do on every fabric. */
interface WatchContract {
  BatonClient client();

  @Test
  default void aWatchSeesEachKindOfChangeUnderItsPrefixButNoTouch() {
    byte[] key = bytes("kinds/a");
    client().put(key, bytes("before"));
    try (Watch watch = client().watch(bytes("kinds/"))) {
      assertNull(watch.poll(Duration.ofMillis(1)));
      client().put(bytes("kinds"), bytes("outside"));
      long version = client().put(key, bytes("1"), Duration.ofHours(1));
      Change first = watch.poll(Rig.PATIENCE);
      assertEquals(version, first.version());
      assertEquals(client().getEntry(key).expiresAt(), first.expiresAt());

      client().persist(key);
      client().increment(key, 1);
      client().putIfAbsent(key, bytes("refused"));
      client().delete(key);
      client().put(key, new byte[0], Duration.ofMillis(1));
      for (String expected : List.of("kinds/a=2", "kinds/a gone", "kinds/a=", "kinds/a gone")) {
        Change change = watch.poll(Rig.PATIENCE);
        assertEquals(expected, describe(change));
        assertTrue(change.version() > version);
        version = change.version();
      }

      client()
          .transact(
              tx -> {
                tx.put(bytes("kinds/b"), bytes("x"));
                tx.put(bytes("kinds/c"), bytes("y"));
                return null;
              });
      assertEquals(
          List.of("kinds/b=x", "kinds/c=y"),
          Stream.generate(() -> describe(watch.poll(Rig.PATIENCE))).limit(2).sorted().toList());
      assertNull(watch.poll(Duration.ofMillis(1)));
    }
  }

  @Test
  default void aChainOfCursorsGivesEachChangeOnceAndInOrder() throws Exception {
    byte[] prefix = bytes("chain/");
    List<byte[]> keys = IntStream.range(0, 50).mapToObj(i -> bytes("chain/" + i)).toList();
    byte[] cursor;
    try (Watch watch = client().watch(prefix)) {
      cursor = watch.cursor();
    }
    CompletableFuture<?> writer =
        CompletableFuture.runAsync(
            () -> IntStream.range(0, 600).forEach(i -> client().increment(keys.get(i % 50), 1)));
    Map<String, Integer> counts = new HashMap<>();
    for (int link = 0; link < 6; link++) {
      try (Watch watch = client().watch(prefix, cursor)) {
        for (int i = 0; i < 100; i++) {
          Change change = watch.poll(Rig.PATIENCE);
          String key = new String(change.key(), UTF_8);
          assertEquals(key + "=" + counts.merge(key, 1, Integer::sum), describe(change));
        }
        cursor = watch.cursor();
      }
    }
    Rig.await(writer);
  }

  /** They are more than a link may have at another worker, so their waits must take no place. */
  @Test
  default void manyWatchesOnOneLinkEachGetTheirOwnChanges() {
    List<Watch> watches = new ArrayList<>();
    for (int i = 0; i < 70; i++) {
      watches.add(client().watch(bytes("crowd/" + "x".repeat(i % 2))));
      assertNull(watches.get(i).poll(Duration.ZERO));
    }
    byte[] large = Rig.randomBytes(300_000, 1);
    client().put(bytes("crowd/"), bytes("short"));
    for (int i = 0; i < watches.size(); i += 2) {
      assertEquals("crowd/=short", describe(watches.get(i).poll(Rig.PATIENCE)));
    }
    client().put(bytes("crowd/x"), large);
    for (Watch watch : watches.subList(0, 4)) {
      assertArrayEquals(large, watch.poll(Rig.PATIENCE).value());
    }
    watches.forEach(Watch::close);
    client().delete(bytes("crowd/x"));
  }

  @Test
  default void aCloseEndsAPollAndABadCursorIsRefused() {
    Watch watch = client().watch(bytes("closed/"));
    CompletableFuture<?> closer = CompletableFuture.runAsync(watch::close);
    assertThrows(
        InvalidRequestException.class,
        () -> {
          assertNull(watch.poll(Duration.ofSeconds(Long.MAX_VALUE)));
          watch.poll(Duration.ZERO);
        });
    closer.join();
    byte[] cursor = watch.cursor();
    assertRefused("of another prefix", "other/", cursor);
    assertRefused("it has 3 bytes", "closed/", new byte[3]);
    cursor[100] ^= 1;
    assertRefused("fails its checksum", "closed/", cursor);
  }

  private void assertRefused(String words, String prefix, byte[] cursor) {
    String message =
        assertThrows(InvalidRequestException.class, () -> client().watch(bytes(prefix), cursor))
            .getMessage();
    assertTrue(message.contains(words), message);
  }

  private static String describe(Change change) {
    return new String(change.key(), UTF_8)
        + (change.value() == null ? " gone" : "=" + new String(change.value(), UTF_8));
  }
}
