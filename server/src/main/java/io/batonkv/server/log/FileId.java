package io.batonkv.server.log;

import io.batonkv.protocol.wire.Hash;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * Which file of which journal. It gives the file its name and follows its {@link FileHeader}, so a
 * file that was renamed, or comes from another node, is known for what it is.
 *
 * <pre>
 *  16          24        28       32                        36
 *  | directory | journal | number | CRC32C of bytes 0 to 31 |   big-endian
 * </pre>
 *
 * @param directory drawn at random when the directory is first used
 */
public record FileId(long directory, int journal, int number) {
  /** The offset at which a file's own content begins. */
  public static final int END = 36;

  private static final int CHECKSUM = 32;

  public FileId withNumber(int number) {
    return new FileId(directory, journal, number);
  }

  public String name(String extension) {
    return String.format(Locale.ROOT, "journal-%d.%010d.%s", journal, number, extension);
  }

  /** The first {@link #END} bytes of the file. */
  public byte[] encode(FileHeader header) {
    ByteBuffer bytes = ByteBuffer.allocate(END).put(header.encode());
    bytes.putLong(directory).putInt(journal).putInt(number);
    return bytes.putInt(Checksums.of(bytes.array(), 0, CHECKSUM)).array();
  }

  /** Returns the one of these headers, which are newest first, that the file has. */
  FileHeader verify(List<FileHeader> headers, Path path, Disk.File file) throws IOException {
    byte[] found = FileStreams.from(file, 0).readNBytes(END);
    FileHeader newest = headers.get(0);
    int oldest = headers.get(headers.size() - 1).format();
    FileHeader header = new FileHeader(newest.magic(), newest.formatOf(path, found, oldest));
    if (!isWhole(found)) {
      throw new DamagedFileException(path, FileHeader.BYTES, "its identity fails its checksum");
    }
    if (!Arrays.equals(found, encode(header))) {
      throw new DamagedFileException(
          path, FileHeader.BYTES, "it was written under another name or in another directory");
    }
    return header;
  }

  /** The identity in a file's first {@link #END} bytes, or null if they fail their checksum. */
  public static @Nullable FileId decode(byte[] found) {
    if (!isWhole(found)) {
      return null;
    }
    ByteBuffer in = ByteBuffer.wrap(found).position(FileHeader.BYTES);
    return new FileId(in.getLong(), in.getInt(), in.getInt());
  }

  private static boolean isWhole(byte[] found) {
    return found.length == END
        && ByteBuffer.wrap(found).getInt(CHECKSUM) == Checksums.of(found, 0, CHECKSUM);
  }

  long salt() {
    return Hash.mix(directory + Hash.mix((long) journal << Integer.SIZE | number));
  }
}
