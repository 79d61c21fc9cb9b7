package io.batonkv.server.engine;

import static io.batonkv.server.engine.Fixtures.MIB;
import static io.batonkv.server.engine.Fixtures.NOISE;
import static io.batonkv.server.engine.Fixtures.NONE;
import static io.batonkv.server.engine.Fixtures.assertEntry;
import static io.batonkv.server.engine.Fixtures.key;
import static io.batonkv.server.engine.Fixtures.put;
import static io.batonkv.server.engine.Fixtures.remove;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.sun.management.ThreadMXBean;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

final class TableTest {
  @ParameterizedTest
  @CsvSource({
    "1, 1, 3, 0",
    "1, 8, 1024, 4095",
    "2, 8, 3, 0",
    "2, 1, 1024, 0",
    "2, 8, 4, 4095",
    "8, 8, 4, 4096",
    "8, 1, 1024, 8191",
    "13, 16, 1024, 16777216"
  })
  void oneTableHoldsFourTimesWhatTheNodeWasSizedFor(
      int mib, int tables, int keyLength, int valueLength) {
    int entries = 4 * mib * MIB / (keyLength + valueLength + 64);
    try (Table table = Table.create((long) mib * MIB, tables)) {
      for (int i = 0; i < entries; i++) {
        put(table, key(i, keyLength), i, valueLength);
      }
      assertEquals(entries, table.size());
      assertEquals((long) entries * (keyLength + valueLength), table.bytes());
      for (int i = 0; i < entries; i++) {
        assertEntry(table, key(i, keyLength), i, valueLength);
      }
    }
  }

  @Test
  void valuesGrowWhenNoHoleFitsThem() {
    int entries = 30_000;
    try (Table table = Table.create(2 * MIB, 1)) {
      for (int i = 0; i < entries; i++) {
        put(table, key(i, 4), 1, 0);
      }
      // Each round frees every second entry and grows the rest.
      for (int stride = 2; stride <= 128; stride *= 2) {
        int length = stride * 64 - 68;
        for (int i = stride / 2; i < entries; i += stride) {
          remove(table, key(i, 4));
        }
        for (int i = 0; i < entries; i += stride) {
          put(table, key(i, 4), stride, length);
        }
        for (int i = 0; i < entries; i += stride) {
          assertEntry(table, key(i, 4), stride, length);
        }
      }
    }
  }

  @Test
  void keysAreFilteredByTheirPrefix() {
    try (Table table = Table.create(4096, 1)) {
      for (String key : List.of("b", "a\u00ff", "ab", "a", "a\0")) {
        put(table, ByteBuffer.wrap(key.getBytes(ISO_8859_1)), 1, 0);
      }
      assertEquals(List.of("a", "a\0", "ab", "a\u00ff", "b"), keys(table, ""));
      assertEquals(List.of("a", "a\0", "ab", "a\u00ff"), keys(table, "a"));
      assertEquals(List.of(), keys(table, "abc"));
    }
  }

  @Test
  void aSegmentFullOfTheSmallestEntriesHoldsSomeThousands() {
    try (Table table = Table.create(4 * MIB, 1)) {
      for (int i = 0; i < 4 * MIB / (3 + 64); i++) {
        put(table, key(i, 3), 1, 0);
      }
      for (int segment = 0; segment < table.segments(); segment++) {
        assertTrue(table.keys(segment, NONE).size() < 9000);
      }
    }
  }

  @Test
  void readsAndWritesAllocateNothing() {
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    ByteBuffer key = ByteBuffer.allocate(4);
    ByteBuffer copy = ByteBuffer.allocateDirect(8192);
    int rounds = 10_000;
    try (Table table = Table.create(8 * MIB, 1)) {
      long allocated = 0;
      for (int pass = 0; pass < 2; pass++) {
        long before = threads.getCurrentThreadAllocatedBytes();
        for (int i = 0; i < rounds; i++) {
          table.find(key.putInt(0, i % 100), 0, 4);
          table.put(i, 0, NOISE, 0, i % 7 * 1000);
          table.copyValue(copy, 0);
          if (i % 3 == 0) {
            table.remove();
          }
        }
        allocated = threads.getCurrentThreadAllocatedBytes() - before;
      }
      assertTrue(allocated < rounds, allocated + " bytes in " + rounds + " rounds");
    }
  }

  @Test
  void aTablePassesBetweenThreads() {
    try (Table table = Table.create(MIB, 1)) {
      put(table, key(1, 4), 1, 5000);
      CompletableFuture.runAsync(() -> put(table, key(2, 4), 2, 5000)).join();
      assertEntry(table, key(2, 4), 2, 5000);
    }
  }

  @Test
  void badArgumentsChangeNothing() {
    assertThrows(IllegalArgumentException.class, () -> Table.create(0, 1));
    assertThrows(IllegalArgumentException.class, () -> Table.create(MIB, 0));
    try (Table table = Table.create(MIB, 1)) {
      assertThrows(IllegalArgumentException.class, () -> table.find(NOISE, 0, 0));
      assertThrows(IllegalArgumentException.class, () -> table.find(NOISE, 0, 1025));
      assertThrows(IllegalStateException.class, () -> table.put(1, 0, NOISE, 0, 1));
      table.find(NOISE, 0, 1);
      assertThrows(IllegalStateException.class, table::version);
      assertThrows(IllegalArgumentException.class, () -> table.put(1, 0, NOISE, 0, 16 * MIB + 1));
      assertThrows(IndexOutOfBoundsException.class, () -> table.put(1, 0, key(0, 4), 1, 4));
      assertEquals(0, table.bytes());
    }
  }

  @Test
  void closingMakesLaterCallsThrow() {
    Table table = Table.create(MIB, 1);
    put(table, key(1, 4), 1, 10);
    assertEntry(table, key(1, 4), 1, 10);
    TableWalk walk = table.walk();
    assertEquals(TableWalk.Step.PAUSE, walk.next());
    table.close();
    table.close();
    assertThrows(IllegalStateException.class, walk::next);
    assertThrows(IllegalStateException.class, table::earliestExpiryMs);
    assertThrows(IllegalStateException.class, () -> table.keys(0, NONE));
    assertThrows(IllegalStateException.class, () -> Fixtures.imageOf(table));
    assertThrows(IllegalStateException.class, table::version);
    assertThrows(IllegalStateException.class, () -> table.find(NOISE, 0, 1));
  }

  @Test
  void chronicleIsToldNotToReportUsage() {
    Table.create(MIB, 1).close();
    assertTrue(Boolean.getBoolean("chronicle.analytics.disable"));
  }

  private static List<String> keys(Table table, String prefix) {
    return table.keys(0, prefix.getBytes(ISO_8859_1)).stream()
        .map(key -> new String(key, ISO_8859_1))
        .sorted()
        .toList();
  }
}
