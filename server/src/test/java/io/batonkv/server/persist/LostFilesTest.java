package io.batonkv.server.persist;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assertions.fail;

import io.batonkv.protocol.wire.Status;
import io.batonkv.server.cli.Baton;
import io.batonkv.server.cli.ChildProcess;
import io.batonkv.server.log.DamagedFileException;
import io.batonkv.server.log.Disk;
import io.batonkv.server.log.DiskSpace;
import io.batonkv.server.log.FileId;
import io.batonkv.server.log.Fsync;
import io.batonkv.server.log.LocalDisk;
import io.batonkv.server.log.LogFormat;
import io.batonkv.server.log.LogPosition;
import io.batonkv.server.log.LogSegment;
import io.batonkv.server.log.LogSyncer;
import io.batonkv.server.log.LogWriter;
import io.batonkv.server.simulation.CapturedLog;
import io.batonkv.server.simulation.SimulatedCommand;
import io.batonkv.server.simulation.SimulatedNode;
import io.batonkv.server.simulation.VirtualClock;
import io.batonkv.transport.link.Loop;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Someone takes a running node's files away. The files are real, and the clock is not. */
final class LostFilesTest {
  private static final String LOG = "journal-0.0000000001.log";

  @AutoClose final CapturedLog log = new CapturedLog();
  @TempDir Path parent;

  private enum Mishap {
    DIRECTORY_DELETED("data was deleted or moved"),
    DIRECTORY_RENAMED("data was deleted or moved"),
    DIRECTORY_EMPTIED("data was emptied or replaced"),
    DIRECTORY_REPLACED_BY_A_COPY("data was emptied or replaced"),
    LOG_DELETED(LOG + " was deleted or moved"),
    LOG_REPLACED_BY_A_COPY(LOG + " was replaced"),
    LOG_EMPTIED(LOG + " was cut short"),
    LOG_CUT_SHORT(LOG + " was cut short");

    final String message;

    Mishap(String message) {
      this.message = message;
    }
  }

  @ParameterizedTest
  @EnumSource
  void theNextWriteIsNotAcknowledgedAndTheStopLeavesNothingBehind(Mishap mishap)
      throws IOException {
    try (DirectoryLock lock = DirectoryLock.acquire(data());
        SimulatedNode node = serve(lock, Fsync.ALWAYS)) {
      cause(mishap);
      List<Path> left = tree();

      SimulatedCommand put = SimulatedCommand.put("key", "lost");
      node.onOwnerOf(put, store -> put.execute(store, answer -> fail("answered: " + answer)));
      node.runFor(0);

      assertFailed(node, mishap.message);
      assertThrows(IOException.class, node::stop);
      assertEquals(left, tree());
    }
  }

  /** A cut leaves zeros too, and so does the room ahead of the log in a copy. */
  @ParameterizedTest
  @EnumSource(names = {"LOG_EMPTIED", "LOG_REPLACED_BY_A_COPY"})
  void valuesOfZerosHideNothing(Mishap mishap) throws IOException {
    try (DirectoryLock lock = DirectoryLock.acquire(data());
        SimulatedNode node = serve(lock, Fsync.ALWAYS)) {
      SimulatedCommand put = SimulatedCommand.put("key", "\0".repeat(200));
      node.call(put);
      cause(mishap);
      node.onOwnerOf(put, store -> put.execute(store, answer -> fail("answered: " + answer)));
      node.runFor(0);
      assertFailed(node, mishap.message);
    }
  }

  @Test
  void aCopyThatReplacesTheLogBetweenTwoWritesOfOneSyncIsNoticed() throws IOException {
    Disk disk = new LocalDisk(data());
    LogSegment segment = LogSegment.create(disk, new FileId(1, 0, 1));
    LogSyncer syncer =
        new LogSyncer(
            disk, Fsync.ALWAYS, segment, LogPosition.startOf(1), () -> 0, () -> {}, () -> {});
    LogWriter writer =
        new LogWriter(
            new Loop(() -> 0), segment, syncer, new DiskSpace(disk, () -> 0), () -> null, 1 << 20);
    ByteBuffer frame =
        ByteBuffer.wrap("x".repeat(112).getBytes(UTF_8)).order(LITTLE_ENDIAN).putInt(0, 100);
    writer.write(frame, 0, 112);
    syncer.doWork();
    writer.write(frame, 0, 112);
    Path file = disk.path(segment.id().name(LogFormat.EXTENSION));
    Files.copy(Files.move(file, parent.resolve("moved")), file);
    writer.write(frame, 0, 112);

    assertThrows(IOException.class, syncer::doWork);
    assertTrue(writer.committed() < writer.end());
    syncer.close();
  }

  @ParameterizedTest
  @EnumSource
  void anIdleNodeThatNeverSyncsNoticesWithinASecond(Mishap mishap) throws IOException {
    try (DirectoryLock lock = DirectoryLock.acquire(data());
        SimulatedNode node = serve(lock, Fsync.NEVER)) {
      cause(mishap);
      node.runFor(SECONDS.toNanos(1));
      assertFailed(node, mishap.message);
      assertThrows(IOException.class, node::stop);
    }
  }

  @ParameterizedTest
  @ValueSource(strings = {"baton.state", "baton.lock", "journal-0.0000000001.snapshot"})
  void theLossOfAnyFileThatAStartNeedsIsNoticed(String name) throws IOException {
    try (DirectoryLock lock = DirectoryLock.acquire(data());
        SimulatedNode node = serve(lock, Fsync.ALWAYS)) {
      Files.delete(data().resolve(name));
      node.runFor(SECONDS.toNanos(1));
      assertFailed(node, name);
      assertThrows(IOException.class, node::stop);
    }
  }

  @Test
  void aLogThatWasCutShortDoesNotPassForATornOneAtTheNextStart() throws IOException {
    try (DirectoryLock lock = DirectoryLock.acquire(data())) {
      try (SimulatedNode node = serve(lock, Fsync.ALWAYS)) {
        cause(Mishap.LOG_CUT_SHORT);
        assertThrows(IOException.class, node::stop);
      }
      assertThrows(DamagedFileException.class, () -> serve(lock, Fsync.ALWAYS));
    }
  }

  @Test
  void aProcessSaysWhyAndEndsWithStatus3() throws Exception {
    try (ChildProcess node =
        new ChildProcess(
            Baton.class,
            parent,
            Map.of(),
            "server",
            "--port=0",
            "--fabrics=tcp",
            "--max-data=8M",
            "--data-dir=" + data())) {
      node.awaitOutput("ready");
      cause(Mishap.DIRECTORY_RENAMED);
      String err = node.assertExits(3).err();
      assertTrue(err.contains("the node stopped: " + data() + " was deleted or moved"), err);
      assertFalse(Files.exists(data()));
    }
  }

  private Path data() {
    return parent.resolve("data");
  }

  private static SimulatedNode serve(DirectoryLock lock, Fsync fsync) throws IOException {
    SimulatedNode.Settings settings = new SimulatedNode.Settings(1, 1 << 20, fsync, 1 << 20);
    SimulatedNode node = new SimulatedNode(lock.disk(), settings, new VirtualClock(), 1);
    node.serve();
    assertEquals(Status.OK, node.call(SimulatedCommand.put("key", "v".repeat(200))).status());
    return node;
  }

  private void cause(Mishap mishap) throws IOException {
    Path moved = parent.resolve("moved");
    Path file = data().resolve(LOG);
    switch (mishap) {
      case DIRECTORY_DELETED -> new LocalDisk(parent).delete("data");
      case DIRECTORY_RENAMED -> Files.move(data(), moved);
      case DIRECTORY_EMPTIED -> {
        Disk disk = new LocalDisk(data());
        for (String name : disk.names()) {
          disk.delete(name);
        }
      }
      case DIRECTORY_REPLACED_BY_A_COPY -> {
        Files.createDirectory(Files.move(data(), moved).resolveSibling("data"));
        for (String name : new LocalDisk(moved).names()) {
          Files.copy(moved.resolve(name), data().resolve(name));
        }
      }
      case LOG_DELETED -> Files.delete(file);
      case LOG_REPLACED_BY_A_COPY -> Files.copy(Files.move(file, moved), file);
      case LOG_EMPTIED -> Files.write(file, new byte[0]);
      case LOG_CUT_SHORT -> Files.write(file, Arrays.copyOf(Files.readAllBytes(file), 100));
    }
  }

  private List<Path> tree() throws IOException {
    try (Stream<Path> tree = Files.walk(parent)) {
      return tree.sorted().toList();
    }
  }

  private static void assertFailed(SimulatedNode node, String cause) {
    assertNotNull(node.failure(), "the node goes on");
    assertTrue(node.failure().getMessage().contains(cause), node.failure().getMessage());
  }
}
