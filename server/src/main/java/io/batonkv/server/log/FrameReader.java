package io.batonkv.server.log;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.io.Closeable;
import java.io.EOFException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.function.LongConsumer;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/** Reads a file's {@link Frame}s in order, in memory that only the largest of them decides. */
public final class FrameReader implements Closeable {
  private static final int BUFFER_BYTES = 256 << 10;

  private final Path path;
  private final Disk.File file;
  private final long size;
  private final long salt;
  private final LongConsumer progress;
  private final CRC32C crc = new CRC32C();

  /** Holds the file from {@code bufferOffset}, up to its position. */
  private ByteBuffer buffer;

  private long bufferOffset = FileId.END;
  private long start = FileId.END;
  private long end = FileId.END;

  private final @Nullable DamagedFileException headerDamage;

  /**
   * Opens the file, and refuses one of another format. Its frames verify without its header, so the
   * caller decides what {@link #headerDamage} means.
   *
   * @param progress is told the size of each read
   */
  public FrameReader(
      Disk disk, FileId id, String extension, FileHeader header, LongConsumer progress)
      throws IOException {
    this(disk.path(id.name(extension)), disk.open(id.name(extension)), id, header, progress);
  }

  /** As above, for a file that is open, and is this reader's to close. */
  public FrameReader(Path path, Disk.File file, FileId id, FileHeader header, LongConsumer progress)
      throws IOException {
    this.path = path;
    this.file = file;
    try {
      headerDamage = damageTo(header, id);
      size = file.size();
    } catch (IOException e) {
      file.close();
      throw e;
    }
    this.progress = progress;
    salt = id.salt();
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

  /**
   * Moves to the frame that follows the last. False if the file ends there or has no such frame.
   */
  public boolean next() throws IOException {
    return readAt(end);
  }

  /** Moves to the first frame that verifies, however much lies before it. */
  public boolean skipToNext() throws IOException {
    for (long offset = end; offset < size; offset++) {
      if (readAt(offset)) {
        return true;
      }
    }
    return false;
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

  private @Nullable DamagedFileException damageTo(FileHeader header, FileId id) throws IOException {
    try {
      id.verify(header, path, file);
      return null;
    } catch (DamagedFileException e) {
      return e;
    }
  }

  private boolean readAt(long offset) throws IOException {
    if (!load(offset, Frame.HEADER_BYTES)) {
      return false;
    }
    int at = (int) (offset - bufferOffset);
    int length = buffer.getInt(at);
    int checksum = buffer.getInt(at + 4);
    if (length < 1
        || length > Frame.MAX_BODY_BYTES
        || buffer.getInt(at + 8) != Frame.guard(salt, offset, length, checksum)
        || !load(offset, Frame.HEADER_BYTES + length)) {
      return false;
    }
    crc.reset();
    crc.update(buffer.array(), (int) (offset - bufferOffset) + Frame.HEADER_BYTES, length);
    if ((int) crc.getValue() != checksum) {
      return false;
    }
    start = offset;
    end = offset + Frame.HEADER_BYTES + length;
    return true;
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
