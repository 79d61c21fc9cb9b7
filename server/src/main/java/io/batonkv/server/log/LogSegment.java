package io.batonkv.server.log;

import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * One open file of a log.
 *
 * @param header tells its format, which is an old one in the segment that an upgrade finds
 * @param initialBytes the size of the file when it was opened
 */
public record LogSegment(FileId id, FileHeader header, Disk.File file, long initialBytes) {
  private static final int PIECE_BYTES = 64 << 10;

  /** Makes a segment with no records, durably. */
  public static LogSegment create(Disk disk, FileId id) throws IOException {
    AtomicFile.replace(disk, id.name(LogFormat.EXTENSION), id.encode(LogFormat.HEADER));
    return open(disk, id);
  }

  /** As {@link #create}, from a file that was an earlier segment of the journal, in this format. */
  public static LogSegment reuse(Disk disk, String name, FileId id) throws IOException {
    try (Disk.File file = disk.open(name)) {
      // A write to part of a page that has left the cache would make the worker wait for a read.
      ByteBuffer piece = ByteBuffer.allocate(PIECE_BYTES);
      for (long offset = 0; file.read(piece.clear(), offset) > 0; ) {
        offset += piece.position();
      }
      file.write(ByteBuffer.wrap(id.encode(LogFormat.HEADER)), 0);
      // Orders the new identity before the new name.
      file.sync();
    }
    disk.rename(name, id.name(LogFormat.EXTENSION));
    disk.syncNames();
    return open(disk, id);
  }

  public static LogSegment open(Disk disk, FileId id) throws IOException {
    String name = id.name(LogFormat.EXTENSION);
    Disk.File file = disk.open(name);
    try {
      return new LogSegment(
          id, id.verify(LogFormat.HEADERS, disk.path(name), file), file, file.size());
    } catch (IOException e) {
      file.close();
      throw e;
    }
  }

  FrameGuard guard() {
    return FrameGuard.of(id, header);
  }
}
