package io.batonkv.server.persist;

import static io.batonkv.server.log.SoundRecords.SHARD;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;

import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.fuzz.FuzzTarget;
import io.batonkv.server.log.DamagedFileException;
import io.batonkv.server.log.Disk;
import io.batonkv.server.log.FileId;
import io.batonkv.server.log.Fsync;
import io.batonkv.server.log.KeyChange;
import io.batonkv.server.log.LogFormat;
import io.batonkv.server.log.LogPosition;
import io.batonkv.server.log.LogRecord;
import io.batonkv.server.log.ShardNote;
import io.batonkv.server.log.SimulatedDisk;
import io.batonkv.server.log.SoundRecords;
import io.batonkv.server.ops.Salvages;
import io.batonkv.server.simulation.SimulatedCommand;
import io.batonkv.server.simulation.SimulatedNode;
import io.batonkv.server.simulation.Value;
import io.batonkv.transport.link.Fuzzer;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/**
 * Starts a node on a journal whose records are the parts. If it accepts them, it must serve, and
 * the next start must find the same entries in a snapshot. If it calls them damage, salvage must
 * get through them.
 */
public final class JournalFuzzTarget implements FuzzTarget {
  /** Where the parts begin. A record that ends a file is followed by those of the next segment. */
  public enum Start {
    SNAPSHOT,
    LOG
  }

  private static final FileId FIRST = new FileId(1, 0, 1);
  private static final SimulatedNode.Settings SETTINGS =
      new SimulatedNode.Settings(1, 200_000, Fsync.NEVER, Long.MAX_VALUE);

  /** Each segment costs a buffer, so the last one takes all the parts that are left. */
  private static final int MAX_SEGMENTS = 4;

  private final Start start;

  public JournalFuzzTarget(Start start) {
    this.start = start;
  }

  @Override
  public List<List<byte[]>> soundInputs() throws IOException {
    List<List<byte[]>> inputs = new ArrayList<>();
    for (List<byte[]> log : List.of(logOfALoneNode(), logOfAMember())) {
      for (int cut : new int[] {2, 7, 11, 17, log.size()}) {
        List<byte[]> before = log.subList(0, Math.min(cut, log.size()));
        if (start == Start.LOG) {
          inputs.add(before);
          continue;
        }
        SimulatedDisk disk = diskOf(Start.LOG, before);
        try (SimulatedNode node = Disks.open(disk, SETTINGS)) {
          List<byte[]> parts = snapshotOf(node.directory().contents().get(0));
          parts.addAll(log.subList(before.size(), Math.min(before.size() + 2, log.size())));
          inputs.add(parts);
        }
      }
    }
    return inputs;
  }

  @Override
  public boolean accepts(List<byte[]> parts) throws IOException {
    SimulatedDisk disk = diskOf(start, parts);
    SimulatedNode node;
    try {
      node = Disks.open(disk, SETTINGS);
    } catch (DamagedFileException e) {
      Salvages.of(disk);
      return false;
    }
    try (node) {
      Map<String, Value> values = node.values();
      List<byte[]> snapshot = snapshotOf(node.directory().contents().get(0));
      assertEquals(values, Disks.values(diskOf(Start.SNAPSHOT, snapshot), SETTINGS));
      serve(node);
    }
    return true;
  }

  /** This gives it the time to end its transactions. A write behind a member's tail must wait. */
  private static void serve(SimulatedNode node) throws IOException {
    node.serve();
    node.runFor(MILLISECONDS.toNanos(120));
    SimulatedCommand increment = SimulatedCommand.increment(SoundRecords.KEY, 1).from(1, 99);
    node.offerTo(increment, store -> increment.offer(store, answer -> {}));
    node.settle();
    assertNull(node.failure());
  }

  private static SimulatedDisk diskOf(Start start, List<byte[]> parts) throws IOException {
    SimulatedDisk disk = Disks.holding(Map.of());
    List<Long> ends = List.of(LogPosition.startOf(FIRST.number()));
    new DirectoryState(FIRST.directory(), 0, 0, Duration.ZERO, Disk.UNKNOWN_BOOT, 0, ends)
        .write(disk);
    int next = start == Start.SNAPSHOT ? endOfFile(parts, 0, SnapshotFormat.END) : 0;
    List<byte[]> snapshot = start == Start.SNAPSHOT ? parts.subList(0, next) : emptySnapshot();
    Disks.installRecords(disk, FIRST, SnapshotFormat.EXTENSION, snapshot);
    for (int number = FIRST.number(); number <= MAX_SEGMENTS; number++) {
      int end = number == MAX_SEGMENTS ? parts.size() : endOfFile(parts, next, LogFormat.CONTINUED);
      List<byte[]> records = parts.subList(next, end);
      Disks.installRecords(disk, FIRST.withNumber(number), LogFormat.EXTENSION, records);
      if (records.isEmpty()) {
        break;
      }
      next = end;
    }
    return disk;
  }

  /** The index after the next part of this kind, or else after the last part. */
  private static int endOfFile(List<byte[]> parts, int from, byte kind) {
    for (int i = from; i < parts.size(); i++) {
      if (parts.get(i).length > 0 && parts.get(i)[0] == kind) {
        return i + 1;
      }
    }
    return parts.size();
  }

  private static List<byte[]> snapshotOf(WorkerState contents) throws IOException {
    SimulatedDisk disk = Disks.holding(Map.of());
    SnapshotWriter.writeWhole(disk, FIRST, contents);
    return Disks.bodies(disk.contents().get(FIRST.name(SnapshotFormat.EXTENSION)));
  }

  private static List<byte[]> emptySnapshot() {
    return List.of(
        Fuzzer.buffer(SnapshotFormat.END_BYTES)
            .put(SnapshotFormat.END)
            .putLong(SnapshotFormat.THIRD, LogPosition.startOf(FIRST.number()))
            .array());
  }

  private static List<byte[]> logOfALoneNode() {
    List<byte[]> log = bytesOf(SoundRecords.ordered(1, 1));
    long synced = LogPosition.startOf(FIRST.number());
    log.add(4, Fuzzer.buffer(LogFormat.SYNCED_BYTES).put(LogFormat.SYNCED).putLong(synced).array());
    log.add(8, new byte[] {LogFormat.CONTINUED});
    return log;
  }

  private static List<byte[]> logOfAMember() {
    List<LogRecord> log = new ArrayList<>();
    log.add(ShardNote.blank().fence(SHARD, 2));
    log.add(ShardNote.blank().beginEpoch(SHARD, 2, 1, 0));
    log.addAll(SoundRecords.ordered(2, 2));
    log.add(ShardNote.blank().commit(SHARD, 7));
    log.add(ShardNote.blank().cut(SHARD, 8));
    log.add(ShardNote.blank().merge(SHARD));
    log.addAll(SoundRecords.merged());
    log.add(ShardNote.blank().position(SHARD, 2, 20, 7, 0));
    log.add(SoundRecords.change(KeyChange.Kind.PUT, "w", 8).order(2, 21));
    log.add(ShardNote.blank().position(SHARD, ShardNote.INCOMPLETE, 0, 0, 0));
    return bytesOf(log);
  }

  private static List<byte[]> bytesOf(List<LogRecord> records) {
    return new ArrayList<>(records.stream().map(SoundRecords::bytesOf).toList());
  }
}
