package io.batonkv.transport.rdma;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.transport.link.Probe;
import io.batonkv.transport.link.RegionMemory;
import io.batonkv.transport.link.Rig;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("rdma")
class RdmaLockedMemoryTest {
  @Test
  void aRegionStopsGrowingWhileLinksCanStillBeMade() throws Exception {
    // Root ignores the limit unless it gives up the capability.
    String limited =
        "ulimit -l 32768; [ $(id -u) = 0 ] && drop='setpriv --bounding-set -ipc_lock'; exec $drop \"$@\"";
    Process child =
        new ProcessBuilder(
                "sh",
                "-c",
                limited,
                "sh",
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "--add-exports=java.base/sun.nio.ch=ALL-UNNAMED",
                "-cp",
                System.getProperty("java.class.path"),
                Grower.class.getName())
            .redirectErrorStream(true)
            .start();
    String said = new String(child.getInputStream().readAllBytes(), UTF_8);

    assertEquals(0, child.waitFor(), said);
    String expected =
        "16777216 more are kept for links, and the limit (ulimit -l) is 33554432 bytes; raise it";
    assertTrue(said.contains(expected), said);
  }

  /** Grows a region until that fails, says why, and then makes a link. */
  static final class Grower {
    private Grower() {}

    public static void main(String[] args) throws Exception {
      try (RegionMemory region = new RegionMemory(1L << 30);
          Rig rig = new Rig(new RdmaListener(List.of(), 0, region))) {
        region.growTo(1);
        IOException refusal = assertThrows(IOException.class, () -> region.growTo(region.limit()));
        System.out.println(refusal.getMessage());
        assertEquals(RegionMemory.BLOCK_BYTES, region.size());

        rig.onAccepted(Probe::new);
        boolean reaches = Rig.await(rig.dial(link -> link.oneSided().reaches(0, Long.BYTES)));
        assertTrue(reaches);
      }
    }
  }
}
