package io.batonkv.server.persist;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.protocol.region.RegionLayout;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.log.Checksums;
import io.batonkv.server.log.DamagedFileException;
import io.batonkv.server.log.Disk;
import io.batonkv.server.log.DiskSpace;
import io.batonkv.server.log.FileHeader;
import io.batonkv.server.log.FileId;
import io.batonkv.server.log.Fsync;
import io.batonkv.server.log.LogFormat;
import io.batonkv.server.log.SimulatedDisk;
import io.batonkv.server.simulation.CapturedLog;
import io.batonkv.server.simulation.SimulatedCommand;
import io.batonkv.server.simulation.SimulatedNode;
import io.batonkv.server.table.Table;
import io.batonkv.server.table.Tables;
import io.batonkv.transport.link.Fuzzer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * Spoilt files, and spoilt records behind sound checksums, are read or refused and nothing else.
 */
final class FileFuzzTest {
  private static final int SEEDS = 2500;

  @AutoClose final CapturedLog log = new CapturedLog();
  @AutoClose private final Table table = Tables.create();
  private Map<String, byte[]> files;
  private DirectoryState state;
  private int refusals;

  @BeforeEach
  void runANode() throws IOException {
    SimulatedDisk disk = Disks.holding(Map.of());
    try (SimulatedNode node = Disks.serve(disk, Disks.settings(1, Fsync.ALWAYS))) {
      for (int i = 1, after = 0; after < 6; i++, after += (int) node.snapshotsTaken()) {
        SimulatedCommand put =
            SimulatedCommand.put("key" + i % 3, "value").expiringIn(i % 2 * 1_000_000L);
        node.call((i % 4 == 0 ? SimulatedCommand.delete(put.key()) : put).from(1 + i % 2, i));
        node.runFor(MILLISECONDS.toNanos(100));
      }
    }
    files = disk.contents();
    files.remove(DiskSpace.RESERVE);
    state = DirectoryState.read(disk);
  }

  @AfterEach
  void bothOutcomesWereCommon() {
    assertTrue(refusals > SEEDS / 20 && refusals < SEEDS - SEEDS / 20, refusals + " refusals");
  }

  @ParameterizedTest
  @ValueSource(strings = {"log", "snapshot"})
  void spoiltBytes(String extension) {
    Fuzzer.run(
        SEEDS,
        random -> {
          SimulatedDisk disk = Disks.holding(files);
          String name = pick(disk, extension, random).name();
          disk.install(name, Fuzzer.spoil(files.get(name), random));
          replay(disk, random);
        });
  }

  @ParameterizedTest
  @ValueSource(strings = {"log", "snapshot"})
  void spoiltRecordsInSoundFrames(String extension) {
    Fuzzer.run(
        SEEDS,
        random -> {
          SimulatedDisk disk = Disks.holding(files);
          spoilARecord(disk, pick(disk, extension, random), random);
          replay(disk, random);
        });
  }

  @Test
  void spoiltStatesUnderASoundChecksum() {
    Fuzzer.run(
        SEEDS,
        random -> {
          byte[] bytes = Fuzzer.spoil(files.get(DirectoryState.FILE), random);
          int checksumAt = bytes.length - Integer.BYTES;
          if (checksumAt >= FileHeader.BYTES) {
            ByteBuffer.wrap(bytes)
                .putInt(checksumAt, Checksums.of(bytes, FileHeader.BYTES, checksumAt));
          }
          try {
            assertUsable(DirectoryState.read(Disks.holding(Map.of(DirectoryState.FILE, bytes))));
          } catch (DamagedFileException e) {
            refusals++;
          }
        });
  }

  /**
   * A start sleeps for the lease, sizes its tables by the limit, and names files by the journals.
   */
  private static void assertUsable(DirectoryState found) {
    assertFalse(found.lease().isNegative() || found.lease().toDays() > 0, found::toString);
    assertTrue(found.maxData() >= 0 && found.maxData() <= RegionLayout.MAX_BYTES, found::toString);
    assertTrue(found.firstJournal() >= 0 && found.firstJournal() < 999_000_000, found::toString);
  }

  private void replay(SimulatedDisk disk, SplittableRandom random) throws IOException {
    // The table is shared, since no parser looks at what it already holds.
    WorkerState contents = new WorkerState(table);
    try {
      JournalReplay replay = new JournalReplay(disk, JournalFile.list(disk), state.id(), 0);
      replay.read(
          shard -> true,
          List.of(new TableLoader(contents, Runnable::run, 256)),
          state.ends().get(0),
          random.nextBoolean(),
          bytes -> {});
      replay.repair();
    } catch (DamagedFileException e) {
      refusals++;
    }
  }

  private static JournalFile pick(Disk disk, String extension, SplittableRandom random)
      throws IOException {
    return Fuzzer.pick(
        JournalFile.list(disk).stream()
            .filter(file -> file.extension().equals(extension))
            .toArray(JournalFile[]::new),
        random);
  }

  private void spoilARecord(SimulatedDisk disk, JournalFile file, SplittableRandom random)
      throws IOException {
    FileId id = new FileId(state.id(), file.journal(), file.number());
    boolean isLog = file.extension().equals(LogFormat.EXTENSION);
    byte[] sound = isLog ? Disks.records(disk, file.name()) : files.get(file.name());
    List<byte[]> bodies = Disks.bodies(sound);
    if (bodies.isEmpty()) {
      return;
    }
    byte[] spoilt = Fuzzer.spoil(bodies.get(random.nextInt(bodies.size())), random);
    if (random.nextInt(4) == 0) {
      bodies.add(random.nextInt(bodies.size() + 1), spoilt);
    } else {
      int chosen = random.nextInt(bodies.size());
      bodies.set(chosen, Fuzzer.spoil(bodies.get(chosen), random));
    }
    Disks.installRecords(disk, id, file.extension(), bodies);
  }
}
