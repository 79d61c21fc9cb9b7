package io.batonkv.server.persist;

import static java.util.concurrent.TimeUnit.MINUTES;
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
 * Keeps the files of segments that a snapshot has replaced: first as they are, while a copy may
 * catch up from them, and then so that a busy log can be written over them. A tight disk keeps
 * none. For the thread of {@link JournalMaintenance}.
 */
final class SegmentPool {
  private static final Logger LOG = LoggerFactory.getLogger(SegmentPool.class);
  private static final String EXTENSION = "free";

  /** A log that takes longer than this to fill a segment loses little by writing zeros ahead. */
  private static final long IDLE_NS = SECONDS.toNanos(10);

  /**
   * Replaced segments are retained for so long, and up to this multiple of {@code
   * --snapshot-after}.
   */
  private static final long RETAINED_NS = MINUTES.toNanos(10);

  private static final int RETAINED_FACTOR = 4;

  private record FreeFile(String name, long bytes) {}

  private record Retained(FileId id, long bytes, long replacedAtNs) {}

  private final Disk disk;
  private final DiskSpace space;
  private final JournalSettings settings;
  private final Queue<FreeFile> files = new ConcurrentLinkedQueue<>();

  /** Segments before this one are from an earlier start, and may have an older format. */
  private int firstMade = Integer.MAX_VALUE;

  private long usedAtNs;

  /** Oldest first, with no gap up to {@link #firstNeeded}. */
  private final Queue<Retained> retained = new ConcurrentLinkedQueue<>();

  /** The first segment that a start would read. */
  private volatile int firstNeeded;

  private volatile boolean retaining;
  private long refusalsSeen;

  SegmentPool(Disk disk, DiskSpace space, JournalSettings settings, int firstNeeded) {
    this.disk = disk;
    this.space = space;
    this.settings = settings;
    this.firstNeeded = firstNeeded;
  }

  /** From any thread, like the next two. */
  boolean isEmpty() {
    return files.isEmpty() && retained.isEmpty();
  }

  /** The oldest segment that can still be read. */
  int firstSegment() {
    Retained oldest = retained.peek();
    return oldest == null ? firstNeeded : oldest.id.number();
  }

  void retain(boolean wanted) {
    retaining = wanted;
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
    refusalsSeen = space.refusals();
    for (int number = firstNeeded; number < snapshot.number(); number++) {
      FileId id = snapshot.withNumber(number);
      try (Disk.File file = disk.open(id.name(LogFormat.EXTENSION))) {
        retained.add(new Retained(id, file.size(), nowNs));
      }
      firstNeeded = number + 1;
    }
    for (JournalFile file : JournalFile.list(disk)) {
      if (file.journal() == snapshot.journal()
          && file.number() < snapshot.number()
          && !file.extension().equals(EXTENSION)
          && !file.extension().equals(LogFormat.EXTENSION)) {
        disk.delete(file.name());
      }
    }
    endRetention(nowNs);
  }

  /** Gives back what no copy needs, the log is too slow to use, or the disk too full to spare. */
  void shrink(long nowNs) {
    endRetention(nowNs);
    if (nowNs - usedAtNs > IDLE_NS || !space.canSpare(settings.segmentBytes())) {
      deleteFree();
    }
  }

  void clear() {
    retaining = false;
    endRetention(usedAtNs);
    deleteFree();
  }

  private void endRetention(long nowNs) {
    boolean refused = space.refusals() > refusalsSeen;
    refusalsSeen = space.refusals();
    long bytes = retained.stream().mapToLong(Retained::bytes).sum();
    for (Retained oldest = retained.peek(); oldest != null; oldest = retained.peek()) {
      if (retaining
          && !refused
          && nowNs - oldest.replacedAtNs < RETAINED_NS
          && bytes <= Math.min(RETAINED_FACTOR * settings.snapshotAfter(), space.headroom())) {
        return;
      }
      if (!keep(oldest)) {
        delete(oldest.id.name(LogFormat.EXTENSION));
      }
      bytes -= retained.remove().bytes;
    }
  }

  private void deleteFree() {
    for (FreeFile free = files.peek(); free != null; free = files.peek()) {
      delete(free.name);
      files.remove();
    }
  }

  private void delete(String name) {
    try {
      disk.delete(name);
    } catch (IOException e) {
      LOG.warn("cannot delete {}; the next start will: {}", disk.path(name), e.toString());
    }
    // Measured before the file is forgotten, so that a write which waits for room sees one or the
    // other.
    space.measure();
  }

  private boolean keep(Retained segment) {
    // A segment's last write runs past the end of its file, which thus grows a little at each use.
    if (segment.id.number() < firstMade
        || segment.bytes > settings.segmentBytes() * 3 / 2
        || segment.bytes + files.stream().mapToLong(FreeFile::bytes).sum()
            > settings.snapshotAfter()
        || !space.canSpare(settings.segmentBytes())) {
      return false;
    }
    String name = segment.id.name(EXTENSION);
    try {
      disk.rename(segment.id.name(LogFormat.EXTENSION), name);
    } catch (IOException e) {
      LOG.debug("cannot keep a segment for reuse", e);
      return false;
    }
    files.add(new FreeFile(name, segment.bytes));
    return true;
  }
}
