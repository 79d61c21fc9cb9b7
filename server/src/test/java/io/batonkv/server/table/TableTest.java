package io.batonkv.server.table;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.sun.management.ThreadMXBean;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

final class TableTest {
  private static final int MIB = 1 << 20;
  private static final byte[] NONE = {};
  private static final ByteBuffer NOISE = noise();

  @TempDir Path directory;

  @ParameterizedTest
  @CsvSource({
    "1, 1, 3, 0",
    "1, 8, 1024, 4095",
    "8, 8, 3, 0",
    "8, 1, 1024, 0",
    "8, 8, 4, 4095",
    "32, 8, 4, 4096",
    "32, 1, 1024, 8191",
    "49, 16, 1024, 16777216"
  })
  void oneTableHoldsAllThatTheCapacityAdmits(int mib, int tables, int keyLength, int valueLength)
      throws IOException {
    Capacity capacity = new Capacity((long) mib * MIB);
    try (Table table = Table.create(directory, 0, tables, capacity)) {
      int entries = 0;
      while (put(table, key(entries, keyLength), entries, valueLength)) {
        entries++;
      }
      assertEquals(capacity.maxBytes() / Capacity.charge(keyLength, valueLength), entries);
      assertEquals(entries, table.size());
      for (int i = 0; i < entries; i++) {
        assertEntry(table, key(i, keyLength), i, valueLength);
      }
    }
  }

  @Test
  void fragmentationNeverRefusesWhatTheCapacityAdmits() throws IOException {
    Capacity capacity = new Capacity(2 * MIB);
    try (Table table = Table.create(directory, 0, 1, capacity)) {
      int entries = 0;
      while (put(table, key(entries, 4), 1, 0)) {
        entries++;
      }
      // Each round frees every second entry and grows the rest, so no hole fits a new size.
      for (int stride = 2; stride <= 128; stride *= 2) {
        int length = stride * 64 - 68;
        for (int i = stride / 2; i < entries; i += stride) {
          table.find(key(i, 4), 0, 4);
          table.remove();
        }
        for (int i = 0; i < entries; i += stride) {
          assertTrue(put(table, key(i, 4), stride, length), "key " + i + ", length " + length);
        }
      }
    }
  }

  @Test
  void aFullCapacityRefusesGrowthButTakesOtherWrites() throws IOException {
    Capacity capacity = new Capacity(2 * Capacity.charge(4, 5000));
    try (Table first = Table.create(directory, 0, 2, capacity);
        Table second = Table.create(directory, 1, 2, capacity)) {
      assertTrue(put(first, key(1, 4), 1, 5000));
      assertTrue(put(second, key(2, 4), 2, 5000));

      assertFalse(put(first, key(3, 4), 3, 0));
      assertFalse(put(first, key(1, 4), 3, 5001));
      assertEntry(first, key(1, 4), 1, 5000);

      assertTrue(put(first, key(1, 4), 4, 5000));
      assertTrue(put(second, key(2, 4), 5, 4999));
      assertTrue(put(first, key(1, 4), 6, 5001));
    }
    assertEquals(0, capacity.usedBytes());
  }

  @Test
  void aGrowingOverwriteThatTheFileCannotHoldKeepsTheOldEntry() throws IOException {
    Capacity capacity = new Capacity(64 * MIB);
    Geometry cramped = new Geometry(1, 32, Geometry.ENTRIES_PER_TIER, 1);
    try (Table table =
        Table.create(directory, 0, capacity, cramped, Geometry.forBlocks(64 * MIB, 1))) {
      int entries = 0;
      while (put(table, key(entries, 4), entries, 100)) {
        entries++;
      }
      long used = capacity.usedBytes();
      for (int i = 0; i < entries; i++) {
        assertFalse(put(table, key(i, 4), 0, 4096 + 3000));
        assertEquals(i, table.version());
        // This insert would take the old entry's chunks, had the failure freed them.
        assertFalse(put(table, key(entries + i, 4), 0, 100));
      }
      for (int i = 0; i < entries; i++) {
        assertEntry(table, key(i, 4), i, 100);
      }
      assertEquals(used, capacity.usedBytes());
      assertEquals(entries, table.size());
    }
  }

  @Test
  void aValueWhoseBlocksDoNotFitKeepsTheOldEntryAndLeavesNoBlocks() throws IOException {
    Geometry roomy = Geometry.forBlocks(MIB, 1);
    Geometry oneTier = new Geometry(1, roomy.chunkBytes(), roomy.chunksPerTier(), 0);
    Capacity capacity = new Capacity(64 * MIB);
    try (Table table = Table.create(directory, 0, capacity, Geometry.forHeads(MIB, 1), oneTier)) {
      assertTrue(put(table, key(1, 4), 1, 5 * MIB));
      assertFalse(put(table, key(1, 4), 2, 6 * MIB));
      assertEntry(table, key(1, 4), 1, 5 * MIB);
      assertTrue(put(table, key(2, 4), 3, 5 * MIB));
    }
  }

  @Test
  void aTableForHundredsOfGibibytesOpensAndWorks() throws IOException {
    try (Table table = Table.create(directory, 0, 1, new Capacity(300L << 30))) {
      assertTrue(put(table, key(1, 4), 1, 10_000));
      assertEntry(table, key(1, 4), 1, 10_000);
    }
  }

  @Test
  void keysAreFilteredAndSortedAsUnsignedBytes() throws IOException {
    try (Table table = Table.create(directory, 0, 1, new Capacity(4096))) {
      for (String key : List.of("b", "a\u00ff", "ab", "a", "a\0")) {
        put(table, ByteBuffer.wrap(key.getBytes(ISO_8859_1)), 1, 0);
      }
      assertEquals(List.of("a", "a\0", "ab", "a\u00ff", "b"), keys(table, "", ""));
      assertEquals(List.of("ab", "a\u00ff"), keys(table, "a", "a\0"));
      assertEquals(List.of(), keys(table, "abc", ""));
    }
  }

  @Test
  void aSegmentFullOfTheSmallestEntriesHoldsSomeThousands() throws IOException {
    try (Table table = Table.create(directory, 0, 1, new Capacity(4 * MIB))) {
      int entries = 0;
      while (put(table, key(entries, 3), 1, 0)) {
        entries++;
      }
      for (int segment = 0; segment < table.segments(); segment++) {
        assertTrue(table.keys(segment, NONE, NONE).size() < 9000);
      }
    }
  }

  @Test
  void readsAndWritesAllocateNothing() throws IOException {
    ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
    ByteBuffer key = ByteBuffer.allocate(4);
    ByteBuffer copy = ByteBuffer.allocateDirect(8192);
    int rounds = 10_000;
    try (Table table = Table.create(directory, 0, 1, new Capacity(8 * MIB))) {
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
  void aTablePassesBetweenThreads() throws IOException {
    try (Table table = Table.create(directory, 0, 1, new Capacity(MIB))) {
      put(table, key(1, 4), 1, 5000);
      CompletableFuture.runAsync(() -> put(table, key(2, 4), 2, 5000)).join();
      assertEntry(table, key(2, 4), 2, 5000);
    }
  }

  @Test
  void badArgumentsChangeNothing() throws IOException {
    Capacity capacity = new Capacity(64 * MIB);
    try (Table table = Table.create(directory, 0, 1, capacity)) {
      assertThrows(IllegalArgumentException.class, () -> table.find(NOISE, 0, 0));
      assertThrows(IllegalArgumentException.class, () -> table.find(NOISE, 0, 1025));
      assertThrows(IllegalStateException.class, () -> table.put(1, 0, NOISE, 0, 1));
      table.find(NOISE, 0, 1);
      assertThrows(IllegalStateException.class, table::version);
      assertThrows(IllegalArgumentException.class, () -> table.put(1, 0, NOISE, 0, 16 * MIB + 1));
      assertThrows(IndexOutOfBoundsException.class, () -> table.put(1, 0, key(0, 4), 1, 4));
      assertEquals(0, capacity.usedBytes());
    }
  }

  @Test
  void closingRemovesTheFilesAndMakesLaterCallsThrow() throws IOException {
    Table table = Table.create(directory, 0, 1, new Capacity(MIB));
    put(table, key(1, 4), 1, 10);
    assertEntry(table, key(1, 4), 1, 10);
    table.close();
    table.close();
    try (Stream<Path> files = Files.list(directory)) {
      assertEquals(List.of(), files.toList());
    }
    assertThrows(IllegalStateException.class, table::version);
    assertThrows(IllegalStateException.class, () -> table.find(NOISE, 0, 1));
  }

  @Test
  void chronicleIsToldNotToReportUsage() throws IOException {
    Table.create(directory, 0, 1, new Capacity(MIB)).close();
    assertTrue(Boolean.getBoolean("chronicle.analytics.disable"));
  }

  private static ByteBuffer noise() {
    byte[] bytes = new byte[16 * MIB + 256];
    new Random(1).nextBytes(bytes);
    return ByteBuffer.wrap(bytes);
  }

  private static ByteBuffer key(int number, int length) {
    ByteBuffer key = ByteBuffer.allocate(length);
    IntStream.range(0, 3).forEach(i -> key.put(i, (byte) (number >> (8 * i))));
    return key;
  }

  /** The version picks the value's bytes, so that a stale or foreign value shows. */
  private static boolean put(Table table, ByteBuffer key, int version, int length) {
    table.find(key, 0, key.limit());
    return table.put(version, 0, NOISE, version % 256, length);
  }

  private static void assertEntry(Table table, ByteBuffer key, int version, int length) {
    assertTrue(table.find(key, 0, key.limit()));
    assertEquals(version, table.version());
    byte[] actual = new byte[table.valueLength()];
    table.copyValue(ByteBuffer.wrap(actual), 0);
    byte[] expected = new byte[length];
    NOISE.get(version % 256, expected);
    assertArrayEquals(expected, actual);
  }

  private static List<String> keys(Table table, String prefix, String after) {
    return table.keys(0, prefix.getBytes(ISO_8859_1), after.getBytes(ISO_8859_1)).stream()
        .map(key -> new String(key, ISO_8859_1))
        .toList();
  }
}
