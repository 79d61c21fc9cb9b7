package io.batonkv.server.table;

import static io.batonkv.server.table.Fixtures.MIB;
import static io.batonkv.server.table.Fixtures.assertEntry;
import static io.batonkv.server.table.Fixtures.contentOf;
import static io.batonkv.server.table.Fixtures.key;
import static io.batonkv.server.table.Fixtures.keysOfOneShard;
import static io.batonkv.server.table.Fixtures.numberOf;
import static io.batonkv.server.table.Fixtures.put;
import static io.batonkv.server.table.Fixtures.remove;
import static io.batonkv.server.table.Fixtures.settle;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Limits;
import java.util.ArrayDeque;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Queue;
import java.util.Random;
import java.util.Set;
import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A table against a HashMap, as the node sees it and as clients do, while it grows and shrinks. */
final class TableModelTest {
  private static final int STEPS = 40_000;

  private record Entry(long version, long expiresAtMs, int length) {}

  private final Map<Integer, Entry> model = new HashMap<>();
  private final Random random = new Random();
  private final List<CheckedWalk> walks = List.of(new CheckedWalk(false), new CheckedWalk(true));
  private final Map<Integer, Item> keys = new LinkedHashMap<>();
  private final Queue<Item> locked = new ArrayDeque<>();

  /** By key: the stamps that it has had since it was last present, and those from before. */
  private final Map<Integer, Set<Long>> stamps = new HashMap<>();

  private final Map<Integer, Set<Long>> spentStamps = new HashMap<>();

  private Table table;
  private long bytes;
  private long lastVersion;
  private int step;

  @ParameterizedTest
  @CsvSource({"1, 262144", "2, 1048576", "3, 4194304", "4, 268435456"})
  void everyPathShowsWhatTheModelHas(long seed, long limit) {
    random.setSeed(seed);
    keysOfOneShard(1500, 12).forEach(key -> keys.put(numberOf(key), key));
    for (int i = -1; i >= -1500; i--) {
      keys.put(i, key(i, 4 + random.nextInt(i % 10 == 0 ? Limits.MAX_KEY_BYTES - 3 : 24)));
    }
    List<Item> all = List.copyOf(keys.values());
    try (Table made = Tables.create(limit)) {
      table = made;
      List<RemoteReader> readers =
          Stream.generate(() -> new RemoteReader(table.region())).limit(3).toList();
      walks.forEach(CheckedWalk::start);
      for (step = 1; step <= STEPS; step++) {
        walks.forEach(CheckedWalk::step);
        Item key = all.get(random.nextInt(all.size()));
        lockSome(key);
        change(key);
        Item another = all.get(random.nextInt(all.size()));
        checkOnNode(another);
        for (int i = 0; i < readers.size(); i++) {
          // The last reader's layouts are many generations old.
          if (random.nextInt(1 << (5 * i)) == 0) {
            readers.get(i).learnLayout();
          }
          checkRemotely(readers.get(i), key);
          checkRemotely(readers.get(i), another);
        }
        assertEquals(model.size(), table.size());
        assertEquals(bytes, table.bytes());
      }
      walks.forEach(walk -> assertTrue(walk.finished > 5, walk.finished + " walks finished"));
      assertEquals(limit < 8 * MIB, table.evictions() > 0);

      locked.forEach(key -> table.unlock(key.keyHash()));
      all.forEach(key -> remove(table, key));
      settle(table);
      RemoteReader last = new RemoteReader(table.region());
      all.forEach(key -> assertEquals(RemoteReader.Outcome.ABSENT, last.get(key)));
    }
  }

  /** Each stays locked through some hundreds of changes, its own among them. */
  private void lockSome(Item key) {
    if (random.nextInt(10) == 0) {
      table.lock(key.keyHash());
      locked.add(key);
    }
    if (locked.size() > 50) {
      table.unlock(locked.remove().keyHash());
    }
  }

  private void touch(Item key, Entry old) {
    long expiresAtMs = random.nextBoolean() ? 0 : 1 + random.nextInt(1000);
    boolean stale = random.nextInt(4) == 0;
    table.touch(key.keyHash(), key.stamp(old.version() - (stale ? 1 : 0), expiresAtMs));
    model.put(numberOf(key), stale ? old : new Entry(old.version(), expiresAtMs, old.length()));
    walks.forEach(walk -> walk.noteChange(numberOf(key)));
  }

  private void change(Item key) {
    if (model.containsKey(numberOf(key)) && random.nextInt(6) == 0) {
      touch(key, model.get(numberOf(key)));
      return;
    }
    Entry old = model.remove(numberOf(key));
    bytes -= old == null ? 0 : key.keyLength() + old.length();
    boolean emptying = step / (STEPS / 4) % 2 == 1;
    if (random.nextInt(20) < (emptying ? 19 : 2)) {
      remove(table, key);
    } else {
      int length = old != null && random.nextInt(4) == 0 ? old.length() : randomLength();
      long expiresAtMs = random.nextBoolean() ? 0 : 1 + random.nextInt(1000);
      put(table, key, ++lastVersion, length, expiresAtMs);
      model.put(numberOf(key), new Entry(lastVersion, expiresAtMs, length));
      bytes += key.keyLength() + length;
      stampsOf(spentStamps, key).addAll(stampsOf(stamps, key));
      assertTrue(expiresAtMs == 0 || table.earliestExpiryMs() <= expiresAtMs);
    }
    walks.forEach(walk -> walk.noteChange(numberOf(key)));
  }

  private void checkOnNode(Item key) {
    Entry entry = model.get(numberOf(key));
    assertEquals(entry != null, table.find(key.keyHash(), key));
    if (entry != null) {
      assertEquals(entry.expiresAtMs(), table.expiresAtMs());
      assertEntry(table, key, entry.version(), entry.length());
      table.onRead(key.keyHash(), key);
    }
  }

  private void checkRemotely(RemoteReader reader, Item key) {
    Entry entry = model.get(numberOf(key));
    RemoteReader.Outcome outcome = reader.get(key);
    if (locked.contains(key)) {
      assertEquals(RemoteReader.Outcome.ASK_THE_NODE, outcome);
    } else if (outcome == RemoteReader.Outcome.FOUND) {
      Item seen = reader.item;
      assertEquals(entry, new Entry(seen.version(), seen.expiresAtMs(), seen.valueLength()));
      assertEquals(contentOf(entry.version(), entry.length()), reader.value());
    } else if (outcome == RemoteReader.Outcome.ABSENT) {
      assertNull(entry);
      assertEquals(table.absence(key.keyHash()), reader.absence);
      assertFalse(stampsOf(spentStamps, key).contains(reader.absence));
      stampsOf(stamps, key).add(reader.absence);
    }
  }

  private static Set<Long> stampsOf(Map<Integer, Set<Long>> byKey, Item key) {
    return byKey.computeIfAbsent(numberOf(key), none -> new HashSet<>());
  }

  private int randomLength() {
    return switch (random.nextInt(12)) {
      case 0 -> random.nextInt(3);
      case 1 -> random.nextInt(4000);
      case 2 -> random.nextInt(random.nextInt(50) == 0 ? 400_000 : 20_000);
      default -> random.nextInt(250);
    };
  }

  /** One walk after another, each held to the keys that it had to bring. */
  private final class CheckedWalk {
    private final boolean onlyExpired;
    private final Set<Integer> owed = new HashSet<>();
    private final Set<Integer> seen = new HashSet<>();
    private TableWalk walk;
    private long nowMs;
    private int finished;

    CheckedWalk(boolean onlyExpired) {
      this.onlyExpired = onlyExpired;
    }

    void start() {
      nowMs = 1L + random.nextInt(1000);
      walk = onlyExpired ? table.walkExpired(nowMs) : table.walk();
      seen.clear();
      model.keySet().stream().filter(this::wants).forEach(owed::add);
    }

    void noteChange(int key) {
      if (!wants(key)) {
        owed.remove(key);
      }
    }

    void step() {
      TableWalk.Step next = walk.next();
      if (next == TableWalk.Step.ENTRY) {
        int key = numberOf(walk.key());
        assertTrue(wants(key));
        assertTrue(seen.add(key));
        owed.remove(key);
        assertEquals(model.get(key).version(), table.version());
      } else if (next == TableWalk.Step.END) {
        assertEquals(Set.of(), owed);
        finished++;
        start();
      }
    }

    private boolean wants(int key) {
      Entry entry = model.get(key);
      return entry != null
          && (!onlyExpired || (0 < entry.expiresAtMs() && entry.expiresAtMs() <= nowMs));
    }
  }
}
