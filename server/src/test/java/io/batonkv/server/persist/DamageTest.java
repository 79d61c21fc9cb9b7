package io.batonkv.server.persist;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.wire.Status;
import io.batonkv.server.log.FileHeader;
import io.batonkv.server.log.Fsync;
import io.batonkv.server.log.SimulatedDisk;
import io.batonkv.server.simulation.CapturedLog;
import io.batonkv.server.simulation.SimulatedCommand;
import io.batonkv.server.simulation.SimulatedNode;
import io.batonkv.server.simulation.SimulatedNode.Settings;
import io.batonkv.server.simulation.Value;
import io.batonkv.server.simulation.VirtualClock;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** What a start does with files that are not as a node left them. */
final class DamageTest {
  private static final Settings SETTINGS = Disks.settings(1, Fsync.ALWAYS);
  private static final Pattern OFFSET = Pattern.compile("is damaged at offset (\\d+)");

  @AutoClose final CapturedLog log = new CapturedLog();

  /** A snapshot, two full segments, one that ends with the put of "last", and an empty one. */
  private Map<String, byte[]> killed;

  private Map<String, byte[]> stopped;
  private Map<String, Value> values;
  private String snapshot;
  private List<String> segments;
  private String lastSegment;
  private int lastRecordAt;
  private int lastRecordEnd;

  @BeforeEach
  void runANode() throws IOException {
    SimulatedDisk disk = Disks.holding(Map.of());
    try (SimulatedNode node = new SimulatedNode(disk, SETTINGS, new VirtualClock(), 7)) {
      node.serve();
      for (int i = 1; node.snapshotsTaken() == 0; i++) {
        node.call(SimulatedCommand.put("key" + i % 2, "v".repeat(i % 2 == 0 ? 5 : 40)).from(1, i));
        node.runFor(MILLISECONDS.toNanos(1));
      }
      for (int i = 0; named(disk.contents(), ".log").size() < 4; i++) {
        node.call(
            i % 3 == 2
                ? SimulatedCommand.delete("key0")
                : SimulatedCommand.put("key0", "v".repeat(50)));
      }
      node.call(SimulatedCommand.put("next to last", "value"));
      segments = named(disk.contents(), ".log");
      lastSegment = segments.get(2);
      lastRecordAt = Disks.records(disk, lastSegment).length;
      node.call(SimulatedCommand.put("last", "value"));
      values = node.values();
      killed = disk.contents();
      lastRecordEnd = Disks.records(disk, lastSegment).length;
      node.stop();
    }
    stopped = disk.contents();
    snapshot = named(killed, ".snapshot").get(0);
    assertEquals(segments, named(killed, ".log"));
  }

  @Test
  void aTornLastRecordIsCutAndReported() throws IOException {
    values.remove("last");
    for (int size = lastRecordAt + 1; size < lastRecordEnd; size++) {
      SimulatedDisk disk = with(killed, lastSegment, Arrays.copyOf(killed.get(lastSegment), size));
      assertEquals(values, Disks.values(disk, SETTINGS));
      assertEquals(lastRecordAt, disk.contents().get(lastSegment).length);
      assertContains(
          log.take(),
          "%d bytes from %s at offset %d"
              .formatted(size - lastRecordAt, disk.path(lastSegment), lastRecordAt));
    }
  }

  @Test
  void aFlipInAnyByteAfterACleanStopIsRefusedAtItsRecord() {
    for (String name : durableFiles()) {
      for (int at = 0; at < stopped.get(name).length; at += step(name)) {
        assertDamagedNear(name, at, with(stopped, name, flipped(stopped.get(name), at)));
      }
    }
  }

  @Test
  void noDamageToTheSpareLogStopsAStart() throws IOException {
    String spare = segments.get(3);
    byte[] garbage = new byte[4096];
    new Random(1).nextBytes(garbage);
    for (Map<String, byte[]> files : List.of(killed, stopped)) {
      byte[] good = files.get(spare);
      for (int at = 0; at < good.length; at += 5) {
        for (byte[] bad : List.of(flipped(good, at), Arrays.copyOf(good, at))) {
          assertEquals(values, Disks.values(with(files, spare, bad), SETTINGS));
        }
      }
      assertEquals(values, Disks.values(with(files, spare, garbage), SETTINGS));
    }
  }

  @Test
  void aFlipInALiveLogWithNoRecordsIsMended() throws IOException {
    Settings two = Disks.settings(2, Fsync.ALWAYS);
    SimulatedDisk disk = Disks.holding(killed);
    Disks.open(disk, two).close();
    Map<String, byte[]> files = disk.contents();
    String empty = "journal-1.0000000001.log";
    for (int at = 0; at < files.get(empty).length; at += 5) {
      SimulatedDisk damaged = with(files, empty, flipped(files.get(empty), at));
      assertEquals(values, Disks.values(damaged, two));
      assertArrayEquals(files.get(empty), damaged.contents().get(empty));
    }
  }

  @Test
  void aMemberThatHasLostAllItsJournalsIsDamagedAndNotForeign() {
    assertRefused(Disks.holding(Map.of("baton.node", new byte[1])), "baton.state is missing");
  }

  @Test
  void aFlipAfterAKillIsRefusedUnlessItIsInTheLastRecord() {
    for (String name : segments.subList(0, 3)) {
      int end = name.equals(lastSegment) ? lastRecordAt : killed.get(name).length;
      for (int at = 0; at < end; at += 7) {
        assertDamagedNear(name, at, with(killed, name, flipped(killed.get(name), at)));
      }
    }
  }

  @Test
  void aFlipAfterAPowerLossIsRefusedWhereTheLogSaysThatItWasSynced() throws IOException {
    SimulatedDisk disk = Disks.holding(killed);
    int at = lastRecordEnd + 20;
    try (SimulatedNode node = Disks.serve(disk, SETTINGS)) {
      node.call(SimulatedCommand.put("k", ""));
      node.runFor(SECONDS.toNanos(1));
    }
    disk.losePower();
    disk.install(lastSegment, flipped(disk.contents().get(lastSegment), at));
    assertDamagedNear(lastSegment, at, disk);
  }

  @Test
  void aFileCutShortAfterACleanStopIsRefused() {
    for (String name : durableFiles()) {
      for (int size = 0; size < stopped.get(name).length; size += step(name)) {
        assertDamagedNear(name, size, with(stopped, name, Arrays.copyOf(stopped.get(name), size)));
      }
    }
  }

  @Test
  void anEarlierSegmentCutShortAfterAKillIsRefused() {
    for (String name : segments.subList(0, 2)) {
      for (int size = killed.get(name).length - 1; size >= 0; size -= 6) {
        assertDamagedNear(name, size, with(killed, name, Arrays.copyOf(killed.get(name), size)));
      }
    }
  }

  @Test
  void bytesAfterTheEndOfTheStateOrASnapshotAreRefused() {
    for (String name : List.of(DirectoryState.FILE, snapshot)) {
      int size = killed.get(name).length;
      assertDamagedNear(name, size, with(killed, name, Arrays.copyOf(killed.get(name), size + 1)));
    }
  }

  @Test
  void aMissingFileIsNamed() {
    for (String name : List.of(snapshot, segments.get(0), segments.get(1), lastSegment)) {
      assertRefused(without(killed, name), name + " is missing");
    }
    assertRefused(without(killed, lastSegment, segments.get(3)), lastSegment + " is missing");
    assertRefused(without(killed, DirectoryState.FILE), "baton.state is missing");
  }

  @Test
  void aFileUnderAnothersNameIsRefused() {
    for (String name : durableFiles()) {
      for (String other : durableFiles()) {
        if (!name.equals(other)) {
          assertRefused(with(killed, name, killed.get(other)), name + " is damaged at offset");
        }
      }
    }
  }

  @Test
  void aRenamedSnapshotIsRefused() {
    String later = lastSegment.replace(".log", ".snapshot");
    SimulatedDisk disk = without(killed, snapshot);
    disk.install(later, killed.get(snapshot));
    assertRefused(disk, later + " is damaged at offset 16: it was written under another name");
  }

  @Test
  void aFileOfAnotherDirectoryIsRefused() throws IOException {
    SimulatedDisk ours = Disks.holding(Map.of());
    new SimulatedNode(ours, SETTINGS, new VirtualClock(), 7).close();
    SimulatedDisk theirs = Disks.holding(Map.of());
    new SimulatedNode(theirs, SETTINGS, new VirtualClock(), 8).close();
    assertEquals(3, theirs.names().size());
    theirs
        .contents()
        .forEach(
            (name, bytes) ->
                assertRefused(with(ours.contents(), name, bytes), "in another directory"));
  }

  /** Its journals would pass for what an unfinished rewrite left, and be deleted. */
  @Test
  void aStateFromBeforeTheJournalsIsRefused() throws IOException {
    SimulatedDisk disk = Disks.holding(killed);
    DirectoryState.without(7, Duration.ZERO).write(disk);
    assertRefused(disk, "baton.state is damaged at offset");
  }

  @Test
  void aNewerFormatOfAnyFileIsRefused() {
    for (String name : durableFiles()) {
      byte[] bytes = killed.get(name).clone();
      int newer = ByteBuffer.wrap(bytes).getInt(8) + 1;
      ByteBuffer.wrap(bytes)
          .put(new FileHeader(new String(bytes, 0, 8, ISO_8859_1), newer).encode());
      assertRefused(with(killed, name, bytes), name + " has format " + newer + " (at offset 8)");
    }
  }

  @Test
  void damageToOneJournalKeepsTheTornTailOfAnother() throws IOException {
    Settings two = Disks.settings(2, Fsync.ALWAYS);
    SimulatedDisk disk = Disks.holding(killed);
    Disks.open(disk, two).close();
    Map<String, byte[]> files = disk.contents();
    files.computeIfPresent("journal-1.0000000001.log", (name, bytes) -> Arrays.copyOf(bytes, 50));
    String damaged = "journal-2.0000000001.snapshot";
    assertContains(
        Disks.refusal(with(files, damaged, flipped(files.get(damaged), 40)), two), damaged);
  }

  @Test
  void aDirectoryOfFormat1IsRefusedWithTheWayToConvertIt() {
    byte[] state = Arrays.copyOf(new FileHeader("BATONDIR", 1).encode(), 30);
    assertRefused(
        Disks.holding(Map.of(DirectoryState.FILE, state, "baton.snapshot", new byte[1])),
        "start Baton 0.1.0 on the directory once");
  }

  /** The value holds a log's own frames, which a search past a torn header must not count. */
  @Test
  void framesInsideAValueAreNotRecords() throws IOException {
    Settings oneSegment = new Settings(1, SETTINGS.maxData(), Fsync.ALWAYS, 1 << 20);
    SimulatedDisk disk = Disks.holding(killed);
    try (SimulatedNode node = Disks.serve(disk, oneSegment)) {
      node.call(SimulatedCommand.delete("last"));
      node.runFor(SECONDS.toNanos(1));
      values = node.values();
      StringBuilder frames = new StringBuilder();
      segments.forEach(name -> frames.append(new String(disk.contents().get(name), ISO_8859_1)));
      assertEquals(Status.OK, node.call(SimulatedCommand.put("copy", frames + "padding")).status());
    }
    byte[] bytes = Disks.records(disk, lastSegment);
    disk.install(lastSegment, Arrays.copyOf(bytes, bytes.length - 1));
    assertEquals(values, Disks.values(disk, oneSegment));
  }

  @Test
  void aTableFileIsDeletedUnread() throws IOException {
    String table = snapshot.replace(".snapshot", ".table");
    SimulatedDisk disk = with(stopped, table, new byte[100]);
    assertEquals(values, Disks.values(disk, SETTINGS));
    assertFalse(disk.names().contains(table));
  }

  private List<String> durableFiles() {
    return Stream.concat(Stream.of(DirectoryState.FILE, snapshot), segments.stream().limit(3))
        .toList();
  }

  /** Each try makes a table. Three is less than any checksum's width, so none is passed over. */
  private static int step(String name) {
    return name.equals(DirectoryState.FILE) ? 1 : 3;
  }

  /** The offset must be that of the header or record in which the damage is. None is long. */
  private static void assertDamagedNear(String name, int at, SimulatedDisk disk) {
    String message = Disks.refusal(disk, SETTINGS);
    assertContains(message, disk.path(name) + " is damaged");
    Matcher offset = OFFSET.matcher(message);
    assertTrue(offset.find(), message);
    int distance = at - Integer.parseInt(offset.group(1));
    assertTrue(distance >= 0 && distance < 130, "at " + at + ": " + message);
  }

  private static void assertRefused(SimulatedDisk disk, String expected) {
    assertContains(Disks.refusal(disk, SETTINGS), expected);
  }

  private static void assertContains(String text, String expected) {
    assertTrue(text.contains(expected), () -> "no '" + expected + "' in: " + text);
  }

  private static List<String> named(Map<String, byte[]> files, String suffix) {
    return files.keySet().stream().filter(name -> name.endsWith(suffix)).toList();
  }

  private static SimulatedDisk with(Map<String, byte[]> files, String name, byte[] content) {
    SimulatedDisk disk = Disks.holding(files);
    disk.install(name, content);
    return disk;
  }

  private static SimulatedDisk without(Map<String, byte[]> files, String... names) {
    Map<String, byte[]> rest = new TreeMap<>(files);
    List.of(names).forEach(rest::remove);
    return Disks.holding(rest);
  }

  private static byte[] flipped(byte[] bytes, int at) {
    byte[] copy = bytes.clone();
    copy[at] ^= (byte) (1 << at % 8);
    return copy;
  }
}
