package io.batonkv.server.log;

import java.io.IOException;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * Replays a log, changing nothing, and finds where it ends.
 *
 * <p>It ends at the first place where no frame verifies. What lies beyond is a torn tail only if a
 * crash could have left it. The death of a process leaves at most part of one record. A power loss
 * leaves any mix of what was not yet synced, whole records behind holes included. Neither can touch
 * what is known to have been durable, so a fault there is damage.
 *
 * <p>The header of the spare segment, which the log has not yet entered, does not matter. Nor does
 * that of a segment whose file holds nothing else.
 */
public final class LogReader {
  /** Takes the records in order. */
  public interface Visitor {
    /** Returns what is wrong with the record, or null. */
    @Nullable String onRecord(LogRecord record);
  }

  private final Disk disk;
  private final LongConsumer progress;
  private final boolean sameBoot;
  private final RecordView view = new RecordView();
  private long durable;

  /**
   * @param durable a position that the log is known to have reached on the disk
   * @param sameBoot the system has lost no write since the log was last opened
   */
  public LogReader(Disk disk, long durable, boolean sameBoot, LongConsumer progress) {
    this.disk = disk;
    this.durable = durable;
    this.sameBoot = sameBoot;
    this.progress = progress;
  }

  /** Reads from the segment {@code first}. {@code last} is the highest number that has a file. */
  public LogTail read(FileId first, int last, Visitor visitor) throws IOException {
    long bytes = 0;
    for (FileId id = first; ; id = id.withNumber(id.number() + 1)) {
      try (FrameReader in = open(id)) {
        // An empty file that was copied in from elsewhere may have replaced one that had records.
        if (in.size() != FileId.END || hasIdentity(id)) {
          in.verifyHeader();
        }
        boolean continued = replay(in, id.number(), visitor);
        bytes += in.end();
        if (!continued) {
          return tail(in, id, last, bytes);
        }
      }
    }
  }

  private FrameReader open(FileId id) throws IOException {
    return new FrameReader(disk, id, LogFormat.EXTENSION, LogFormat.HEADERS, progress);
  }

  private boolean hasIdentity(FileId id) throws IOException {
    try (Disk.File file = disk.open(id.name(LogFormat.EXTENSION))) {
      return FileId.decode(FileStreams.from(file, 0).readNBytes(FileId.END)) != null;
    }
  }

  /** Returns whether the log goes on in the next segment. */
  private boolean replay(FrameReader in, int number, Visitor visitor) throws IOException {
    while (in.next()) {
      long end = LogPosition.of(number, in.end());
      LogRecord record = view.of(in.buffer(), in.bodyAt(), in.bodyBytes());
      if (record != null) {
        String problem = visitor.onRecord(record);
        if (problem != null) {
          throw in.damaged(problem);
        }
      } else if (is(in, LogFormat.CONTINUED, 1)) {
        return true;
      } else if (!readMark(in) || syncedIn(in) >= end) {
        throw in.damaged("the record is malformed");
      }
    }
    return false;
  }

  private LogTail tail(FrameReader in, FileId id, int last, long bytes) throws IOException {
    long offset = in.end();
    boolean debris = in.endsInDebris();
    boolean recordsFollow = searchOn(in);
    long tornBytes = debris || recordsFollow ? in.size() - offset : 0;
    for (int number = id.number() + 1; number <= last; number++) {
      try (FrameReader later = open(id.withNumber(number))) {
        recordsFollow |= searchOn(later);
        tornBytes += later.end() - FileId.END;
      }
    }
    long end = LogPosition.of(id.number(), offset);
    if (durable > end || (sameBoot && recordsFollow)) {
      throw new DamagedFileException(
          in.path(),
          offset,
          (offset == in.size() ? "the file ends" : "the record fails its checksum")
              + ", and the log is known to go on past it");
    }
    return new LogTail(id, last, durable, end, bytes, tornBytes, in.headerDamage() != null);
  }

  /** Returns whether there is any frame in the rest of the file, and heeds the marks among them. */
  private boolean searchOn(FrameReader in) throws IOException {
    boolean found = false;
    while (in.skipToNext()) {
      found = true;
      readMark(in);
    }
    return found;
  }

  private boolean readMark(FrameReader in) {
    boolean isMark = is(in, LogFormat.SYNCED, LogFormat.SYNCED_BYTES);
    if (isMark) {
      durable = Math.max(durable, syncedIn(in));
    }
    return isMark;
  }

  private static long syncedIn(FrameReader in) {
    return in.buffer().getLong(in.bodyAt() + 1);
  }

  private static boolean is(FrameReader in, byte kind, int bytes) {
    return in.bodyBytes() == bytes && in.buffer().get(in.bodyAt()) == kind;
  }
}
