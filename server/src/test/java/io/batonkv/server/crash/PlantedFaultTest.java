package io.batonkv.server.crash;

import static java.nio.file.StandardOpenOption.WRITE;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Shows that the checks of {@link KillTest} can fail. */
class PlantedFaultTest {
  private static final String FLAGS = "--workers 1 --fsync never --lease 10ms --snapshot-after 1g";

  @Test
  void aLogThatLostItsEndIsNoticed(@TempDir Path scratch) throws Exception {
    try (KillableNode node = new KillableNode(scratch, "tcp")) {
      node.start(FLAGS).awaitReady();
      try (Traffic traffic = new Traffic(node, new SplittableRandom(1))) {
        traffic.auditAndWrite();
        traffic.awaitWrites(node, 300);
        traffic.holdWrites();
        node.kill();
        Path segment = new DataFiles(node.data).segments().get(0);
        try (FileChannel log = FileChannel.open(segment, WRITE)) {
          log.truncate(Files.size(segment) / 2);
        }
        node.start(FLAGS).awaitReady();

        String found = assertThrows(AssertionError.class, traffic::audit).getMessage();
        assertTrue(
            found.matches("(lost write|revived key|wrong value|wrong version): key-.*"), found);
      }
    }
  }
}
