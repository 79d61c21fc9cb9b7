package io.batonkv.server.table;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

final class TableModelTest {
  private static final int MAX_LENGTH = 40_000;
  private static final int MAX_OFFSET = 1000;

  /** The value is {@code length} bytes of the noise, from {@code offset}. */
  private record Entry(long version, long expiresAtMs, int offset, int length) {}

  private final Map<String, Entry> model = new HashMap<>();
  private final Map<String, Integer> segmentOf = new HashMap<>();
  private final Capacity capacity = new Capacity(3 << 20);
  private final byte[] noise = new byte[MAX_OFFSET + MAX_LENGTH];
  private final Random random = new Random();
  private long charged;

  @ParameterizedTest
  @ValueSource(longs = {1, 2, 3, 4})
  void behavesLikeAHashMapWithAByteLimit(long seed, @TempDir Path directory) throws IOException {
    random.setSeed(seed);
    random.nextBytes(noise);
    boolean direct = seed % 2 == 0;
    ByteBuffer keyBuffer = allocate(direct, Table.MAX_KEY_BYTES + 5);
    ByteBuffer values = allocate(direct, noise.length).put(0, noise).asReadOnlyBuffer();
    ByteBuffer copy = allocate(direct, MAX_LENGTH + 3);
    List<String> keys = randomKeys();

    try (Table table = Table.create(directory, 0, (int) seed, capacity)) {
      for (int step = 1; step <= 20_000; step++) {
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
        assertEquals(charged, capacity.usedBytes());
      }
    }
    for (ByteBuffer buffer : List.of(keyBuffer, values, copy)) {
      assertEquals(buffer.capacity(), buffer.remaining());
    }
  }

  private void change(Table table, String key, ByteBuffer values) {
    Entry old = model.get(key);
    long oldCharge = old == null ? 0 : Capacity.charge(key.length(), old.length());
    int choice = random.nextInt(10);
    if (choice < 2) {
      table.remove();
      model.remove(key);
      charged -= oldCharge;
    } else if (choice < 8) {
      int length = choice == 2 && old != null ? old.length() : randomLength();
      Entry entry =
          new Entry(random.nextLong(), random.nextLong(), random.nextInt(MAX_OFFSET), length);
      long wanted = charged - oldCharge + Capacity.charge(key.length(), length);
      boolean fits = wanted <= capacity.maxBytes();
      assertEquals(
          fits, table.put(entry.version(), entry.expiresAtMs(), values, entry.offset(), length));
      if (fits) {
        model.put(key, entry);
        charged = wanted;
      }
    }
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
    List<String> scanned = new ArrayList<>();
    for (int segment = 0; segment < table.segments(); segment++) {
      for (byte[] bytes : table.keys(segment, new byte[0], new byte[0])) {
        String key = new String(bytes, ISO_8859_1);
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
}
