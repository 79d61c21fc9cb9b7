package io.batonkv.server.log;

import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * Notices that someone has taken a log's file away, or cut it short. Writes and syncs go on
 * succeeding in both cases, though no later start would find what they wrote.
 *
 * <p>It compares samples, so a cut within the bytes written since the last check may pass. Like any
 * other damage to a file's contents, that is found at the next start. For one thread.
 */
final class SegmentWatch {
  private static final int SAMPLE_BYTES = 64;

  private final Disk disk;
  private final ByteBuffer found = ByteBuffer.allocate(SAMPLE_BYTES);

  /** The bytes before {@link #sampledAt}. A write past a cut leaves zeros in their place. */
  private ByteBuffer sample = ByteBuffer.allocate(SAMPLE_BYTES);

  private ByteBuffer nextSample = ByteBuffer.allocate(SAMPLE_BYTES);
  private ByteBuffer header = ByteBuffer.allocate(0);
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
    segment.file().checkInPlace();
    boolean seenBefore = LogPosition.segment(sampledAt) == segment.id().number();
    if (!seenBefore) {
      header = ByteBuffer.wrap(segment.id().encode(LogFormat.HEADER));
    }
    // The new sample is taken first, so that the old one vouches for it.
    boolean intact =
        readBefore(segment, LogPosition.offset(end), nextSample)
            && holds(segment, FileId.END, header)
            && (!seenBefore || holds(segment, LogPosition.offset(sampledAt), sample));
    if (!intact) {
      throw new IOException(
          disk.path(segment.id().name(LogFormat.EXTENSION))
              + " was cut short or overwritten while the node ran, so writes can no longer be kept");
    }
    ByteBuffer old = sample;
    sample = nextSample;
    nextSample = old;
    sampledAt = end;
  }

  private boolean holds(LogSegment segment, long end, ByteBuffer expected) throws IOException {
    return readBefore(segment, end, found) && found.equals(expected);
  }

  /** Returns false if the file ends before that offset. */
  private static boolean readBefore(LogSegment segment, long end, ByteBuffer into)
      throws IOException {
    int bytes = (int) Math.min(end, SAMPLE_BYTES);
    int count = segment.file().read(into.clear().limit(bytes), end - bytes);
    into.flip();
    return count == bytes;
  }
}
