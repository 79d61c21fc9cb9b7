package io.batonkv.loadgen.check;

import static java.nio.file.StandardOpenOption.APPEND;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.batonkv.server.cli.ChildProcess;
import io.batonkv.server.log.LocalDisk;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

@Timeout(120)
class PowerSupplyTest {
  @TempDir Path directory;

  @Test
  void outsideASandboxNothingIsMounted() {
    assertThrows(IllegalStateException.class, () -> new PowerSupply(directory));
  }

  @Test
  void aCutTakesJustWhatWasNotSynced() throws Exception {
    Sandboxes.requirePowerCuts();
    long boot = new LocalDisk(directory).boot();
    try (ChildProcess cut = new ChildProcess(Cut.class, directory, Map.of())) {
      cut.assertExits(0);
    }
    assertEquals(boot, new LocalDisk(directory).boot());
  }

  /** Goes into a sandbox, and asserts there. */
  static final class Cut {
    private Cut() {}

    public static void main(String[] args) throws Exception {
      if (!Sandbox.isInside()) {
        System.exit(Sandbox.find().run(Cut.class, List.of()));
      }
      Path disk = Path.of("it's a disk").toAbsolutePath();
      try (PowerSupply power = new PowerSupply(disk.getParent())) {
        power.addDisk(disk);
        long boot = new LocalDisk(disk).boot();
        List<String> names = List.of("appended", "deleted", "overwritten", "renamed");
        for (String name : names) {
          sync(Files.writeString(disk.resolve(name), "synced"));
        }
        sync(disk);
        Files.writeString(disk.resolve("appended"), " and more", APPEND);
        Files.delete(disk.resolve("deleted"));
        Files.writeString(disk.resolve("overwritten"), "latest", WRITE);
        Files.move(disk.resolve("renamed"), disk.resolve("new name"));
        Files.writeString(disk.resolve("created"), "latest");
        Process user = new ProcessBuilder("sleep", "100").directory(disk.toFile()).start();

        power.cut(List.of(user));

        assertEquals(128 + 9, user.exitValue());
        for (String name : names) {
          assertEquals("synced", Files.readString(disk.resolve(name)), name);
        }
        assertFalse(Files.exists(disk.resolve("created")));
        assertNotEquals(boot, new LocalDisk(disk).boot());
      }
    }

    private static void sync(Path path) throws IOException {
      try (FileChannel channel = FileChannel.open(path, READ)) {
        channel.force(true);
      }
    }
  }
}
