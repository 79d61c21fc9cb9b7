package io.batonkv.loadgen.check;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.WRITE;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.condition.EnabledOnOs;
import org.junit.jupiter.api.condition.OS;
import org.junit.jupiter.api.io.TempDir;

@Timeout(120)
@EnabledOnOs(OS.LINUX)
class FaultLibraryTest {
  @Test
  void aJvmsWriteAndSyncHangUntilTheyAreLetGoAndItsClockIsWrong(@TempDir Path directory)
      throws Exception {
    Sandboxes.requireFaultLibrary();
    Path file = directory.resolve("file");
    try (FaultLibrary library = new FaultLibrary()) {
      FaultLibrary.Controls controls = library.newControls("writer");
      controls.setDiskDelays(FaultLibrary.FOR_EVER, FaultLibrary.FOR_EVER);
      ProcessBuilder builder =
          new ProcessBuilder(
              JavaCommand.of(List.of(), Writer.class.getName(), List.of(file.toString())));
      builder.environment().putAll(controls.environment());
      Process writer = builder.start();
      try {
        awaitDelayed(controls, 1);
        assertEquals(0, Files.size(file));
        controls.setDiskDelays(FaultLibrary.FOR_EVER, Duration.ZERO);
        awaitDelayed(controls, 2);
        assertEquals(1, Files.size(file));
        controls.setClockOffset(Duration.ofDays(-2));
        controls.setDiskDelays(Duration.ZERO, Duration.ZERO);
        Instant told = Instant.parse(writer.inputReader().readLine());
        assertTrue(told.isBefore(Instant.now().minus(Duration.ofDays(1))), told::toString);
      } finally {
        writer.destroyForcibly().waitFor();
      }
    }
  }

  private static void awaitDelayed(FaultLibrary.Controls controls, long calls)
      throws InterruptedException {
    while (controls.callsDelayed() < calls) {
      Thread.sleep(5);
    }
  }

  /** Writes and syncs as a node does, and then prints the time. */
  static final class Writer {
    private Writer() {}

    public static void main(String[] args) throws IOException {
      try (FileChannel channel = FileChannel.open(Path.of(args[0]), CREATE, WRITE)) {
        channel.write(ByteBuffer.allocate(1), 0);
        channel.force(false);
      }
      System.out.println(Instant.ofEpochMilli(System.currentTimeMillis()));
    }
  }
}
