package io.batonkv.server.persist;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.server.log.Disk;
import io.batonkv.server.log.DiskSpace;
import io.batonkv.server.log.FileId;
import io.batonkv.server.log.LogFormat;
import io.batonkv.server.log.LogSegment;
import java.io.IOException;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps the files of segments that a snapshot has replaced, so that a busy log can be written over
 * them. A quiet log, or a tight disk, keeps none. For the thread of {@link JournalMaintenance}.
 */
final class SegmentPool {
  private static final Logger LOG = LoggerFactory.getLogger(SegmentPool.class);
  private static final String EXTENSION = "free";

  /** A log that takes longer than this to fill a segment loses little by writing zeros ahead. */
  private static final long IDLE_NS = SECONDS.toNanos(10);

  private record FreeFile(String name, long bytes) {}

  private final Disk disk;
  private final DiskSpace space;
  private final JournalSettings settings;
  private final Queue<FreeFile> files = new ConcurrentLinkedQueue<>();

  /** Segments before this one are from an earlier start, and may have an older format. */
  private int firstMade = Integer.MAX_VALUE;

  private long usedAtNs;

  SegmentPool(Disk disk, DiskSpace space, JournalSettings settings) {
    this.disk = disk;
    this.space = space;
    this.settings = settings;
  }

  /** From any thread. */
  boolean isEmpty() {
    return files.isEmpty();
  }

  /** Makes a segment with no records, durably. */
  LogSegment take(FileId id, long nowNs) throws IOException {
    firstMade = Math.min(firstMade, id.number());
    usedAtNs = nowNs;
    FreeFile free = files.poll();
    if (free == null) {
      return LogSegment.create(disk, id);
    }
    try {
      return LogSegment.reuse(disk, free.name, id);
    } catch (IOException e) {
      disk.delete(free.name);
      throw e;
    }
  }

  /** Keeps or deletes the files that a snapshot has replaced. Its name must be durable. */
  void trimBefore(FileId snapshot, long nowNs) throws IOException {
    usedAtNs = nowNs;
    for (JournalFile file : JournalFile.list(disk)) {
      boolean replaced = file.journal() == snapshot.journal() && file.number() < snapshot.number();
      if (replaced && !file.extension().equals(EXTENSION) && !keep(file, snapshot)) {
        disk.delete(file.name());
      }
    }
  }

  /** Gives back what the log is too slow to use, or the disk too full to spare. */
  void shrink(long nowNs) {
    if (nowNs - usedAtNs > IDLE_NS || !space.canSpare(settings.segmentBytes())) {
      clear();
    }
  }

  void clear() {
    for (FreeFile free = files.peek(); free != null; free = files.peek()) {
      try {
        disk.delete(free.name);
      } catch (IOException e) {
        LOG.warn("cannot delete {}; the next start will: {}", disk.path(free.name), e.toString());
      }
      // Measured first, so that a write which waits for this room sees either it or the file.
      space.measure();
      files.remove();
    }
  }

  private boolean keep(JournalFile file, FileId journal) throws IOException {
    if (!file.extension().equals(LogFormat.EXTENSION) || file.number() < firstMade) {
      return false;
    }
    long bytes;
    try (Disk.File opened = disk.open(file.name())) {
      bytes = opened.size();
    }
    // A segment's last write runs past the end of its file, which thus grows a little at each use.
    if (bytes > settings.segmentBytes() * 3 / 2
        || bytes + files.stream().mapToLong(FreeFile::bytes).sum() > settings.snapshotAfter()
        || !space.canSpare(settings.segmentBytes())) {
      return false;
    }
    String name = journal.withNumber(file.number()).name(EXTENSION);
    disk.rename(file.name(), name);
    files.add(new FreeFile(name, bytes));
    return true;
  }
}
