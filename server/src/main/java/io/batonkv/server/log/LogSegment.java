package io.batonkv.server.log;

import java.io.IOException;

/** One open file of a log. */
public record LogSegment(FileId id, Disk.File file) {
  /** Makes a segment with no records, durably. */
  public static LogSegment create(Disk disk, FileId id) throws IOException {
    AtomicFile.replace(disk, id.name(LogFormat.EXTENSION), id.encode(LogFormat.HEADER));
    return open(disk, id);
  }

  public static LogSegment open(Disk disk, FileId id) throws IOException {
    return new LogSegment(id, disk.open(id.name(LogFormat.EXTENSION)));
  }
}
