package io.batonkv.server.log;

import java.io.IOException;
import java.nio.ByteBuffer;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * How a log was found to end.
 *
 * @param segment the one that holds the end
 * @param lastNumber of the last segment that has a file
 * @param durable the position up to which the log is known to be on the disk
 * @param end the position after its last whole record
 * @param bytes its size up to there
 * @param tornBytes what follows, in this segment and later ones, if a write left any of it
 * @param headerDamaged the segment, which then has no records, needs a new header
 */
public record LogTail(
    FileId segment,
    int lastNumber,
    long durable,
    long end,
    long bytes,
    long tornBytes,
    boolean headerDamaged) {
  private static final Logger LOG = LoggerFactory.getLogger(LogTail.class);
  private static final int PIECE_BYTES = 256 << 10;

  /**
   * Cuts the log at its end, and makes the rest durable. It may be stopped at any step and run
   * again. What follows the end always goes, since later writes might otherwise lead up to a frame
   * in it.
   */
  public void repair(Disk disk) throws IOException {
    // From the back and one at a time, so that the numbers never have a gap.
    for (int number = lastNumber; number > segment.number(); number--) {
      disk.delete(nameOf(number));
      disk.syncNames();
    }
    if (headerDamaged) {
      LogSegment.create(disk, segment).file().close();
      LOG.warn("replaced {}, which was damaged but empty", disk.path(nameOf(segment.number())));
    }
    for (int number = LogPosition.segment(durable); number <= segment.number(); number++) {
      try (Disk.File file = disk.open(nameOf(number))) {
        if (number == segment.number()) {
          file.truncate(LogPosition.offset(end));
        }
        rewrite(
            file,
            number == LogPosition.segment(durable) ? LogPosition.offset(durable) : FileId.END);
        file.sync();
      }
    }
    if (tornBytes > 0) {
      LOG.warn(
          "cut a torn tail of up to {} bytes from {} at offset {}",
          tornBytes,
          disk.path(nameOf(segment.number())),
          LogPosition.offset(end));
    }
  }

  /**
   * Linux marks pages clean when their sync fails. They then read back well without being on the
   * disk, and no later sync writes them, unless they are made dirty again.
   */
  private static void rewrite(Disk.File file, long from) throws IOException {
    ByteBuffer piece = ByteBuffer.allocate((int) Math.min(PIECE_BYTES, file.size()));
    for (long offset = from; file.read(piece.clear(), offset) > 0; offset += piece.limit()) {
      file.write(piece.flip(), offset);
    }
  }

  private String nameOf(int number) {
    return segment.withNumber(number).name(LogFormat.EXTENSION);
  }
}
