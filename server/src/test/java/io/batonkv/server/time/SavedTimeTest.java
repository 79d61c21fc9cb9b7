package io.batonkv.server.time;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.DAYS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.BatonClient;
import io.batonkv.client.Entry;
import io.batonkv.server.log.Disk;
import io.batonkv.server.log.LocalDisk;
import io.batonkv.server.ops.Backup;
import io.batonkv.server.ops.BackupTargets;
import io.batonkv.server.ops.Restore;
import io.batonkv.server.ops.Salvage;
import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.transport.link.Rig;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

final class SavedTimeTest {
  private static final byte[] KEY = "key".getBytes(UTF_8);
  private static final Duration TTL = Duration.ofHours(1);
  private static final long YEAR_MS = DAYS.toMillis(365);

  @TempDir Path scratch;

  @Test
  void aNodeWhoseClockWasAYearAheadTellsEveryoneTheWallClocksExpiry() throws Exception {
    Path directory = scratch.resolve("data");
    start(directory).close();
    Disk disk = new LocalDisk(directory);
    long startMs = System.currentTimeMillis();
    new SavedTime(new ClusterTime(startMs + YEAR_MS, 0), true, true).write(disk);

    Path backup = scratch.resolve("backup");
    try (Node node = start(directory);
        BatonClient asking = connect(node, "tcp");
        BatonClient reading = connect(node, "shm")) {
      asking.put(KEY, KEY, TTL);
      Entry entry = asking.getEntry(KEY);
      assertExpiresInAnHour(startMs, entry);
      assertEquals(entry.expiresAt(), asking.scan(KEY).iterator().next().expiresAt());
      for (int i = 0; i < 10; i++) {
        assertEquals(entry.expiresAt(), reading.getEntry(KEY).expiresAt());
      }
      Backup.take(BackupTargets.of(node), backup);
    }
    assertTrue(SavedTime.read(disk).time().timeMs() >= startMs + YEAR_MS);

    Path salvaged = scratch.resolve("salvaged");
    Salvage.run(directory, salvaged, System.currentTimeMillis());
    try (Node node = start(directory);
        BatonClient client = connect(node, "tcp")) {
      assertExpiresInAnHour(startMs, client.getEntry(KEY));
      for (Path file : List.of(backup, salvaged)) {
        client.delete(KEY);
        Restore.run(BackupTargets.of(node), file);
        assertExpiresInAnHour(startMs, client.getEntry(KEY));
      }
    }
  }

  @Test
  void aDamagedFileIsPassedOver() throws IOException {
    Disk disk = new LocalDisk(scratch);
    SavedTime saved = new SavedTime(new ClusterTime(7, 2), true, false);
    saved.write(disk);
    assertEquals(saved, SavedTime.read(disk));
    byte[] bytes = Files.readAllBytes(disk.path(SavedTime.FILE));
    bytes[16] ^= 1;
    Files.write(disk.path(SavedTime.FILE), bytes);
    assertEquals(SavedTime.NONE, SavedTime.read(disk));
  }

  /** An hour after some moment of the test so far. */
  private static void assertExpiresInAnHour(long startMs, Entry entry) {
    long putMs = entry.expiresAt().orElseThrow().minus(TTL).toEpochMilli();
    assertTrue(
        putMs >= startMs - ClusterTime.TOLERANCE_MS
            && putMs <= System.currentTimeMillis() + ClusterTime.TOLERANCE_MS,
        "it expires an hour and " + (putMs - startMs) + " ms after the start");
  }

  private static Node start(Path directory) throws IOException {
    return Node.start(
        NodeSettings.builder()
            .port(0)
            .fabrics(List.of("shm", "tcp"))
            .workers(1)
            .lease(Duration.ofMillis(100))
            .maxData(1 << 20)
            .dataDir(directory)
            .build());
  }

  private static BatonClient connect(Node node, String fabric) {
    return BatonClient.builder()
        .nodes("127.0.0.1:" + node.port())
        .fabric(fabric)
        .timeout(Rig.PATIENCE)
        .connect();
  }
}
