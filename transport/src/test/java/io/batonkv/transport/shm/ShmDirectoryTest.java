package io.batonkv.transport.shm;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ShmDirectoryTest {
  @TempDir Path place;
  @TempDir Path elsewhere;

  @Test
  void aStartRemovesWhatDeadNodesLeftAndAStopItsOwn() throws IOException {
    deadIn(place);
    Files.createDirectory(place.resolve(ShmFileNames.newDirectory()));
    ShmDirectory own = ShmDirectory.create(place);
    own.createFile(own.newName(), 4096, "r--r--r--").close();
    assertEquals(1, place.toFile().list().length);

    own.close();
    own.close();
    assertEquals(List.of(), List.of(place.toFile().list()));
  }

  @Test
  void aSweepFollowsNoLinkAndTakesNothingThatIsNotANodes() throws IOException {
    Path linked = deadIn(elsewhere);
    Files.createSymbolicLink(place.resolve(ShmFileNames.newDirectory()), linked);
    Path precious = Files.writeString(elsewhere.resolve("precious"), "kept");
    Files.createSymbolicLink(deadIn(place).resolve(ShmFileNames.newFile()), precious);
    Path named = Files.move(deadIn(place), place.resolve("baton-data"));
    Path lockless = deadIn(place);
    Files.delete(lockless.resolve("lock"));

    ShmDirectory.create(place).close();

    assertEquals("kept", Files.readString(precious));
    assertEquals(2, linked.toFile().list().length);
    assertEquals(2, named.toFile().list().length);
    assertEquals(1, lockless.toFile().list().length);
    assertEquals(3, place.toFile().list().length);
  }

  @Test
  void evenRootLeavesAnotherUsersDirectoryAlone() throws IOException {
    assumeTrue(Files.getAttribute(place, "unix:uid").equals(0), "only root can give files away");
    Path foreign = Files.setAttribute(deadIn(place), "unix:uid", 65_534);
    ShmDirectory.create(place).close();
    assertEquals(2, foreign.toFile().list().length);
  }

  @Test
  void aMissingPlaceIsNamedWithItsFlag() {
    Path missing = place.resolve("missing");
    String said = assertThrows(IOException.class, () -> ShmDirectory.create(missing)).getMessage();
    assertTrue(said.contains(missing + ": No such file") && said.contains("--shm-dir"), said);
    assertFalse(Files.exists(missing));
  }

  private static Path deadIn(Path parent) throws IOException {
    Path directory = Files.createDirectory(parent.resolve(ShmFileNames.newDirectory()));
    Files.createFile(directory.resolve("lock"));
    Files.createFile(directory.resolve(ShmFileNames.newFile()));
    return directory;
  }
}
