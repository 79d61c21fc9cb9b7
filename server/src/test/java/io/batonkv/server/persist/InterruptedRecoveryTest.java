package io.batonkv.server.persist;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.server.log.Fsync;
import io.batonkv.server.log.SimulatedDisk;
import io.batonkv.server.log.SimulatedDisk.Call;
import io.batonkv.server.simulation.CapturedLog;
import io.batonkv.server.simulation.SimulatedCommand;
import io.batonkv.server.simulation.SimulatedNode;
import io.batonkv.server.simulation.SimulatedNode.Settings;
import io.batonkv.server.simulation.Value;
import java.io.IOException;
import java.util.Arrays;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/**
 * The power fails while a start is deleting what an earlier crash left. It fails just before each
 * of its first syncs of the names in turn, when the most is undecided.
 */
final class InterruptedRecoveryTest {
  private static final int SEEDS = 16;
  private static final int SYNCS = 3;
  private static final Settings ONE = Disks.settings(1, Fsync.ALWAYS);

  @AutoClose final CapturedLog log = new CapturedLog();

  private interface Crash {
    void leaveOn(SimulatedDisk disk) throws IOException;
  }

  @Test
  void afterADeathBetweenNamingASnapshotAndSyncingTheName() throws IOException {
    assertSurvivesPowerLoss(
        disk -> {
          try (SimulatedNode node = Disks.serve(disk, ONE)) {
            dieAfterNaming(disk, ".snapshot");
            assertThrows(SimulatedDisk.Killed.class, () -> put(node, 100, 2000));
          }
        });
  }

  @Test
  void afterADeathBetweenNamingARewritesStateAndSyncingTheName() throws IOException {
    assertSurvivesPowerLoss(
        disk -> {
          try (SimulatedNode node = Disks.serve(disk, Disks.settings(2, Fsync.ALWAYS))) {
            put(node, 3, 10);
          }
          dieAfterNaming(disk, DirectoryState.FILE);
          assertThrows(SimulatedDisk.Killed.class, () -> Disks.open(disk, ONE));
        });
  }

  @Test
  void afterAPowerLossThatLeftSeveralSegmentsBehindAHole() throws IOException {
    assertSurvivesPowerLoss(
        disk -> {
          try (SimulatedNode node = Disks.serve(disk, ONE)) {
            put(node, 4, 400);
          }
          disk.losePower();
          String first = "journal-0.0000000001.log";
          byte[] bytes = disk.contents().get(first);
          disk.install(first, Arrays.copyOf(bytes, bytes.length - 1));
        });
  }

  private static void assertSurvivesPowerLoss(Crash crash) throws IOException {
    Map<String, Value> expected = Disks.values(after(crash, 0), ONE);
    assertFalse(expected.isEmpty());
    for (int syncs = 0; syncs < SYNCS; syncs++) {
      for (int seed = 0; seed < SEEDS; seed++) {
        SimulatedDisk disk = after(crash, seed);
        dieAtSyncOfNames(disk, syncs);
        try (SimulatedNode node = Disks.open(disk, ONE)) {
          node.serve();
          assertTrue(syncs > 0, "the start never synced its names");
          return;
        } catch (SimulatedDisk.Killed e) {
          disk.losePower();
        }
        assertEquals(expected, Disks.values(disk, ONE), "seed " + seed + ", sync " + syncs);
      }
    }
  }

  private static SimulatedDisk after(Crash crash, long seed) throws IOException {
    SimulatedDisk disk = new SimulatedDisk(seed, Disks.BYTES);
    crash.leaveOn(disk);
    disk.observe(new SimulatedDisk.Observer() {});
    return disk;
  }

  private static void put(SimulatedNode node, int count, int valueBytes) {
    IntStream.range(0, count)
        .forEach(i -> node.call(SimulatedCommand.put("key" + i % 2, "v".repeat(valueBytes))));
  }

  private static void dieAfterNaming(SimulatedDisk disk, String suffix) {
    disk.observe(
        new SimulatedDisk.Observer() {
          private boolean named;

          @Override
          public void during(Call call, String name) {
            if (named) {
              disk.kill();
            }
            named = call == Call.RENAME && name.endsWith(suffix);
          }
        });
  }

  private static void dieAtSyncOfNames(SimulatedDisk disk, int spared) {
    disk.observe(
        new SimulatedDisk.Observer() {
          private int seen;

          @Override
          public void during(Call call, String name) {
            if (call == Call.SYNC_NAMES && seen++ == spared) {
              disk.kill();
            }
          }
        });
  }
}
