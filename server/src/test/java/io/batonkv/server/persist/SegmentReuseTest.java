package io.batonkv.server.persist;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.wire.Status;
import io.batonkv.server.log.FileId;
import io.batonkv.server.log.Frame;
import io.batonkv.server.log.Fsync;
import io.batonkv.server.log.KeyChange;
import io.batonkv.server.log.SimulatedDisk;
import io.batonkv.server.simulation.CapturedLog;
import io.batonkv.server.simulation.SimulatedCommand;
import io.batonkv.server.simulation.SimulatedNode;
import io.batonkv.server.simulation.SimulatedNode.Settings;
import io.batonkv.server.simulation.Value;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Logs that go over zeros, or over old segments. All records have one size, so they line up. */
final class SegmentReuseTest {
  private static final Settings SETTINGS = new Settings(1, 200_000, Fsync.ALWAYS, 8000);
  private static final int FRAME_BYTES = Frame.HEADER_BYTES + KeyChange.bytesFor(3, 100);

  @AutoClose final CapturedLog log = new CapturedLog();
  private final SimulatedDisk disk = new SimulatedDisk(0, Disks.BYTES);
  private int puts;

  @Test
  void aSmallStoreWritesLittleAheadAndAStopGivesThatBack() throws IOException {
    try (SimulatedNode node = Disks.serve(disk, new Settings(1, 200_000, Fsync.ALWAYS, 1 << 28))) {
      String first = named(".log").get(0);
      put(node);
      int size = disk.contents().get(first).length;
      assertTrue(size < 16 << 10, size + " bytes");
      for (int i = 0; i < 50; i++) {
        put(node);
      }
      assertEquals(size, disk.contents().get(first).length);
      node.stop();
      assertEquals(FileId.END + puts * FRAME_BYTES, disk.contents().get(first).length);
    }
  }

  @Test
  void theRecordsOfAnOldSegmentAreNeitherReplayedNorReported() throws IOException {
    try (SimulatedNode node = Disks.serve(disk, SETTINGS)) {
      enterAReusedSegment(node);
      for (int i = 0; i < 60; i++) {
        log.take();
        assertEquals(node.values(), Disks.values(Disks.holding(disk.contents()), SETTINGS));
        assertFalse(log.take().contains("torn"));
        put(node);
      }
    }
  }

  @Test
  void aRecordBehindAHoleDoesNotComeBackWhenLaterWritesLeadUpToIt() throws IOException {
    try (SimulatedNode node = Disks.serve(disk, SETTINGS)) {
      String live = enterAReusedSegment(node);
      byte[] before = disk.contents().get(live);
      int end = Disks.records(disk, live).length;
      put(node);
      put(node);
      byte[] holed = disk.contents().get(live);
      System.arraycopy(before, end, holed, end, FRAME_BYTES);
      disk.install(live, holed);
    }
    assertTrue(Disks.refusal(Disks.holding(disk.contents()), SETTINGS).contains("is damaged"));
    disk.losePower();
    try (SimulatedNode node = Disks.serve(disk, SETTINGS)) {
      assertTrue(log.take().contains("cut a torn tail"));
      put(node);
      disk.losePower();
      assertEquals(node.values(), Disks.values(disk, SETTINGS));
    }
  }

  @Test
  void aRecordThatOnlyPartlyCoversAnOldOneIsCutAndReported() throws IOException {
    try (SimulatedNode node = Disks.serve(disk, SETTINGS)) {
      String live = enterAReusedSegment(node);
      Map<String, byte[]> files = disk.contents();
      Map<String, Value> values = node.values();
      int end = Disks.records(disk, live).length;
      put(node);
      System.arraycopy(disk.contents().get(live), end, files.get(live), end, FRAME_BYTES / 2);
      assertEquals(values, Disks.values(Disks.holding(files), SETTINGS));
      assertTrue(log.take().contains(live + " at offset " + end));
    }
  }

  @Test
  void aQuietLogKeepsNoOldSegments() throws IOException {
    try (SimulatedNode node = Disks.serve(disk, SETTINGS)) {
      freeASegment(node);
      node.runFor(SECONDS.toNanos(11));
      assertEquals(List.of(), named(".free"));
    }
  }

  @Test
  void aTightDiskKeepsNoOldSegments() throws IOException {
    try (SimulatedNode node = Disks.serve(disk, SETTINGS)) {
      freeASegment(node);
      disk.fillLeaving(50_000);
      node.runFor(SECONDS.toNanos(1));
      assertEquals(List.of(), named(".free"));
    }
  }

  private void freeASegment(SimulatedNode node) {
    while (named(".free").isEmpty()) {
      put(node);
    }
  }

  /** Returns its name, once it has one new record. */
  private String enterAReusedSegment(SimulatedNode node) throws IOException {
    while (true) {
      put(node);
      List<String> segments = named(".log");
      String live = segments.get(segments.size() - 2);
      byte[] bytes = disk.contents().get(live);
      int end = Disks.records(disk, live).length;
      if (end == FileId.END + FRAME_BYTES && bytes.length > 4 * FRAME_BYTES && bytes[end] != 0) {
        return live;
      }
    }
  }

  private void put(SimulatedNode node) {
    assertTrue(++puts < 1000, "the log never got there");
    assertEquals(
        Status.OK, node.call(SimulatedCommand.put("key", "%100d".formatted(puts))).status());
  }

  private List<String> named(String suffix) {
    return disk.names().stream().filter(name -> name.endsWith(suffix)).toList();
  }
}
