package io.batonkv.server.log;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;

/**
 * Notices that someone has taken a log's file away, or cut it short. Writes and syncs go on
 * succeeding in both cases, though no later start would find what they wrote.
 *
 * <p>It compares samples, so a cut within the bytes written since the last check may pass. Like any
 * other damage to a file's contents, that is found at the next start. For one thread.
 */
final class SegmentWatch {
  /** As long as a file's identity, which is thus a segment's first sample. */
  private static final int SAMPLE_BYTES = FileId.END;

  private static final byte[] BLANK = new byte[SAMPLE_BYTES];

  private final Disk disk;
  private final ByteBuffer found =
      ByteBuffer.allocate(SAMPLE_BYTES + Frame.HEADER_BYTES).order(LITTLE_ENDIAN);

  /** The bytes before {@link #sampledAt}. A write past a cut leaves zeros in their place. */
  private final byte[] sample = new byte[SAMPLE_BYTES];

  private final ByteBuffer nextSample = ByteBuffer.allocate(SAMPLE_BYTES);
  private long sampledAt;

  SegmentWatch(Disk disk) {
    this.disk = disk;
  }

  /**
   * Throws unless the segment is in the directory, and holds what it held at the last call.
   *
   * @param end a position in the segment that has been written
   */
  void check(LogSegment segment, long end) throws IOException {
    Disk.File file = segment.file();
    file.checkInPlace();
    if (!hasSampleOf(segment)) {
      sampledAt = LogPosition.startOf(segment.id().number());
      System.arraycopy(segment.id().encode(segment.header()), 0, sample, 0, SAMPLE_BYTES);
    }
    if (!resample(file, end) || !hasIdentity(segment, file)) {
      throw new IOException(
          disk.path(segment.id().name(LogFormat.EXTENSION))
              + " was cut short or overwritten while the node ran, so writes can no longer be kept");
    }
    keepSample(end);
  }

  /**
   * As {@link #check}, but without asking for the file's attributes. Once they have been asked for,
   * Linux gives the next write a new timestamp, and the sync after it may have to store that.
   */
  void checkAfterSync(LogSegment segment, long end) throws IOException {
    if (hasSampleOf(segment) && end > sampledAt && isFoundByName(segment, end)) {
      keepSample(end);
    } else {
      check(segment, end);
    }
  }

  /** Only this very file has the first frame since the last check, and the end of the last. */
  private boolean isFoundByName(LogSegment segment, long end) {
    try (Disk.File named = segment.file().reopen()) {
      FrameGuard guard = segment.guard();
      return resample(named, end)
          && !found.hasRemaining()
          && guard.writerOf(found, SAMPLE_BYTES, LogPosition.offset(sampledAt)) == guard.number()
          && (!Arrays.equals(sample, BLANK) || hasIdentity(segment, named))
          && holds(segment.file(), LogPosition.offset(end) - SAMPLE_BYTES, nextSample.array());
    } catch (IOException e) {
      // The full check names the cause, and passes if the process was only short of descriptors.
      return false;
    }
  }

  private boolean hasSampleOf(LogSegment segment) {
    return LogPosition.segment(sampledAt) == segment.id().number();
  }

  /** The new sample is taken first, so that the old one vouches for it. */
  private boolean resample(Disk.File file, long end) throws IOException {
    return file.read(nextSample.clear(), LogPosition.offset(end) - SAMPLE_BYTES) == SAMPLE_BYTES
        && holds(file, LogPosition.offset(sampledAt) - SAMPLE_BYTES, sample);
  }

  private void keepSample(long end) {
    nextSample.get(0, sample);
    sampledAt = end;
  }

  private boolean hasIdentity(LogSegment segment, Disk.File file) throws IOException {
    return holds(file, 0, segment.id().encode(segment.header()));
  }

  private boolean holds(Disk.File file, long offset, byte[] expected) throws IOException {
    return file.read(found.clear(), offset) >= SAMPLE_BYTES
        && Arrays.equals(found.array(), 0, SAMPLE_BYTES, expected, 0, SAMPLE_BYTES);
  }
}
