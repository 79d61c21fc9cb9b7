package io.batonkv.server.history;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.wire.ChangePage;
import io.batonkv.protocol.wire.Item;
import io.batonkv.server.log.HistoryRecord;
import io.batonkv.server.log.KeyChange;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;

final class ChangeHistoryTest {
  private static final long START = 7L << 48 | 0xFFFF_FFF0L;

  private final ChangeHistory history = new ChangeHistory();

  @Test
  void aKeyFindsJustItsPrefixesWhileTheyComeAndGo() {
    SplittableRandom random = new SplittableRandom(1);
    PrefixTable table = new PrefixTable();
    Map<String, PrefixHistory> present = new HashMap<>();
    for (int step = 0; step < 5000; step++) {
      String prefix = word(random);
      if (present.containsKey(prefix)) {
        table.remove(present.remove(prefix));
      } else {
        present.put(prefix, new PrefixHistory(bytes(prefix)));
        table.add(present.get(prefix));
      }
      String key = word(random) + "a";
      List<String> found = new ArrayList<>();
      for (PrefixHistory each =
              table.longestOf(
                  ByteBuffer.wrap(bytes(key)).order(LITTLE_ENDIAN), 0, bytes(key).length);
          each != null;
          each = each.parent) {
        found.add(new String(each.prefix, UTF_8));
      }
      assertEquals(
          present.keySet().stream()
              .filter(key::startsWith)
              .sorted(Comparator.reverseOrder())
              .toList(),
          found);
    }
  }

  @Test
  void theFilterRulesOutNearlyAllKeysThatOnlyResembleThePrefixes() {
    PrefixFilter filter = new PrefixFilter();
    LongStream.range(0, 1000).forEach(i -> filter.add(bytes("user/" + i + "/")));
    long passed =
        LongStream.range(0, 1000)
            .mapToObj(i -> ByteBuffer.wrap(bytes("user/" + i + ":other")).order(LITTLE_ENDIAN))
            .filter(key -> filter.mayHavePrefixOf(key, 0, key.limit()))
            .count();
    assertTrue(passed < 30, passed + " passed");
  }

  @Test
  void everyPositionThatIsKeptGivesTheChangesAfterItThoughTheCountWraps() {
    keep(history, "k", 0, 100);
    List<Long> positions = new ArrayList<>();
    for (long version = 1; version <= 200; version++) {
      positions.add(kept(history, "k").end());
      put(history, "key", version, 100);
    }
    for (int i = 0; i < positions.size(); i++) {
      assertEquals(
          LongStream.rangeClosed(i + 1, 200).boxed().toList(),
          versionsAfter(history, positions.get(i)));
    }
  }

  @Test
  void aPositionAfterChangesThatWereLostIsNotTakenForOneAfterOthers() {
    ChangeHistory rolledBack = new ChangeHistory();
    keep(history, "k", 0, 100);
    keep(rolledBack, "k", 0, 100);
    put(history, "key", 1, 0);
    put(rolledBack, "key", 2, 0);
    put(rolledBack, "key", 3, 0);
    long cursor = kept(history, "k").end();
    assertFalse(kept(rolledBack, "k").read(cursor, (from, changes) -> true));
    assertFalse(kept(rolledBack, "k").hasDropped(cursor));
  }

  @Test
  void itStaysWithinItsLimitButForTheLatestChange() {
    history.limitFor(0, 256);
    keep(history, "k", 0, 100);
    for (long version = 1; version <= 5000; version++) {
      put(history, "key", version, 100);
      assertTrue(history.bytes() <= 256 << 10);
    }
    assertTrue(history.bytes() > 200 << 10 && kept(history, "k").hasDropped(START));
    long before = kept(history, "k").end();
    put(history, "key", 5001, 1 << 20);
    assertEquals(List.of(5001L), versionsAfter(history, before));
  }

  @Test
  void aCopyThatIsMadeWhileChangesGoOnEndsTheSame() {
    ChangeHistory copy = new ChangeHistory();
    HistoryImage image = new HistoryImage(history);
    keep(history, "k", 0, 100);
    for (long version = 1; version <= 300; version++) {
      put(history, "key", version, 100);
      if (version % 100 == 0) {
        keep(history, "k", 0, version);
        image.catchUp(0);
      }
    }
    for (HistoryRecord piece = image.poll(); piece != null; piece = image.poll()) {
      copy.take(0, piece);
    }
    assertEquals(versionsAfter(history, START), versionsAfter(copy, START));
    assertEquals(300, kept(copy, "k").untilMs());
  }

  @Test
  void aHistoryThatIsDroppedWhileItIsCopiedLeavesNoSilentGapInTheCopy() {
    ChangeHistory copy = new ChangeHistory();
    HistoryImage image = new HistoryImage(history);
    keep(history, "k", 0, 100);
    image.catchUp(0);
    put(history, "key", 1, 10);
    history.forgetLapsed(101, Set.of());
    image.catchUp(0);
    for (HistoryRecord piece = image.poll(); piece != null; piece = image.poll()) {
      copy.take(0, piece);
    }
    put(copy, "key", 2, 10);

    assertFalse(copy.find(bytes("k")).shards[0].read(START, (from, changes) -> true));
  }

  @Test
  void oneValueThatFillsAWorkersShareDoesNotPushOutItsNeighbours() {
    history.limitFor(0, 64);
    keep(history, "k", 0, 100);
    put(history, "key", 1, 10);
    put(history, "key", 2, 1 << 20);
    put(history, "key", 3, 10);
    assertEquals(List.of(1L, 2L, 3L), versionsAfter(history, START));
  }

  @Test
  void aHistoryThatHasLapsedStartsAfreshOrIsForgotten() {
    keep(history, "k", 0, 100);
    put(history, "key", 1, 0);
    keep(history, "k", 100, 200);
    assertEquals(List.of(1L), versionsAfter(history, START));
    keep(history, "k", 201, 300);
    assertEquals(List.of(), versionsAfter(history, START));
    history.forgetLapsed(301, Set.of(history.find(bytes("k"))));
    assertFalse(history.isEmpty());
    history.forgetLapsed(301, Set.of());
    assertTrue(history.isEmpty());
    assertEquals(0, history.savedBytes());
  }

  @Test
  void atTheLimitThePrefixThatWasLeastLatelyProlongedGoes() {
    for (int i = 0; i < ChangeHistory.MAX_PREFIXES; i++) {
      keep(history, "p" + i, 0, 100);
    }
    assertTrue(history.isCrowded(history.find(bytes("p0"))));
    keep(history, "p0", 0, 100);
    keep(history, "new", 0, 100);
    assertNotNull(history.find(bytes("p0")));
    assertNull(history.find(bytes("p1")));
  }

  private static void keep(ChangeHistory in, String prefix, long nowMs, long untilMs) {
    in.take(0, HistoryRecord.keep(0, bytes(prefix), START, nowMs, untilMs).order(1, 1));
  }

  private static void put(ChangeHistory in, String key, long version, int valueBytes) {
    Item item = new Item().key(ByteBuffer.wrap(bytes(key)).order(LITTLE_ENDIAN), 0, key.length());
    item.value(ByteBuffer.allocate(valueBytes), 0, valueBytes).stamp(version, 0);
    ByteBuffer to =
        ByteBuffer.allocate(KeyChange.bytesFor(key.length(), valueBytes)).order(LITTLE_ENDIAN);
    in.take(0, new KeyChange().encode(to, 0, KeyChange.Kind.PUT, item).order(1, version));
  }

  private static ShardHistory kept(ChangeHistory in, String prefix) {
    return in.find(bytes(prefix)).of(0, 0);
  }

  private static List<Long> versionsAfter(ChangeHistory in, long position) {
    List<Long> versions = new ArrayList<>();
    ShardHistory.Reader reader =
        (from, changes) -> {
          changes.order(LITTLE_ENDIAN);
          for (int at = 0; at < changes.limit(); at += ChangePage.bytes(changes, at)) {
            versions.add(ChangePage.version(changes, at));
          }
          return true;
        };
    assertTrue(kept(in, "k").read(position, reader));
    return versions;
  }

  private static String word(SplittableRandom random) {
    return random
        .ints(random.nextInt(5), 0, 3)
        .mapToObj(i -> List.of("a", "\u00e9", "longer").get(i))
        .collect(Collectors.joining());
  }

  private static byte[] bytes(String text) {
    return text.getBytes(UTF_8);
  }
}
