package io.batonkv.server.persist;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assertions.fail;

import io.batonkv.protocol.wire.Status;
import io.batonkv.server.log.AtomicFile;
import io.batonkv.server.log.DiskSpace;
import io.batonkv.server.log.Fsync;
import io.batonkv.server.log.LogSyncer;
import io.batonkv.server.log.SimulatedDisk;
import io.batonkv.server.log.SimulatedDisk.SyncOutcome;
import io.batonkv.server.simulation.CapturedLog;
import io.batonkv.server.simulation.SimulatedCommand;
import io.batonkv.server.simulation.SimulatedNode;
import io.batonkv.server.simulation.SimulatedNode.Settings;
import io.batonkv.server.simulation.VirtualClock;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Coincidences of faults that are too rare to leave to seeds. */
final class DiskFaultTest {
  private static final Settings NEVER = new Settings(1, 200_000, Fsync.NEVER, 1 << 20);
  private static final Settings ALWAYS = new Settings(1, 200_000, Fsync.ALWAYS, 1 << 20);

  @AutoClose final CapturedLog log = new CapturedLog();
  private final SimulatedDisk disk = new SimulatedDisk(0, Disks.BYTES);

  @Test
  void aLostVersionIsNotIssuedAgainByAStartAtTheSameTime() throws IOException {
    long lost;
    Map<String, byte[]> durable;
    try (SimulatedNode node = Disks.serve(disk, NEVER)) {
      durable = disk.contents();
      lost = node.call(SimulatedCommand.put("key", "lost")).number();
    }
    try (SimulatedNode node = Disks.serve(Disks.holding(durable), NEVER)) {
      assertTrue(node.call(SimulatedCommand.put("key", "kept")).number() > lost);
    }
  }

  @Test
  void aStartThatCannotRecordItsVersionsIssuesNoneUntilItHas() throws IOException {
    try (SimulatedNode node = Disks.serve(disk, NEVER)) {
      node.call(SimulatedCommand.put("old", "value"));
    }
    byte[] before = disk.contents().get(DirectoryState.FILE);
    failSyncsOf(DirectoryState.FILE + AtomicFile.SUFFIX, Integer.MAX_VALUE);
    try (SimulatedNode node = Disks.serve(disk, NEVER)) {
      assertEquals(Status.FULL, node.call(SimulatedCommand.put("key", "value")).status());
      assertEquals("value", node.call(SimulatedCommand.get("old")).value());
      assertEquals(Status.OK, node.call(SimulatedCommand.delete("old")).status());
      assertArrayEquals(before, disk.contents().get(DirectoryState.FILE));

      disk.observe(new SimulatedDisk.Observer() {});
      node.runFor(SECONDS.toNanos(1));
      assertFalse(Arrays.equals(before, disk.contents().get(DirectoryState.FILE)));
      assertEquals(Status.OK, node.call(SimulatedCommand.put("key", "value")).status());
    }
  }

  /** Linux reports a failure to one caller, and tells the next that all is well. */
  @Test
  void aFailedSyncOnTheWorkerEndsTheSyncersToo() throws IOException {
    try (SimulatedNode node = Disks.serve(disk, NEVER)) {
      node.call(SimulatedCommand.put("unsynced", "value"));
      disk.delete(DiskSpace.RESERVE);
      disk.fillLeaving(0);
      failSyncsOf(".log", 1);
      SimulatedCommand put = SimulatedCommand.put("key", "v".repeat(2000));
      node.onOwnerOf(put, store -> put.execute(store, answer -> fail("answered: " + answer)));
      node.runFor(0);
      assertNotNull(node.failure());
      assertThrows(IOException.class, node::stop);
    }
  }

  /** The first write of the batch is in the file, whole, when the second finds no room. */
  @Test
  void aRefusedWriteDoesNotComeBackWithThePower() throws IOException {
    for (int seed = 0; seed < 40; seed++) {
      SimulatedDisk full = new SimulatedDisk(seed, Disks.BYTES);
      List<Status> answers = new ArrayList<>();
      try (SimulatedNode node = Disks.serve(full, NEVER)) {
        full.delete(DiskSpace.RESERVE);
        full.fillLeaving(512);
        for (SimulatedCommand put :
            List.of(
                SimulatedCommand.put("a", "v".repeat(500)),
                SimulatedCommand.put("b", "v".repeat(500)))) {
          node.onOwnerOf(put, store -> put.execute(store, answer -> answers.add(answer.status())));
        }
        node.runFor(0);
      }
      assertEquals(List.of(Status.FULL, Status.FULL), answers);
      full.losePower();
      assertEquals(Map.of(), Disks.values(full, NEVER), "seed " + seed);
    }
  }

  @Test
  void everysecHoldsWritesBackWhileASyncIsStalled() throws IOException {
    VirtualClock clock = new VirtualClock();
    Settings settings = new Settings(1, 200_000, Fsync.EVERYSEC, 1 << 20);
    try (SimulatedNode node = new SimulatedNode(disk, settings, clock, 1)) {
      node.serve();
      node.call(SimulatedCommand.put("key", "first"));
      List<SimulatedCommand.Answer> answers = new ArrayList<>();
      SimulatedCommand put = SimulatedCommand.put("key", "second");
      disk.observe(
          new SimulatedDisk.Observer() {
            @Override
            public void during(SimulatedDisk.Call call, String name) {
              if (call == SimulatedDisk.Call.SYNC && name.endsWith(".log")) {
                disk.observe(new SimulatedDisk.Observer() {});
                clock.advance(LogSyncer.MAX_LAG_NS);
                node.onOwnerOf(put, store -> put.execute(store, answers::add));
                node.runFor(0);
                assertEquals(List.of(), answers);
              }
            }
          });
      node.runFor(2 * LogSyncer.MAX_LAG_NS);
      assertEquals(1, answers.size());
    }
  }

  @Test
  void roomIsKeptForTheRetryRecordsOfASnapshot() throws IOException {
    disk.resize(200_000);
    try (SimulatedNode node = Disks.serve(disk, ALWAYS)) {
      for (int writer = 1; writer <= 1000; writer++) {
        node.call(SimulatedCommand.delete("absent").from(writer, 1));
      }
      failSyncsOf(".snapshot.tmp", Integer.MAX_VALUE);
      SimulatedCommand put = SimulatedCommand.put("key", "v".repeat(1000));
      for (int puts = 0; node.call(put).status() == Status.OK; puts++) {
        assertTrue(puts < 200, "the disk never filled");
      }
      disk.observe(new SimulatedDisk.Observer() {});
      node.runFor(SECONDS.toNanos(1));
      assertEquals(Status.OK, node.call(put).status());
    }
  }

  @Test
  void aDiskThatOthersHaveFilledStillOpensAndTakesDeletes() throws IOException {
    try (SimulatedNode node = Disks.serve(disk, ALWAYS)) {
      IntStream.range(0, 50).forEach(i -> node.call(SimulatedCommand.put("key" + i, "value")));
    }
    disk.restart();
    disk.fillLeaving(0);
    try (SimulatedNode node = Disks.serve(disk, ALWAYS)) {
      for (int i = 0; i < 50; i++) {
        assertEquals(Status.OK, node.call(SimulatedCommand.delete("key" + i)).status());
      }
    }
    disk.losePower();
    assertEquals(Map.of(), Disks.values(disk, ALWAYS));
  }

  /** The boot is the same, and yet there are holes. */
  @Test
  void pagesThatTheSystemDropsAfterAFailedSyncAreATornTail() throws IOException {
    Settings settings = new Settings(1, 200_000, Fsync.EVERYSEC, 1 << 20);
    try (SimulatedNode node = Disks.serve(disk, settings)) {
      IntStream.range(0, 3)
          .forEach(i -> node.call(SimulatedCommand.put("key" + i, "v".repeat(600))));
      failSyncsOf(".log", 1);
      node.runFor(SECONDS.toNanos(1));
      assertThrows(IOException.class, node::stop);
    }
    Map<String, byte[]> files = disk.contents();
    Arrays.fill(files.get("journal-0.0000000001.log"), 1024, 1200, (byte) 0);
    assertEquals(Set.of("key0"), Disks.values(Disks.holding(files), settings).keySet());
  }

  private void failSyncsOf(String suffix, int times) {
    disk.observe(
        new SimulatedDisk.Observer() {
          private int left = times;

          @Override
          public SyncOutcome outcomeOfSync(String name) {
            return name.endsWith(suffix) && left-- > 0 ? SyncOutcome.FAILED : SyncOutcome.DONE;
          }
        });
  }
}
