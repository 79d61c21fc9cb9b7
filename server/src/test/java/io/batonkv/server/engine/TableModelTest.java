package io.batonkv.server.engine;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

final class TableModelTest {
  private static final int MAX_LENGTH = 40_000;
  private static final int MAX_OFFSET = 1000;

  /** Far less than the model holds, so that segments have chains of tiers. */
  private static final long MAX_BYTES = 1 << 20;

  /** The value is {@code length} bytes of the noise, from {@code offset}. */
  private record Entry(long version, long expiresAtMs, int offset, int length) {}

  private final Map<String, Entry> model = new HashMap<>();
  private final Map<String, Integer> segmentOf = new HashMap<>();
  private final byte[] noise = new byte[MAX_OFFSET + MAX_LENGTH];
  private final Random random = new Random();
  private final List<CheckedWalk> walks = List.of(new CheckedWalk(false), new CheckedWalk(true));
  private long bytes;

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3, 4})
  void behavesLikeAHashMapThroughWalksAndImages(long seed) throws IOException {
    random.setSeed(seed);
    random.nextBytes(noise);
    boolean direct = seed % 2 == 0;
    ByteBuffer keyBuffer = allocate(direct, Table.MAX_KEY_BYTES + 5);
    ByteBuffer values = allocate(direct, noise.length).put(0, noise).asReadOnlyBuffer();
    ByteBuffer copy = allocate(direct, MAX_LENGTH + 3);
    List<String> keys = randomKeys();

    Table table = Table.create(MAX_BYTES, (int) seed);
    try {
      for (int step = 1; step <= 20_000; step++) {
        if (step % 6000 == 0) {
          byte[] image = Fixtures.imageOf(table);
          table.close();
          table = Table.load(new ByteArrayInputStream(image), MAX_BYTES, (int) seed);
        }
        for (CheckedWalk walk : walks) {
          if (step == 1 || step % 6000 == 0) {
            walk.start(table);
          }
          for (int i = random.nextInt(6); i > 0; i--) {
            walk.step(table, values, copy);
          }
        }
        String key = keys.get(random.nextInt(keys.size()));
        keyBuffer.put(5, key.getBytes(ISO_8859_1));
        assertEquals(model.containsKey(key), table.find(keyBuffer, 5, key.length()));
        keyBuffer.put(5, (byte) step);
        if (step % 2000 == 0) {
          checkScan(table);
        }
        do {
          change(table, key, values);
          if (model.containsKey(key) && random.nextBoolean()) {
            checkEntry(table, model.get(key), copy);
          }
        } while (random.nextInt(4) == 0);
        assertEquals(model.size(), table.size());
        assertEquals(bytes, table.bytes());
      }
      walks.forEach(walk -> assertTrue(walk.finished > 5, walk.finished + " walks finished"));
    } finally {
      table.close();
    }
    for (ByteBuffer buffer : List.of(keyBuffer, values, copy)) {
      assertEquals(buffer.capacity(), buffer.remaining());
    }
  }

  private void change(Table table, String key, ByteBuffer values) {
    Entry old = model.get(key);
    long oldBytes = old == null ? 0 : key.length() + old.length();
    int choice = random.nextInt(10);
    if (choice < 2) {
      table.remove();
      model.remove(key);
      bytes -= oldBytes;
    } else if (choice < 8) {
      int length = choice == 2 && old != null ? old.length() : randomLength();
      long expiresAtMs = random.nextInt(4) == 0 ? 0 : random.nextLong();
      Entry entry = new Entry(random.nextLong(), expiresAtMs, random.nextInt(MAX_OFFSET), length);
      table.put(entry.version(), expiresAtMs, values, entry.offset(), length);
      model.put(key, entry);
      bytes += key.length() + length - oldBytes;
    }
    walks.forEach(walk -> walk.noteChange(key));
  }

  private void checkEntry(Table table, Entry entry, ByteBuffer copy) {
    assertEquals(entry.version(), table.version());
    assertEquals(entry.expiresAtMs(), table.expiresAtMs());
    assertEquals(entry.length(), table.valueLength());
    table.copyValue(copy, 3);
    assertEquals(
        ByteBuffer.wrap(noise, entry.offset(), entry.length()), copy.slice(3, entry.length()));
  }

  private void checkScan(Table table) {
    for (Entry entry : model.values()) {
      assertTrue(entry.expiresAtMs() <= 0 || entry.expiresAtMs() >= table.earliestExpiryMs());
    }
    List<String> scanned = new ArrayList<>();
    for (int segment = 0; segment < table.segments(); segment++) {
      for (byte[] found : table.keys(segment, new byte[0])) {
        String key = new String(found, ISO_8859_1);
        segmentOf.putIfAbsent(key, segment);
        assertEquals(segmentOf.get(key), segment);
        scanned.add(key);
      }
    }
    assertEquals(model.keySet().stream().sorted().toList(), scanned.stream().sorted().toList());
  }

  private int randomLength() {
    return switch (random.nextInt(6)) {
      case 0 -> random.nextInt(3);
      case 1 -> Blocks.BLOCK_BYTES * (1 + random.nextInt(2)) - 1 + random.nextInt(3);
      case 2 -> random.nextInt(Blocks.BLOCK_BYTES);
      case 3 -> random.nextInt(MAX_LENGTH);
      default -> random.nextInt(200);
    };
  }

  private List<String> randomKeys() {
    List<String> keys = new ArrayList<>();
    for (int i = 0; i < 2000; i++) {
      byte[] key = new byte[1 + random.nextInt(i % 10 == 0 ? Table.MAX_KEY_BYTES : 24)];
      random.nextBytes(key);
      keys.add(new String(key, ISO_8859_1));
    }
    return keys;
  }

  private static ByteBuffer allocate(boolean direct, int bytes) {
    return direct ? ByteBuffer.allocateDirect(bytes) : ByteBuffer.allocate(bytes);
  }

  /** One walk after another, each held to the keys that it had to bring. */
  private final class CheckedWalk {
    private final boolean onlyExpired;
    private final Set<String> owed = new HashSet<>();
    private final Set<String> seen = new HashSet<>();
    private TableWalk walk;
    private long nowMs;
    private int finished;

    CheckedWalk(boolean onlyExpired) {
      this.onlyExpired = onlyExpired;
    }

    void start(Table table) {
      nowMs = random.nextLong(Long.MAX_VALUE);
      walk = onlyExpired ? table.walkExpired(nowMs) : table.walk();
      seen.clear();
      owed.clear();
      model.keySet().stream().filter(this::wants).forEach(owed::add);
    }

    void noteChange(String key) {
      if (!wants(key)) {
        owed.remove(key);
      }
    }

    void step(Table table, ByteBuffer values, ByteBuffer copy) {
      TableWalk.Step step = walk.next();
      if (step == TableWalk.Step.ENTRY) {
        String key = Fixtures.keyOf(walk);
        assertTrue(wants(key));
        assertTrue(seen.add(key));
        owed.remove(key);
        checkEntry(table, model.get(key), copy);
        if (random.nextInt(8) == 0) {
          change(table, key, values);
        }
      } else if (step == TableWalk.Step.END) {
        assertEquals(Set.of(), owed);
        finished++;
        start(table);
      }
    }

    private boolean wants(String key) {
      Entry entry = model.get(key);
      return entry != null
          && (!onlyExpired || (0 < entry.expiresAtMs() && entry.expiresAtMs() <= nowMs));
    }
  }
}
