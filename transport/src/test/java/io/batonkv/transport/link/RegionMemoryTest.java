package io.batonkv.transport.link;

import static io.batonkv.transport.link.RegionMemory.BLOCK_BYTES;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Test;

class RegionMemoryTest {
  @Test
  void itGrowsByBlocksAndKeepsWhatItHolds() throws IOException {
    try (RegionMemory region = new RegionMemory(RegionMemory.MAX_BYTES)) {
      assertEquals(0, region.size());
      region.growTo(1);
      region.pieceAt(0).putLong(0, 42);
      assertFalse(region.holds(BLOCK_BYTES - 4, 8));

      region.growTo(BLOCK_BYTES + 1);
      region.growTo(1);
      assertEquals(2 * BLOCK_BYTES, region.size());
      assertEquals(42, region.pieceAt(0).get(0));
      assertEquals(0, region.pieceAt(0).getLong(2 * BLOCK_BYTES - 8));
    }
  }

  @Test
  void itGrowsNeitherPastItsLimitNorAfterItsClose() throws IOException {
    RegionMemory region = new RegionMemory(8192);
    assertEquals(
        "the region cannot grow to 8193 bytes, because its limit is 8192; raise --region-size",
        assertThrows(IOException.class, () -> region.growTo(8193)).getMessage());
    assertEquals(0, region.size());
    region.growTo(8192);
    assertTrue(region.holds(8184, 8));

    region.close();
    region.close();
    assertThrows(IOException.class, () -> region.growTo(1));
  }

  @Test
  void memoryIsUsableOnlyOnceEveryDeviceHasPinnedIt() throws IOException {
    try (RegionMemory region = new RegionMemory(4 * BLOCK_BYTES)) {
      region.growTo(BLOCK_BYTES);
      List<Long> ends = new ArrayList<>();
      region.addPinner(ends::add);
      RegionMemory.Pinner full =
          end -> {
            if (end > BLOCK_BYTES) {
              throw new IOException("full");
            }
          };
      region.addPinner(full);
      assertThrows(IOException.class, () -> region.growTo(2 * BLOCK_BYTES));
      assertEquals(BLOCK_BYTES, region.size());

      region.removePinner(full);
      region.growTo(3 * BLOCK_BYTES);
      assertEquals(List.of(1L * BLOCK_BYTES, 2L * BLOCK_BYTES, 3L * BLOCK_BYTES), ends);
    }
  }
}
