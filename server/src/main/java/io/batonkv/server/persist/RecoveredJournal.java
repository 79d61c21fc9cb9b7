package io.batonkv.server.persist;

import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.log.Disk;
import io.batonkv.server.log.FileId;
import io.batonkv.server.log.LogFormat;
import io.batonkv.server.log.LogPosition;
import io.batonkv.server.log.LogSegment;
import java.io.IOException;

/**
 * A journal as a start found or made it, with all that it holds.
 *
 * @param snapshot the one that its log follows
 * @param end the position at which its log ends
 * @param bytes the size of both
 */
public record RecoveredJournal(WorkerState contents, FileId snapshot, long end, long bytes) {
  private static final int FIRST_NUMBER = 1;

  /** Makes a new journal, durably, for contents that are not changing. */
  public static RecoveredJournal create(
      Disk disk, long directory, int journal, WorkerState contents) throws IOException {
    FileId id = new FileId(directory, journal, FIRST_NUMBER);
    long bytes = SnapshotWriter.writeWhole(disk, id, contents);
    LogSegment.create(disk, id).file().close();
    return new RecoveredJournal(
        contents, id, LogPosition.startOf(FIRST_NUMBER), bytes + FileId.END);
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
