package io.batonkv.transport.rdma;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.Probe;
import io.batonkv.transport.link.RegionMemory;
import io.batonkv.transport.link.Rig;
import java.io.IOException;
import java.net.InetAddress;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("rdma")
class RdmaLockedMemoryTest {
  @Test
  void aRegionAndThenDatagramsStopGrowingWhileLinksCanStillBeMade() throws Exception {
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
    assertTrue(
        said.matches("(?s).*go without datagrams: .*8388608 more are kept for links.*"), said);
  }

  /**
   * Grows a region until that fails, says why, and makes a link. Then another, with even less room.
   */
  static final class Grower {
    private Grower() {}

    public static void main(String[] args) throws Exception {
      try (RegionMemory region = new RegionMemory(1L << 30);
          Rig rig = new Rig(new RdmaListener(List.of(), 0, region, 0, 1))) {
        region.growTo(1);
        IOException refusal = assertThrows(IOException.class, () -> region.growTo(region.limit()));
        System.out.println(refusal.getMessage());
        assertEquals(RegionMemory.BLOCK_BYTES, region.size());

        assertNotNull(connect(rig).datagrams());

        List<InetAddress> one = RdmaProbe.addresses(List.of()).keySet().stream().limit(1).toList();
        long restBytes = (25 << 20) - 1024 * KernelCounters.pinnedKib();
        RegionMemory rest = Rig.fullRegion(restBytes & -4096);
        try (Rig tight = new Rig(new RdmaListener(one, 0, rest, 0, 1))) {
          assertNull(connect(tight).datagrams());
        }
      }
    }

    private static Link connect(Rig rig) throws Exception {
      rig.onAccepted(Probe::new);
      Link link = Rig.await(rig.dial(Probe::new)).link;
      rig.clientThread.await(() -> assertTrue(link.oneSided().reaches(0, Long.BYTES)));
      return link;
    }
  }
}
