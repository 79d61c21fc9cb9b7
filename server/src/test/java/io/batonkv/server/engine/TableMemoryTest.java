package io.batonkv.server.engine;

import static io.batonkv.server.engine.Fixtures.MIB;
import static io.batonkv.server.engine.Fixtures.assertEntry;
import static io.batonkv.server.engine.Fixtures.key;
import static io.batonkv.server.engine.Fixtures.put;
import static io.batonkv.server.engine.Fixtures.remove;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import net.openhft.posix.PosixAPI;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

final class TableMemoryTest {
  private final RationedPosix posix = new RationedPosix();

  @AfterEach
  void everythingIsUnmapped() {
    assertEquals(0, posix.mappedBytes());
  }

  @Test
  void aRefusalAtCreationSaysWhatToDo() {
    for (int granted = 0; granted < 3; granted++) {
      posix.refuseAfter(granted);
      Exception e =
          assertThrows(IllegalStateException.class, () -> Table.create(MIB, 1, posix.api()));
      assertTrue(e.getMessage().contains("lower --max-data"), e.getMessage());
    }
  }

  @Test
  void theSystemItselfRefusesMoreThanAnAddressSpace() {
    try (TableMemory memory = new TableMemory(PosixAPI.posix())) {
      assertThrows(IllegalStateException.class, () -> memory.map(1L << 60));
    }
  }

  @Test
  void aRefusedOverwriteKeepsTheOldEntry() {
    // This many entries of 512 bytes fill the only tier.
    int entries = 1152;
    int length = 470;
    try (Table table = Table.create(1, 1, posix.api())) {
      posix.refuseAfter(0);
      for (int i = 0; i < entries; i++) {
        put(table, key(i, 4), i, length);
      }
      for (int i = 0; i < entries; i++) {
        ByteBuffer old = key(i, 4);
        ByteBuffer fresh = key(entries + i, 4);
        assertThrows(IllegalStateException.class, () -> put(table, old, 0, 3 * 4096 + 3000));
        assertEquals(i, table.version());
        // This insert would take the old entry's chunks, had the failure freed them.
        assertThrows(IllegalStateException.class, () -> put(table, fresh, 0, length));
      }
      for (int i = 0; i < entries; i++) {
        assertEntry(table, key(i, 4), i, length);
      }
      assertEquals(entries, table.size());
      assertEquals(entries * (4L + length), table.bytes());

      // Blocks left behind by the failures would leave no room for these.
      put(table, key(0, 4), 1, 10 * MIB);
      posix.refuseAfter(1);
      put(table, key(1, 4), 2, 3000);
      assertEntry(table, key(1, 4), 2, 3000);
    }
  }

  @Test
  void aValueWhoseBlocksAreRefusedKeepsTheOldEntryAndLeavesNoBlocks() {
    try (Table table = Table.create(MIB, 1, posix.api())) {
      posix.refuseAfter(0);
      put(table, key(1, 4), 1, 5 * MIB);
      assertThrows(IllegalStateException.class, () -> put(table, key(1, 4), 2, 6 * MIB));
      assertEntry(table, key(1, 4), 1, 5 * MIB);
      put(table, key(2, 4), 3, 5 * MIB);
    }
  }

  @Test
  void aChangingMixOfSizesReusesItsMemory() {
    try (Table table = Table.create(2 * MIB, 1, posix.api())) {
      long afterFirstRound = 0;
      for (int round = 0; round < 4; round++) {
        for (int length : new int[] {100, 50_000, 1000, 4096, 3000}) {
          int entries = 2 * MIB / (length + 68);
          for (int i = 0; i < entries; i++) {
            put(table, key(i, 4), round, length);
          }
          for (int i = 0; i < entries; i++) {
            remove(table, key(i, 4));
          }
        }
        afterFirstRound = round == 0 ? posix.mappedBytes() : afterFirstRound;
      }
      assertEquals(afterFirstRound, posix.mappedBytes());
    }
  }

  @Test
  void aNearlyEmptyTableOfATebibyteIsSmall() throws IOException {
    Table.create(MIB, 1).close();
    long before = residentBytes();
    try (Table table = Table.create(1L << 40, 1, posix.api())) {
      for (int i = 0; i < 1000; i++) {
        put(table, key(i, 4), i, 5000);
      }
      long growth = residentBytes() - before;
      assertTrue(growth < 256 * MIB, growth + " bytes");
      assertEntry(table, key(1, 4), 1, 5000);
    }
  }

  private static long residentBytes() throws IOException {
    return Files.readAllLines(Path.of("/proc/self/status")).stream()
        .filter(line -> line.startsWith("VmRSS:"))
        .mapToLong(line -> 1024 * Long.parseLong(line.replaceAll("\\D", "")))
        .sum();
  }
}
