package io.batonkv.server.log;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.List;
import java.util.function.LongConsumer;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/** Reads a file's {@link Frame}s in order, in memory that only the largest of them decides. */
public final class FrameReader implements Closeable {
  private static final int BUFFER_BYTES = 256 << 10;

  /** What begins at an offset. */
  private enum Found {
    FRAME,

    /** A frame that was left by an older segment in the same file. */
    STALE_FRAME,

    /** A frame's header, without the body that it vouches for. */
    PART_OF_A_FRAME,

    NOTHING
  }

  private final Path path;
  private final Disk.File file;
  private final long size;

  /** One, unless the file's header is damaged and so does not tell its format. */
  private final FrameGuard[] guards;

  private final LongConsumer progress;
  private final CRC32C crc = new CRC32C();

  /** Holds the file from {@code bufferOffset}, up to its position. */
  private ByteBuffer buffer;

  private long bufferOffset = FileId.END;
  private long start = FileId.END;
  private long end = FileId.END;

  private @Nullable DamagedFileException headerDamage;

  /**
   * Opens the file, and refuses one of another format. Its frames verify without its header, so the
   * caller decides what {@link #headerDamage} means.
   *
   * @param progress is told the size of each read
   */
  public FrameReader(
      Disk disk, FileId id, String extension, List<FileHeader> headers, LongConsumer progress)
      throws IOException {
    this(disk.path(id.name(extension)), disk.open(id.name(extension)), id, headers, progress);
  }

  /** As above, for a file that is open, and is this reader's to close. */
  public FrameReader(
      Path path, Disk.File file, FileId id, List<FileHeader> headers, LongConsumer progress)
      throws IOException {
    this.path = path;
    this.file = file;
    List<FileHeader> possible = headers;
    try {
      try {
        possible = List.of(id.verify(headers, path, file));
      } catch (DamagedFileException e) {
        headerDamage = e;
      }
      size = file.size();
    } catch (IOException e) {
      file.close();
      throw e;
    }
    this.progress = progress;
    guards = possible.stream().map(header -> FrameGuard.of(id, header)).toArray(FrameGuard[]::new);
    buffer = ByteBuffer.allocate((int) Math.min(size, BUFFER_BYTES)).order(LITTLE_ENDIAN);
  }

  public @Nullable DamagedFileException headerDamage() {
    return headerDamage;
  }

  public void verifyHeader() throws DamagedFileException {
    if (headerDamage != null) {
      throw headerDamage;
    }
  }

  /** Has {@link #next} go on from the frame at this offset. */
  void seek(long offset) {
    start = offset;
    end = offset;
  }

  /**
   * Moves to the frame that follows the last. False if the file ends there or has no such frame.
   */
  public boolean next() throws IOException {
    return look(end) == Found.FRAME && moveTo(end);
  }

  /** Moves to the first frame that verifies, however much lies before it. */
  public boolean skipToNext() throws IOException {
    for (long offset = end; offset < size; ) {
      Found found = look(offset);
      if (found == Found.FRAME) {
        return moveTo(offset);
      }
      offset += found == Found.STALE_FRAME ? frameBytes(offset) : 1;
    }
    return false;
  }

  /**
   * Whether the last frame is followed by the remains of a write. Zeros are none, and in a reused
   * segment only a header that verifies can be told from what the file held before.
   */
  public boolean endsInDebris() throws IOException {
    boolean debris = false;
    for (long offset = end; offset < size; offset++) {
      Found found = look(offset);
      if (found != Found.NOTHING) {
        return found != Found.STALE_FRAME;
      }
      debris |= load(offset, 1) && buffer.get((int) (offset - bufferOffset)) != 0;
    }
    return debris;
  }

  /** Holds the body until the next move. Little-endian, and backed by an array. */
  public ByteBuffer buffer() {
    return buffer;
  }

  public int bodyAt() {
    return (int) (start - bufferOffset) + Frame.HEADER_BYTES;
  }

  /** At least one. */
  public int bodyBytes() {
    return (int) (end - start) - Frame.HEADER_BYTES;
  }

  /** The offset of the last frame that verified. */
  public long start() {
    return start;
  }

  /** The offset after the last frame that verified. */
  public long end() {
    return end;
  }

  public long size() {
    return size;
  }

  public Path path() {
    return path;
  }

  /** For a frame that verifies, but whose body cannot be right. */
  public DamagedFileException damaged(String problem) {
    return new DamagedFileException(path, start, problem);
  }

  @Override
  public void close() throws IOException {
    file.close();
  }

  private Found look(long offset) throws IOException {
    if (load(offset, Frame.HEADER_BYTES)) {
      for (FrameGuard guard : guards) {
        int writer = guard.writerOf(buffer, (int) (offset - bufferOffset), offset);
        if (writer == guard.number()) {
          return hasBody(offset) ? Found.FRAME : Found.PART_OF_A_FRAME;
        } else if (writer > 0) {
          return hasBody(offset) ? Found.STALE_FRAME : Found.NOTHING;
        }
      }
    }
    return Found.NOTHING;
  }

  private boolean hasBody(long offset) throws IOException {
    int bytes = frameBytes(offset);
    if (!load(offset, bytes)) {
      return false;
    }
    int at = (int) (offset - bufferOffset);
    crc.reset();
    crc.update(buffer.array(), at + Frame.HEADER_BYTES, bytes - Frame.HEADER_BYTES);
    return (int) crc.getValue() == buffer.getInt(at + Frame.CHECKSUM);
  }

  private boolean moveTo(long offset) {
    start = offset;
    end = offset + frameBytes(offset);
    return true;
  }

  /** The frame's header must be in the buffer. */
  private int frameBytes(long offset) {
    return Frame.HEADER_BYTES + buffer.getInt((int) (offset - bufferOffset));
  }

  /** Brings these bytes into the buffer, if the file has them. */
  private boolean load(long offset, int bytes) throws IOException {
    if (offset + bytes > size) {
      return false;
    }
    if (offset >= bufferOffset && offset + bytes <= bufferOffset + buffer.position()) {
      return true;
    }
    long readUpTo = bufferOffset + buffer.position();
    if (buffer.capacity() < bytes) {
      int roomy = Math.min(2 * bytes, Frame.HEADER_BYTES + Frame.MAX_BODY_BYTES);
      buffer = ByteBuffer.allocate(roomy).order(LITTLE_ENDIAN);
    }
    bufferOffset = offset;
    int count = file.read(buffer.clear().limit(Math.max(bytes, readAhead())), offset);
    progress.accept(offset + count - readUpTo);
    if (count < bytes) {
      throw new EOFException(path + " became shorter while it was read");
    }
    return true;
  }

  private int readAhead() {
    return Math.min(buffer.capacity(), BUFFER_BYTES);
  }
}
