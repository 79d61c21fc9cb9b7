package io.batonkv.server.persist;

import io.batonkv.server.engine.Table;
import io.batonkv.server.log.Checksums;
import io.batonkv.server.log.DamagedFileException;
import io.batonkv.server.log.Disk;
import io.batonkv.server.log.FileHeader;
import io.batonkv.server.log.FileId;
import io.batonkv.server.log.FileStreams;
import io.batonkv.server.log.LogPosition;
import java.io.BufferedInputStream;
import java.io.BufferedOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A table's memory, as a clean stop left it: a {@link FileId} numbered as the log's last segment,
 * the offset in that (8) with a checksum (4), and the table's own bytes. It is only a short cut. It
 * is never synced, and if it is unusable for any reason, the table is rebuilt.
 *
 * @param position the table has every change before it
 */
record TableImage(Table table, long position) {
  static final String EXTENSION = "table";

  private static final Logger LOG = LoggerFactory.getLogger(TableImage.class);
  private static final FileHeader HEADER = new FileHeader("BATONTBL", 1);
  private static final int OFFSET_BYTES = Long.BYTES + Integer.BYTES;
  private static final int BUFFER_BYTES = 256 << 10;

  static void save(Disk disk, FileId journal, long position, Table table) {
    FileId id = journal.withNumber(LogPosition.segment(position));
    String name = id.name(EXTENSION);
    try {
      try (Disk.File file = disk.create(name)) {
        OutputStream out = new BufferedOutputStream(FileStreams.to(file, 0), BUFFER_BYTES);
        out.write(id.encode(HEADER));
        out.write(encode(LogPosition.offset(position)));
        table.save(out);
        out.flush();
      } catch (IOException e) {
        disk.delete(name);
        throw e;
      }
    } catch (IOException e) {
      LOG.warn("cannot write {}, so the next start will rebuild it: {}", name, e.getMessage());
    }
  }

  static @Nullable TableImage load(Disk disk, FileId id, long maxBytes, int tableCount) {
    String name = id.name(EXTENSION);
    try (Disk.File file = disk.open(name)) {
      id.verify(HEADER, disk.path(name), file);
      InputStream in = new BufferedInputStream(FileStreams.from(file, FileId.END), BUFFER_BYTES);
      byte[] found = Arrays.copyOf(in.readNBytes(OFFSET_BYTES), OFFSET_BYTES);
      long offset = ByteBuffer.wrap(found).getLong();
      if (!Arrays.equals(found, encode(offset))) {
        throw new DamagedFileException(disk.path(name), FileId.END, "it fails its checksum");
      }
      return new TableImage(
          Table.load(in, maxBytes, tableCount), LogPosition.of(id.number(), offset));
    } catch (IOException e) {
      LOG.info("rebuilding from the log, since {} is of no use: {}", name, e.getMessage());
      return null;
    }
  }

  private static byte[] encode(long offset) {
    ByteBuffer bytes = ByteBuffer.allocate(OFFSET_BYTES).putLong(offset);
    return bytes.putInt(Checksums.of(bytes.array(), 0, Long.BYTES)).array();
  }
}
