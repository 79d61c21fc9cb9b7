package io.batonkv.server.crash;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.BatonClient;
import io.batonkv.server.cli.Baton;
import io.batonkv.server.cli.ChildProcess;
import io.batonkv.server.engine.NativePages;
import io.batonkv.server.serve.BareShmClient;
import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.serve.Settings;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.Probe;
import io.batonkv.transport.link.RegionMemory;
import io.batonkv.transport.link.Rig;
import io.batonkv.transport.shm.ShmListener;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What shm does with the room in its file system, when that runs out or a process is killed. */
class ShmLeftoversTest {
  private static final byte[] KEY = {1};

  @TempDir Path scratch;

  @Test
  void aKilledNodesFilesGoAtTheNextStartAndALiveNodesNever() throws Exception {
    Path place = Files.createDirectory(scratch.resolve("shm"));
    // The second start sweeps in the first's own process, which must not cost that its lock.
    try (Node first = Node.start(settings(place).build())) {
      Node.start(settings(place).build()).close();
      Set<String> live = namesIn(place);
      String command = "server --port=0 --fabrics=shm --region-size=1m --max-data=1m --shm-dir=shm";
      try (ChildProcess doomed =
          new ChildProcess(Baton.class, scratch, Map.of(), command.split(" ", -1))) {
        doomed.awaitOutput(" with shm\n");
        Node.start(settings(place).build()).close();
        assertEquals(2, namesIn(place).size());
      }
      assertEquals(2, namesIn(place).size());

      Node.start(settings(place).build()).close();
      assertEquals(live, namesIn(place));
      connect(first, "shm").close();
    }
    assertEquals(Set.of(), namesIn(place));
  }

  @Test
  void aClientThatIsKilledOrClosedGivesItsRoomBack() throws Exception {
    try (Node node = Node.start(settings(scratch).build())) {
      Set<String> before = sealedRings();
      try (ChildProcess doomed =
          new ChildProcess(BusyClient.class, scratch, Map.of(), "127.0.0.1:" + node.port())) {
        doomed.awaitOutput("shm");
        assertFalse(before.containsAll(sealedRings()));
      }
      Rig.eventually("the room's return", () -> before.containsAll(sealedRings()));

      BatonClient closed = connect(node, "shm");
      closed.put(KEY, KEY);
      closed.close();
      Rig.eventually("the room's return", () -> before.containsAll(sealedRings()));
      assertFalse(node.failure().isDone());
    }
  }

  @Test
  void aFullFileSystemRefusesARegionOrALinkAndHarmsNoOther() throws Exception {
    try (SmallDisk disk = new SmallDisk(scratch)) {
      disk.fill();
      NodeSettings onDisk = settings(disk.path()).build();
      String said = assertThrows(IOException.class, () -> Node.start(onDisk)).getMessage();
      assertTrue(said.contains("it has 0 bytes free") && said.contains("--shm-size"), said);
      disk.removeFiller();
      assertEquals(Set.of(), namesIn(disk.path()));

      try (Node node = Node.start(onDisk);
          BatonClient early = connect(node, "shm")) {
        disk.fill();
        byte[] value = Rig.randomBytes(200_000, 1);
        early.put(KEY, value);
        assertArrayEquals(value, early.get(KEY));

        said = assertThrows(IOException.class, () -> new BareShmClient(node)).getMessage();
        assertTrue(said.contains("only 0 bytes are free; make room there"), said);
        // The rings of the node's own user are in no directory.
        connect(node, "shm").close();
        disk.removeFiller();
        new BareShmClient(node).close();
      }
    }
  }

  @Test
  void aRegionStopsGrowingWhileLinksStillFitAndGoesOnOnceThereIsRoom() throws Exception {
    try (SmallDisk disk = new SmallDisk(scratch);
        ShmListener shm = new ShmListener(disk.path(), 1L << 30, null, new NativePages());
        RegionMemory region = shm.region();
        Rig rig = new Rig(shm)) {
      region.growTo(4 << 20);
      disk.fill();
      assertThrows(IOException.class, () -> region.growTo(6 << 20));
      disk.removeFiller();
      region.growTo(12 << 20);

      String said = assertThrows(IOException.class, () -> region.growTo(14 << 20)).getMessage();
      assertTrue(said.contains("it has 20971520 bytes free") && said.contains("--shm-size"), said);
      assertEquals(12 << 20, region.size());
      rig.onAccepted(Probe::new);
      assertNotNull(Rig.await(rig.dial(Link::oneSided)));
    }
  }

  @Test
  void aNodeWhoseDirectoryIsRemovedSaysSoAndServesItsOwnUserOnShm() throws Exception {
    Path place = Files.createDirectory(scratch.resolve("shm"));
    String command = "server --port=0 --region-size=1m --max-data=1m --shm-dir=shm";
    try (ChildProcess node =
        new ChildProcess(Baton.class, scratch, Map.of(), command.split(" ", -1))) {
      node.awaitOutput("shm,tcp\n");
      assertEquals(0, new ProcessBuilder("rm", "-r", place.toString()).start().waitFor());
      Rig.eventually("a line in the log", () -> node.err().contains(" were removed"));

      String address = node.out().replaceAll("(?s).*:(\\d+) .*", "127.0.0.1:$1");
      try (BatonClient client =
          BatonClient.builder().nodes(address).timeout(Rig.PATIENCE).connect()) {
        assertEquals("shm", client.fabric());
        client.put(KEY, KEY);
        assertArrayEquals(KEY, client.get(KEY));
      }
      node.terminate().assertExits(0);
    }
  }

  /** Those that this process has mapped. */
  private static Set<String> sealedRings() throws IOException {
    try (Stream<String> lines = Files.lines(Path.of("/proc/self/maps"))) {
      return lines.filter(line -> line.contains("/memfd:")).collect(Collectors.toSet());
    }
  }

  private static NodeSettings.Builder settings(Path place) {
    return NodeSettings.builder()
        .port(0)
        .fabrics(List.of("shm", "tcp"))
        .set(Settings.SHM_DIR, place)
        .maxData(4 << 20)
        .regionSize(1 << 20);
  }

  private static BatonClient connect(Node node, String fabric) {
    return BatonClient.builder()
        .nodes("127.0.0.1:" + node.port())
        .fabric(fabric)
        .timeout(Rig.PATIENCE)
        .connect();
  }

  private static Set<String> namesIn(Path directory) {
    return Set.of(directory.toFile().list());
  }

  /** Says which fabric it has, and writes until it is killed. */
  static final class BusyClient {
    private BusyClient() {}

    public static void main(String[] args) {
      BatonClient client = BatonClient.builder().nodes(args[0]).timeout(Rig.PATIENCE).connect();
      client.put(KEY, KEY);
      System.out.println(client.fabric());
      while (true) {
        client.put(KEY, new byte[100_000]);
      }
    }
  }
}
