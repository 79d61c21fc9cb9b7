package io.batonkv.server.persist;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.wire.Limits;
import io.batonkv.server.log.DamagedFileException;
import io.batonkv.server.log.FileHeader;
import io.batonkv.server.log.Fsync;
import io.batonkv.server.simulation.CapturedLog;
import io.batonkv.server.simulation.SimulatedCommand;
import io.batonkv.server.simulation.SimulatedNode;
import io.batonkv.server.simulation.SimulatedNode.Settings;
import io.batonkv.server.simulation.Value;
import io.batonkv.server.simulation.VirtualClock;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

/** The directory as a whole, on real files. */
final class DataDirectoryTest {
  private static final Settings SETTINGS = new Settings(2, 64 << 20, Fsync.NEVER, 64 << 20);

  @AutoClose final CapturedLog log = new CapturedLog();
  @TempDir Path directory;

  private interface Use {
    void with(SimulatedNode node) throws IOException;
  }

  @Test
  void aNewDirectoryIsCreatedEmpty() throws IOException {
    open(
        directory.resolve("a/b"),
        SETTINGS,
        node -> {
          assertEquals(Map.of(), node.values());
          assertEquals(Duration.ZERO, node.directory().previousLease());
        });
  }

  @Test
  void entriesOfEverySizeComeBackFromTheLogAndFromASnapshot() throws IOException {
    Map<String, Value> written = new TreeMap<>();
    open(
        node -> {
          node.serve();
          node.call(SimulatedCommand.put("k", ""));
          node.call(
              SimulatedCommand.put("k".repeat(1024), "0123456789abcdef".repeat(1 << 20))
                  .expiringIn(Limits.MAX_TTL_MS));
          node.call(SimulatedCommand.put("odd", "xyz".repeat(30_000)));
          written.putAll(node.values());
          node.stop();
        });
    assertEquals(3, written.size());
    // Another number of workers reads the log, and leaves only a snapshot for the start after it.
    Settings one = new Settings(1, SETTINGS.maxData(), Fsync.NEVER, SETTINGS.snapshotAfter());
    for (int start = 0; start < 2; start++) {
      open(directory, one, node -> assertEquals(written, node.values()));
    }
  }

  @Test
  void aLimitBelowTheDataIsRefused() throws IOException {
    open(
        node -> {
          node.serve();
          node.call(SimulatedCommand.put("key", "v".repeat(5000)));
          node.stop();
        });
    Settings lower = new Settings(2, 5000, Fsync.NEVER, SETTINGS.snapshotAfter());
    assertRefusedUnchanged("raise --max-data", () -> open(directory, lower, node -> {}));
  }

  @Test
  void aLongLeaseIsPassedOnUntilANodeHasOutwaitedIt() throws IOException {
    Duration minute = Duration.ofMinutes(1);
    Duration second = Duration.ofSeconds(1);
    open(node -> node.directory().beginServing(minute));
    Settings rewriting = new Settings(1, SETTINGS.maxData(), Fsync.NEVER, SETTINGS.snapshotAfter());
    open(directory, rewriting, node -> assertEquals(minute, node.directory().previousLease()));
    open(node -> node.directory().stop(false));
    open(
        node -> {
          assertEquals(minute, node.directory().previousLease());
          node.directory().beginServing(second);
        });
    open(node -> assertEquals(second, node.directory().previousLease()));
  }

  @Test
  void draftsAreRemovedAndOthersFilesAreLeft() throws IOException {
    open(node -> {});
    Path draft = Files.writeString(directory.resolve("journal-0.0000000002.snapshot.tmp"), "half");
    Path notes = Files.writeString(directory.resolve("notes"), "mine");
    open(node -> {});
    assertFalse(Files.exists(draft));
    assertEquals("mine", Files.readString(notes));
  }

  @Test
  void aDirectoryInUseIsRefusedUntilItIsClosed() throws IOException {
    open(node -> assertRefusedUnchanged("in use", () -> open(second -> {})));
    open(node -> {});
  }

  @Test
  void aForeignDirectoryIsRefused() throws IOException {
    Files.writeString(Files.createDirectory(directory.resolve("scratch")).resolve("notes"), "mine");
    assertRefusedUnchanged("not a Baton data directory", () -> open(node -> {}));
  }

  @Test
  void aFileInPlaceOfTheDirectoryIsRefused() throws IOException {
    Path file = Files.writeString(directory.resolve("file"), "mine");
    assertRefusedUnchanged("is a directory", () -> open(file, SETTINGS, node -> {}));
  }

  @Test
  void aDirectoryInPlaceOfAFileIsNamed() throws IOException {
    open(node -> {});
    Path segment = directory.resolve("journal-1.0000000001.log");
    Files.delete(segment);
    Files.createDirectory(segment);
    assertRefusedUnchanged(segment.toString(), () -> open(node -> {}));
  }

  @Test
  void aMountPointOrAnInterruptedFirstStartCountsAsNew() throws IOException {
    Files.createDirectory(directory.resolve("lost+found"));
    Files.createFile(directory.resolve("baton.lock"));
    Files.writeString(directory.resolve("baton.state.tmp"), "BAT");
    open(node -> assertEquals(Map.of(), node.values()));
  }

  @Test
  void hiddenFilesAndTheFolderOfARepairDoNotMakeADirectoryForeign() throws IOException {
    Files.createDirectory(directory.resolve(".snapshot"));
    Files.createDirectory(directory.resolve(DataDirectory.DAMAGED));
    Path keep = Files.createFile(directory.resolve(".gitkeep"));
    open(node -> assertEquals(Map.of(), node.values()));
    assertTrue(Files.exists(keep));
  }

  @Test
  void aNewerDirectoryIsNotEvenLocked() throws IOException {
    Path state = directory.resolve(DirectoryState.FILE);
    Files.write(state, new FileHeader("BATONDIR", 4).encode());
    assertRefusedUnchanged(state + " has format 4", () -> open(node -> {}));
  }

  @Test
  void aDamagedDirectoryIsLockedAndThenRefused() throws IOException {
    Files.write(directory.resolve(DirectoryState.FILE), new FileHeader("BATONDIR", 2).encode());
    try (DirectoryLock lock = DirectoryLock.acquire(directory)) {
      assertThrows(
          DamagedFileException.class,
          () -> new SimulatedNode(lock.disk(), SETTINGS, new VirtualClock(), 1));
    }
  }

  private void open(Use use) throws IOException {
    open(directory, SETTINGS, use);
  }

  private static void open(Path path, Settings settings, Use use) throws IOException {
    try (DirectoryLock lock = DirectoryLock.acquire(path);
        SimulatedNode node = new SimulatedNode(lock.disk(), settings, new VirtualClock(), 1)) {
      use.with(node);
    }
  }

  private void assertRefusedUnchanged(String expected, Executable start) throws IOException {
    Map<Path, String> before = contents();
    String message = assertThrows(IOException.class, start).getMessage();
    assertTrue(message.contains(expected), message);
    assertTrue(before.equals(contents()), "the directory has changed");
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
