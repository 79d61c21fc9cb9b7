package io.batonkv.transport.rdma;

import static io.batonkv.transport.link.RegionMemory.BLOCK_BYTES;
import static io.batonkv.transport.rdma.RegionKeys.ENTRY_BYTES;
import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.transport.link.RegionMemory;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import org.junit.jupiter.api.Test;

class RegionKeysTest {
  /** What a node says of a region whose first extent is at address 8 with key 7. */
  static byte[] handshake(long limit) {
    ByteBuffer entry = ByteBuffer.allocate(ENTRY_BYTES).order(LITTLE_ENDIAN);
    RegionKeys.putEntry(entry, 0, 8, 7);
    return ByteBuffer.allocate(RegionKeys.HEADER_BYTES + ENTRY_BYTES)
        .order(LITTLE_ENDIAN)
        .putLong(limit)
        .putLong(4096)
        .putInt(1)
        .put(entry)
        .array();
  }

  @Test
  void extentsTileTheLargestRegionWithLittlePinnedAhead() {
    int count = RegionKeys.extentOf(RegionMemory.MAX_BYTES - 1) + 1;
    assertEquals(1312, count);
    for (int extent = 0; extent < count; extent++) {
      long start = RegionKeys.startOf(extent);
      long end = RegionKeys.startOf(extent + 1);
      assertEquals(extent, RegionKeys.extentOf(start));
      assertEquals(extent, RegionKeys.extentOf(end - 1));
      assertEquals(RegionMemory.pieceOf(start), RegionMemory.pieceOf(end - 1));
      assertTrue(end - start <= Math.max(BLOCK_BYTES, start / 32));
    }
  }

  @Test
  void aLinkLearnsKeysUpToTheFirstThatIsTornOrUnwritten() throws ProtocolException {
    RegionKeys keys = decode(5L * BLOCK_BYTES - 4096);
    assertFalse(keys.covers(BLOCK_BYTES - 4, 8));
    ByteBuffer table = ByteBuffer.allocate(5 * ENTRY_BYTES).order(LITTLE_ENDIAN);
    for (int extent = 1; extent <= 3; extent++) {
      RegionKeys.putEntry(table, extent, 1000L * extent, extent);
    }
    table.put(2 * ENTRY_BYTES, (byte) 0);

    read(keys, table);
    assertEquals(1005, keys.addressOf(BLOCK_BYTES + 5));
    assertTrue(keys.covers(BLOCK_BYTES, BLOCK_BYTES) && keys.lacks(2 * BLOCK_BYTES));

    RegionKeys.putEntry(table, 2, 2000, 2);
    read(keys, table);
    assertEquals(3, keys.keyOf(3 * BLOCK_BYTES));
    assertTrue(keys.lacks(4 * BLOCK_BYTES));

    RegionKeys.putEntry(table, 4, 4000, 4);
    read(keys, table);
    long limit = 5L * BLOCK_BYTES - 4096;
    assertTrue(keys.covers(limit - 8, 8));
    assertFalse(keys.covers(limit - 4, 8) || keys.lacks(limit) || keys.lacks(-1));
  }

  @Test
  void aLimitOutOfRangeIsRefused() {
    assertThrows(ProtocolException.class, () -> decode(0));
    assertThrows(ProtocolException.class, () -> decode(RegionMemory.MAX_BYTES + 1));
  }

  private static RegionKeys decode(long limit) throws ProtocolException {
    return RegionKeys.decode(ByteBuffer.wrap(handshake(limit)).order(LITTLE_ENDIAN));
  }

  private static void read(RegionKeys keys, ByteBuffer table) {
    keys.learn(table, (int) keys.unreadAddress() - 4096, keys.unreadBytes());
  }
}
