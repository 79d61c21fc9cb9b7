package io.batonkv.server.data;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.server.backup.EntrySource;
import io.batonkv.server.disk.FileHeader;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

final class DataDirectoryTest {
  private static final Duration LEASE = Duration.ofSeconds(1);
  private static final List<Entry> ENTRIES = List.of(new Entry("key", "value", 3, 77));

  @TempDir Path directory;

  @Test
  void aNewDirectoryIsCreatedCleanAndEmpty() throws IOException {
    try (DataDirectory data = DataDirectory.open(directory.resolve("a/b"))) {
      assertTrue(data.stoppedCleanly());
      assertFalse(data.isTemporary());
      assertEquals(Duration.ZERO, data.previousLease());
      assertEquals(0, data.load(Entry.into(List.of())));
      assertTrue(Files.isDirectory(data.scratch()));
    }
  }

  @Test
  void entriesOfEverySizeSurviveACleanStop() throws IOException {
    List<Entry> entries =
        List.of(
            new Entry("k", "", 1, 0),
            new Entry("k".repeat(1024), "0123456789abcdef".repeat(1 << 20), 2, Long.MAX_VALUE),
            new Entry("odd", "xyz".repeat(30_000), 3, 0));
    runAndSave(entries);
    assertEquals(entries, load());
  }

  @Test
  void aNodeThatDiesLeavesAnUncleanMarkItsLeaseAndTheLastSnapshot() throws IOException {
    runAndSave(ENTRIES);
    try (DataDirectory data = DataDirectory.open(directory)) {
      assertTrue(data.stoppedCleanly());
      data.markRunning(Duration.ofSeconds(5));
    }
    Files.writeString(Files.createDirectory(directory.resolve("scratch")).resolve("table"), "old");
    Files.writeString(directory.resolve("baton.snapshot.tmp"), "half");

    try (DataDirectory data = DataDirectory.open(directory)) {
      assertFalse(data.stoppedCleanly());
      assertEquals(Duration.ofSeconds(5), data.previousLease());
      assertFalse(Files.exists(data.scratch().resolve("table")));
      assertFalse(Files.exists(directory.resolve("baton.snapshot.tmp")));
    }
    assertEquals(ENTRIES, load());
  }

  @Test
  void aLongLeaseIsPassedOnUntilANodeHasOutlivedIt() throws IOException {
    Duration minute = Duration.ofMinutes(1);
    run(minute, Duration.ZERO);
    assertEquals(minute, run(LEASE, Duration.ofSeconds(30)));
    assertEquals(minute, run(LEASE, Duration.ofMinutes(2)));
    assertEquals(LEASE, run(LEASE, Duration.ZERO));
  }

  @Test
  void aDirectoryInUseIsRefusedUntilItIsClosed() throws IOException {
    try (DataDirectory data = DataDirectory.open(directory)) {
      Files.writeString(data.scratch().resolve("table"), "live");
      assertRefusedUnchanged("in use", () -> DataDirectory.open(directory));
    }
    DataDirectory.open(directory).close();
  }

  @Test
  void aForeignDirectoryIsRefused() throws IOException {
    Files.writeString(Files.createDirectory(directory.resolve("scratch")).resolve("notes"), "mine");
    assertRefusedUnchanged("not a Baton data directory", () -> DataDirectory.open(directory));
  }

  @Test
  void aFileInPlaceOfTheDirectoryIsRefused() throws IOException {
    Path file = Files.writeString(directory.resolve("file"), "mine");
    assertRefusedUnchanged("is a directory", () -> DataDirectory.open(file));
  }

  @Test
  void aMountPointOrAnInterruptedFirstStartCountsAsNew() throws IOException {
    Files.createDirectory(directory.resolve("lost+found"));
    Files.createFile(directory.resolve("baton.lock"));
    Files.writeString(directory.resolve("baton.state.tmp"), "BAT");
    assertEquals(List.of(), load());
  }

  @Test
  void aNewerDirectoryIsRefused() throws IOException {
    Files.write(directory.resolve(DataDirectory.STATE), new FileHeader("BATONDIR", 2).encode());
    assertRefusedUnchanged("has format 2", () -> DataDirectory.open(directory));
  }

  @Test
  void aNewerSnapshotIsRefused() throws IOException {
    runAndSave(ENTRIES);
    Files.write(directory.resolve(DataDirectory.SNAPSHOT), new FileHeader("BATONSNP", 2).encode());
    assertRefusedUnchanged("has format 2", this::load);
  }

  @Test
  void anyDamageToTheStateIsRefused() throws IOException {
    runAndSave(ENTRIES);
    Path file = directory.resolve(DataDirectory.STATE);
    byte[] good = Files.readAllBytes(file);
    for (int i = 0; i < good.length; i++) {
      byte[] flipped = good.clone();
      flipped[i] ^= 1;
      Files.write(file, flipped);
      assertRefusedUnchanged(file + " is damaged at offset", this::load);
      Files.writeString(file, new String(good, 0, i, ISO_8859_1), ISO_8859_1);
      assertRefusedUnchanged(file + " is damaged at offset", this::load);
    }
  }

  @Test
  void aDamagedSnapshotStopsTheLoadAndIsNeverOverwritten() throws IOException {
    runAndSave(ENTRIES);
    Path file = directory.resolve(DataDirectory.SNAPSHOT);
    Files.writeString(
        file, Files.readString(file, ISO_8859_1).replace("value", "valve"), ISO_8859_1);
    assertRefusedUnchanged(file + " is damaged at offset 16", this::load);

    try (DataDirectory data = DataDirectory.open(directory)) {
      assertThrows(IOException.class, () -> data.load(Entry.into(new ArrayList<>())));
      assertThrows(IllegalStateException.class, () -> data.save(0, Entry.source(List.of())));
    }
  }

  @Test
  void aMissingSnapshotIsNotMistakenForAnEmptyStore() throws IOException {
    runAndSave(ENTRIES);
    Files.delete(directory.resolve(DataDirectory.SNAPSHOT));
    assertRefusedUnchanged("is missing", this::load);
  }

  @Test
  void aFailedSaveKeepsTheOldSnapshotAndTheUncleanMark() throws IOException {
    runAndSave(ENTRIES);
    EntrySource failing =
        sink -> {
          Entry.source(List.of(new Entry("new", "v".repeat(1 << 20), 9, 0))).forEach(sink);
          throw new IOException("No space left on device");
        };
    try (DataDirectory data = DataDirectory.open(directory)) {
      data.markRunning(LEASE);
      assertRefusedUnchanged("No space left", () -> data.save(9, failing));
    }
  }

  @Test
  void aTemporaryDirectoryIsRemovedByClose() throws IOException {
    Path root;
    try (DataDirectory data = DataDirectory.temporary()) {
      assertTrue(data.isTemporary());
      data.markRunning(LEASE);
      root = Files.createFile(data.scratch().resolve("table")).getParent().getParent();
    }
    assertFalse(Files.exists(root));
  }

  private void runAndSave(List<Entry> entries) throws IOException {
    try (DataDirectory data = DataDirectory.open(directory)) {
      data.markRunning(LEASE);
      data.save(8, Entry.source(entries));
    }
  }

  /** Runs a node for {@code uptime} and returns the previous lease that it found. */
  private Duration run(Duration lease, Duration uptime) throws IOException {
    AtomicLong clockNs = new AtomicLong();
    try (DataDirectory data = DataDirectory.open(directory, false, clockNs::get)) {
      data.markRunning(lease);
      clockNs.set(uptime.toNanos());
      data.save(0, Entry.source(List.of()));
      return data.previousLease();
    }
  }

  private List<Entry> load() throws IOException {
    List<Entry> entries = new ArrayList<>();
    try (DataDirectory data = DataDirectory.open(directory)) {
      data.load(Entry.into(entries));
    }
    return entries;
  }

  private void assertRefusedUnchanged(String expected, Executable action) throws IOException {
    Map<Path, String> before = contents();
    String message = assertThrows(IOException.class, action).getMessage();
    assertTrue(message.contains(expected), message);
    assertEquals(before, contents());
  }

  private Map<Path, String> contents() throws IOException {
    Map<Path, String> contents = new TreeMap<>();
    try (Stream<Path> tree = Files.walk(directory)) {
      for (Path path : tree.toList()) {
        contents.put(path, Files.isDirectory(path) ? "" : Files.readString(path, ISO_8859_1));
      }
    }
    return contents;
  }
}
