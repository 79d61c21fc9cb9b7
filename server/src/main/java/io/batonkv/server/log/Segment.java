package io.batonkv.server.log;

import io.batonkv.server.disk.Disk;
import io.batonkv.server.disk.Draft;
import io.batonkv.server.disk.FileId;
import java.io.IOException;

/** One open file of a log. */
public record Segment(FileId id, Disk.File file) {
  /** Makes a segment with no records, durably. */
  public static Segment create(Disk disk, FileId id) throws IOException {
    Draft.replace(disk, id.name(LogFormat.EXTENSION), id.encode(LogFormat.HEADER));
    return open(disk, id);
  }

  public static Segment open(Disk disk, FileId id) throws IOException {
    return new Segment(id, disk.open(id.name(LogFormat.EXTENSION)));
  }
}
