package io.batonkv.server.data;

import io.batonkv.server.disk.DamagedFileException;
import io.batonkv.server.disk.FileHeader;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.zip.CRC32C;

/**
 * What a node leaves for the next one. Its file also marks the directory as Baton's, and its format
 * is the directory's format. Format 1 is a {@link FileHeader} with the magic {@code BATONDIR},
 * then:
 *
 * <pre>
 *  16           17             18                26                       30
 *  +------------+--------------+-----------------+------------------------+
 *  | running u8 | snapshot u8  | lease in ns u64 | CRC32C of bytes 16..25 |   big-endian
 *  +------------+--------------+-----------------+------------------------+
 * </pre>
 *
 * @param running a node may have taken writes that it has not saved
 * @param hasSnapshot a snapshot was saved, so its absence is a loss and not an empty store
 * @param lease the longest read lease that a client may still hold
 */
record RunState(boolean running, boolean hasSnapshot, Duration lease) {
  static final RunState NEW = new RunState(false, false, Duration.ZERO);

  private static final FileHeader HEADER = new FileHeader("BATONDIR", 1);
  private static final int CHECKSUM = 26;
  private static final int BYTES = 30;

  static RunState read(Path file) throws IOException {
    byte[] bytes;
    try (InputStream in = Files.newInputStream(file)) {
      bytes = in.readNBytes(BYTES + 1);
    }
    HEADER.verify(file, bytes);
    if (bytes.length != BYTES) {
      throw new DamagedFileException(
          file, Math.min(bytes.length, BYTES), "it should have exactly " + BYTES + " bytes");
    }
    ByteBuffer fields = ByteBuffer.wrap(bytes).position(FileHeader.BYTES);
    if (fields.getInt(CHECKSUM) != checksum(bytes)) {
      throw new DamagedFileException(file, FileHeader.BYTES, "the record fails its checksum");
    }
    return new RunState(fields.get() != 0, fields.get() != 0, Duration.ofNanos(fields.getLong()));
  }

  void write(Path file) throws IOException {
    ByteBuffer fields = ByteBuffer.allocate(BYTES).put(HEADER.encode());
    fields.put((byte) (running ? 1 : 0)).put((byte) (hasSnapshot ? 1 : 0)).putLong(lease.toNanos());
    fields.putInt(checksum(fields.array()));
    DurableFiles.replace(file, out -> out.write(fields.array()));
  }

  private static int checksum(byte[] bytes) {
    CRC32C crc = new CRC32C();
    crc.update(bytes, FileHeader.BYTES, CHECKSUM - FileHeader.BYTES);
    return (int) crc.getValue();
  }
}
