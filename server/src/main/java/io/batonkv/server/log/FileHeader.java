package io.batonkv.server.log;

import static java.nio.charset.StandardCharsets.US_ASCII;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Arrays;

/**
 * The first bytes of every durable file. Their layout is the same in all formats, and they have
 * their own checksum, so that any version can tell a newer file from a damaged one.
 *
 * <pre>
 *  0                8            12                       16
 *  +----------------+------------+------------------------+
 *  | magic, ASCII   | format u32 | CRC32C of bytes 0..11  |   big-endian
 *  +----------------+------------+------------------------+
 * </pre>
 */
public record FileHeader(String magic, int format) {
  public static final int BYTES = 16;

  private static final int FORMAT = 8;
  private static final int CHECKSUM = 12;

  public byte[] encode() {
    ByteBuffer header = ByteBuffer.allocate(BYTES).put(magic.getBytes(US_ASCII)).putInt(format);
    return header.putInt(checksum(header.array())).array();
  }

  /** Checks that {@code bytes}, read from the start of {@code file}, begin with this header. */
  public void verify(Path file, byte[] bytes) throws IOException {
    formatOf(file, bytes, format);
  }

  /** As {@link #verify}, for a file that may have any format from {@code oldest} to this one. */
  public int formatOf(Path file, byte[] bytes, int oldest) throws IOException {
    if (bytes.length < BYTES) {
      throw new DamagedFileException(file, bytes.length, "it ends inside its header");
    }
    if (!Arrays.equals(bytes, 0, FORMAT, magic.getBytes(US_ASCII), 0, FORMAT)) {
      throw new DamagedFileException(file, 0, "it does not start with " + magic);
    }
    ByteBuffer header = ByteBuffer.wrap(bytes);
    if (header.getInt(CHECKSUM) != checksum(bytes)) {
      throw new DamagedFileException(file, 0, "the header fails its checksum");
    }
    int found = header.getInt(FORMAT);
    if (found < oldest || found > format) {
      throw new IOException(
          file
              + " has format "
              + Integer.toUnsignedString(found)
              + " (at offset "
              + FORMAT
              + "), and this Baton reads format "
              + format
              + "; run the newer Baton that wrote it");
    }
    return found;
  }

  private static int checksum(byte[] header) {
    return Checksums.of(header, 0, CHECKSUM);
  }
}
