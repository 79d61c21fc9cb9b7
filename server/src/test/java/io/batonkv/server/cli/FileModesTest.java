package io.batonkv.server.cli;

import static java.nio.file.attribute.PosixFilePermissions.fromString;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.server.persist.DirectoryLock;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** Who may read what the commands write, under a umask that protects nothing. */
@Timeout(120)
class FileModesTest {
  private static final String SERVER = "server --port=0 --fabrics=tcp --max-data=8m --workers=1";
  private static final String NARROWED = "are now the owner's alone";

  @TempDir Path directory;

  @Test
  void dataAndBackupsAreTheOwnersAlone() throws Exception {
    Path data = directory.resolve("baton-data/0");
    Path backup = widen(Files.createFile(directory.resolve("backup")));
    try (ChildProcess node = baton(SERVER)) {
      node.awaitOutput(" with tcp\n");
      try (ChildProcess copy = baton("backup backup --nodes=" + node.out().split(" ", -1)[3])) {
        copy.assertExits(0);
      }
      assertFalse(node.terminate().assertExits(0).err().contains(NARROWED));
    }
    assertOwnerOnly(data.getParent());
    assertOwnerOnly(backup);

    for (Path path : tree(data)) {
      widen(path);
    }
    try (ChildProcess salvage = baton("salvage --data-dir=baton-data/0 saved")) {
      salvage.assertExits(0);
    }
    assertOwnerOnly(directory.resolve("saved"));
    assertEquals("rwxr-xr-x", modeOf(data), "salvage changes nothing");

    try (ChildProcess node = baton(SERVER)) {
      node.awaitOutput(" with tcp\n");
      assertEquals(1, node.err().lines().filter(line -> line.contains(NARROWED)).count());
      node.terminate().assertExits(0);
    }
    assertOwnerOnly(data);
  }

  @Test
  void aSharedDirectoryKeepsItsModeAndTheNodeWarns() throws Exception {
    Path shared = Files.createDirectory(directory.resolve("shared"));
    Files.setAttribute(shared, "unix:mode", Integer.parseInt("1777", 8));
    try (ChildProcess node = baton(SERVER + " --data-dir=shared")) {
      node.awaitOutput(" with tcp\n");
      assertTrue(node.err().contains("cannot narrow the mode of"), node.err());
    }
    assertEquals("rwxrwxrwx", modeOf(shared));
    assertOwnerOnly(shared.resolve("baton.lock"));
  }

  @Test
  void whatIsNotBatonsKeepsItsMode() throws IOException {
    Path foreign = widen(Files.createDirectory(directory.resolve("foreign")));
    Path notes = widen(Files.createFile(foreign.resolve("notes")));
    assertThrows(IOException.class, () -> DirectoryLock.acquire(foreign));
    Path data = Files.createDirectory(directory.resolve("data"));
    Files.createSymbolicLink(data.resolve("damaged"), foreign);
    Path hidden = widen(Files.createFile(data.resolve(".hidden")));
    DirectoryLock.acquire(data).close();
    assertEquals("rwxr-xr-x", modeOf(foreign));
    assertEquals("rw-r--r--", modeOf(notes));
    assertEquals("rw-r--r--", modeOf(hidden));
  }

  private ChildProcess baton(String arguments) throws IOException {
    ProcessBuilder jvm =
        ChildProcess.jvm(Baton.class, directory, Map.of(), arguments.split(" ", -1));
    jvm.command().addAll(0, List.of("sh", "-c", "umask 000; exec \"$@\"", "sh"));
    return new ChildProcess(jvm, directory);
  }

  private static void assertOwnerOnly(Path root) throws IOException {
    for (Path path : tree(root)) {
      assertEquals(Files.isDirectory(path) ? "rwx------" : "rw-------", modeOf(path), "" + path);
    }
  }

  private static Path widen(Path path) throws IOException {
    return Files.setPosixFilePermissions(
        path, fromString(Files.isDirectory(path) ? "rwxr-xr-x" : "rw-r--r--"));
  }

  private static String modeOf(Path path) throws IOException {
    return PosixFilePermissions.toString(Files.getPosixFilePermissions(path));
  }

  /** Leaves out what Ratis makes, which the folder above it protects. */
  private static List<Path> tree(Path root) throws IOException {
    try (Stream<Path> paths = Files.walk(root)) {
      return paths.filter(path -> !path.toString().contains("/raft/")).toList();
    }
  }
}
