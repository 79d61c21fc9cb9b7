package io.batonkv.server.engine;

import static io.batonkv.transport.link.RegionMemory.BLOCK_BYTES;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.kenai.jffi.MemoryIO;
import io.batonkv.transport.link.RegionMemory;
import io.batonkv.transport.shm.ShmListener;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;

class NativePagesTest {
  @Test
  void aPrivateRegionIsAlignedForHugePagesAndUnmappedByItsClose() throws IOException {
    long address;
    try (RegionMemory region = new NativePages().privateRegion(RegionMemory.MAX_BYTES)) {
      assertGrowsZeroed(region);
      address = MemoryIO.getInstance().getDirectBufferAddress(region.pieceAt(0));
      assertEquals(0, address % BLOCK_BYTES);
      assertTrue(isMapped(address));
    }
    assertFalse(isMapped(address));
  }

  @Test
  void aSharedRegionGrowsEvenOnAnInterruptedThread() throws IOException {
    try (ShmListener shm =
            new ShmListener(ShmListener.DEFAULT_PLACE, 100L << 30, null, new NativePages());
        RegionMemory region = shm.region()) {
      Thread.currentThread().interrupt();
      try {
        assertGrowsZeroed(region);
      } finally {
        assertTrue(Thread.interrupted());
      }
    }
  }

  private static void assertGrowsZeroed(RegionMemory region) throws IOException {
    region.growTo(BLOCK_BYTES);
    region.pieceAt(0).putLong(BLOCK_BYTES - 8, 42);
    region.growTo(2 * BLOCK_BYTES);
    assertEquals(42, region.pieceAt(0).get(BLOCK_BYTES - 8));
    assertEquals(
        ByteBuffer.allocate(BLOCK_BYTES), region.pieceAt(0).slice(BLOCK_BYTES, BLOCK_BYTES));
  }

  private static boolean isMapped(long address) throws IOException {
    return Files.readAllLines(Path.of("/proc/self/maps")).stream()
        .map(line -> line.split("[- ]", 3))
        .anyMatch(
            range ->
                Long.parseUnsignedLong(range[0], 16) <= address
                    && address < Long.parseUnsignedLong(range[1], 16));
  }
}
