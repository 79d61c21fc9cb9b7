package io.batonkv.server.raft;

import io.batonkv.server.log.AtomicFile;
import io.batonkv.server.log.Checksums;
import io.batonkv.server.log.DamagedFileException;
import io.batonkv.server.log.Disk;
import io.batonkv.server.log.FileHeader;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;

/** A small file that is replaced whole: a {@link FileHeader}, a body, and the body's CRC32C. */
public final class SealedFile {
  private SealedFile() {}

  public static void write(Disk disk, String name, FileHeader header, byte[] body)
      throws IOException {
    ByteBuffer file = ByteBuffer.allocate(FileHeader.BYTES + body.length + Integer.BYTES);
    file.put(header.encode()).put(body).putInt(Checksums.of(body, 0, body.length));
    AtomicFile.replace(disk, name, file.array());
  }

  static ByteBuffer read(Path file, FileHeader header) throws IOException {
    return bodyOf(file, header, Files.readAllBytes(file));
  }

  /** {@code file} only names the bytes in errors. */
  public static ByteBuffer bodyOf(Path file, FileHeader header, byte[] bytes) throws IOException {
    header.verify(file, bytes);
    int end = bytes.length - Integer.BYTES;
    if (end <= FileHeader.BYTES
        || ByteBuffer.wrap(bytes).getInt(end) != Checksums.of(bytes, FileHeader.BYTES, end)) {
      throw new DamagedFileException(file, FileHeader.BYTES, "it fails its checksum");
    }
    return ByteBuffer.wrap(bytes, FileHeader.BYTES, end - FileHeader.BYTES);
  }
}
