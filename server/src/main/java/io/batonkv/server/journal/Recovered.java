package io.batonkv.server.journal;

import io.batonkv.server.disk.Disk;
import io.batonkv.server.disk.FileId;
import io.batonkv.server.log.LogFormat;
import io.batonkv.server.log.Position;
import io.batonkv.server.log.Segment;
import io.batonkv.server.snapshot.SnapshotWriter;
import io.batonkv.server.store.Contents;
import java.io.IOException;

/**
 * A journal as a start found or made it, with all that it holds.
 *
 * @param snapshot the one that its log follows
 * @param end the position at which its log ends
 * @param bytes the size of both
 */
public record Recovered(Contents contents, FileId snapshot, long end, long bytes) {
  private static final int FIRST_NUMBER = 1;

  /** Makes a new journal, durably, for contents that are not changing. */
  public static Recovered create(Disk disk, long directory, int journal, Contents contents)
      throws IOException {
    FileId id = new FileId(directory, journal, FIRST_NUMBER);
    long bytes = SnapshotWriter.writeWhole(disk, id, contents);
    Segment.create(disk, id).file().close();
    return new Recovered(contents, id, Position.startOf(FIRST_NUMBER), bytes + FileId.END);
  }

  /** Whether the file is more than {@link #create} can have left. */
  public static boolean showsUse(Disk disk, JournalFile file) throws IOException {
    if (file.extension().equals(LogFormat.EXTENSION)) {
      try (Disk.File log = disk.open(file.name())) {
        if (log.size() > FileId.END) {
          return true;
        }
      }
    }
    return file.number() != FIRST_NUMBER;
  }
}
