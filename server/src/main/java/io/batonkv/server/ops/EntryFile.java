package io.batonkv.server.ops;

import io.batonkv.server.log.FileHeader;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.BasicFileAttributes;
import java.util.zip.CRC32C;

/**
 * The layout of backup format 2: a {@link FileHeader}, one record for each entry in any order, one
 * for each change from before the first entry was read up to the cut, an end record, and nothing
 * more. The top two bits of a key length are the record's {@link EntrySink.Kind}. Format 1 has no
 * changes. Numbers are big-endian.
 *
 * <pre>
 *  entry  0            2              6         14            22
 *         +------------+--------------+---------+-------------+-----+-------+------------+
 *         | key length | value length | version | expiresAtMs | key | value | CRC32C u32 |
 *         +------------+--------------+---------+-------------+-----+-------+------------+
 *           1 to 1,024   0 to 16 MiB              0 = never
 *
 *  end    0            2              6         14            22
 *         +------------+--------------+---------+-------------+------------+
 *         | 0          | 0            | highest | number of   | CRC32C u32 |
 *         |            |              | version | records     |            |
 *         +------------+--------------+---------+-------------+------------+
 * </pre>
 *
 * <p>A record's checksum covers its offset in the file, as a u64, and then its bytes up to the
 * checksum. So a whole record in the wrong place fails too. A backup's highest version is 0, since
 * a restore gives new ones.
 */
final class EntryFile {
  static final FileHeader BACKUP = new FileHeader("BATONBAK", 2);
  static final int OLDEST_FORMAT = 1;

  /** Where the kind lies in the key length's field. */
  static final int KIND_SHIFT = 14;

  static final int FIXED_BYTES = 22;
  static final int CHECKSUM_BYTES = 4;

  // The format's own limits: they stay, whatever a later node accepts from its clients.
  static final int MAX_KEY_BYTES = 1024;
  static final int MAX_VALUE_BYTES = 16 << 20;

  private EntryFile() {}

  /** Refuses a directory, a pipe or a device: a backup is renamed into place, and is read twice. */
  static Path regular(Path file) throws IOException {
    if (!Files.readAttributes(file, BasicFileAttributes.class).isRegularFile()) {
      throw new FileSystemException(file.toString(), null, "it is not a regular file");
    }
    return file;
  }

  static boolean isEntry(int keyLength, int valueLength) {
    return keyLength >= 1
        && keyLength <= MAX_KEY_BYTES
        && valueLength >= 0
        && valueLength <= MAX_VALUE_BYTES;
  }

  static void startChecksum(CRC32C crc, long recordOffset) {
    crc.reset();
    for (int shift = Long.SIZE - Byte.SIZE; shift >= 0; shift -= Byte.SIZE) {
      crc.update((int) (recordOffset >>> shift));
    }
  }
}
