package io.batonkv.server.persist;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import io.batonkv.server.log.DamagedFileException;
import io.batonkv.server.log.Disk;
import io.batonkv.server.log.FileHeader;
import io.batonkv.server.log.FileId;
import io.batonkv.server.log.Frame;
import io.batonkv.server.log.FrameGuard;
import io.batonkv.server.log.FrameReader;
import io.batonkv.server.log.FrameWriter;
import io.batonkv.server.log.Fsync;
import io.batonkv.server.log.LogFormat;
import io.batonkv.server.log.SimulatedDisk;
import io.batonkv.server.simulation.SimulatedNode;
import io.batonkv.server.simulation.SimulatedNode.Settings;
import io.batonkv.server.simulation.Value;
import io.batonkv.server.simulation.VirtualClock;
import io.batonkv.transport.link.Rig;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;

/** Simulated directories with given files, and what a node makes of them. */
final class Disks {
  static final long BYTES = 1 << 20;

  private Disks() {}

  static Settings settings(int workers, Fsync fsync) {
    return new Settings(workers, 200_000, fsync, 600);
  }

  /** Each has the same boot, until it loses power. */
  static SimulatedDisk holding(Map<String, byte[]> files) {
    SimulatedDisk disk = new SimulatedDisk(0, BYTES);
    files.forEach(disk::install);
    return disk;
  }

  static SimulatedNode open(SimulatedDisk disk, Settings settings) throws IOException {
    disk.restart();
    return new SimulatedNode(disk, settings, new VirtualClock(), 1);
  }

  static SimulatedNode serve(SimulatedDisk disk, Settings settings) throws IOException {
    SimulatedNode node = open(disk, settings);
    node.serve();
    node.runFor(0);
    return node;
  }

  /** A segment up to the end of its last record, without what lies ahead of the log. */
  static byte[] records(SimulatedDisk disk, String segment) throws IOException {
    byte[] bytes = disk.contents().get(segment);
    FileId id = FileId.decode(Arrays.copyOf(bytes, FileId.END));
    try (FrameReader in =
        new FrameReader(disk, id, LogFormat.EXTENSION, LogFormat.HEADERS, read -> {})) {
      while (in.next()) {}
      return Arrays.copyOf(bytes, (int) in.end());
    }
  }

  /** The records of a file that has nothing behind its last. */
  static List<byte[]> bodies(byte[] file) {
    ByteBuffer in = ByteBuffer.wrap(file).order(LITTLE_ENDIAN);
    List<byte[]> bodies = new ArrayList<>();
    for (int at = FileId.END; at < file.length; at += Frame.HEADER_BYTES + in.getInt(at)) {
      bodies.add(Rig.copy(in, at + Frame.HEADER_BYTES, in.getInt(at)));
    }
    return bodies;
  }

  /** Makes a segment or a snapshot of any records, with sound guards and checksums. */
  static void installRecords(SimulatedDisk disk, FileId id, String extension, List<byte[]> bodies)
      throws IOException {
    FileHeader header =
        extension.equals(LogFormat.EXTENSION) ? LogFormat.HEADER : SnapshotFormat.HEADER;
    disk.install(id.name(extension), id.encode(header));
    try (Disk.File file = disk.open(id.name(extension))) {
      FrameWriter out = new FrameWriter(file, FrameGuard.of(id, header));
      for (byte[] body : bodies) {
        out.append(body, 0, body.length);
      }
      out.flush();
    }
  }

  static Map<String, Value> values(SimulatedDisk disk, Settings settings) throws IOException {
    try (SimulatedNode node = open(disk, settings)) {
      return node.values();
    }
  }

  /**
   * Returns the message of a start that must be refused, and must not even try to change a file.
   */
  static String refusal(SimulatedDisk disk, Settings settings) {
    disk.observe(
        new SimulatedDisk.Observer() {
          @Override
          public void during(SimulatedDisk.Call call, String name) {
            assertEquals(SimulatedDisk.Call.READ, call, name);
          }
        });
    IOException refusal = assertThrows(IOException.class, () -> open(disk, settings).close());
    String message = refusal.getMessage();
    // A member discards its files for damage, and for nothing else.
    assertEquals(
        message.contains(" is damaged") || message.contains(" is missing"),
        refusal instanceof DamagedFileException,
        message);
    disk.observe(new SimulatedDisk.Observer() {});
    assertEquals(0, disk.openFiles(), "files left open");
    return message;
  }
}
