package io.batonkv.server.ops;

import io.batonkv.server.log.FileHeader;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.zip.CRC32C;

/** Writes an {@link EntryFile} to a stream, in constant memory. */
final class EntryFileWriter {
  private final OutputStream out;
  private final CRC32C crc = new CRC32C();
  private final ByteBuffer numbers = ByteBuffer.allocate(EntryFile.FIXED_BYTES);
  private final byte[] piece = new byte[64 << 10];
  private long offset = FileHeader.BYTES;
  private long entries;

  private EntryFileWriter(OutputStream out) {
    this.out = out;
  }

  static void write(FileHeader header, OutputStream out, long highestVersion, EntrySource source)
      throws IOException {
    out.write(header.encode());
    EntryFileWriter writer = new EntryFileWriter(out);
    source.forEach(writer::writeEntry);
    writer.startRecord(0, 0, highestVersion, writer.entries);
    writer.endRecord();
  }

  @SuppressWarnings("EnumOrdinal") // The order is the code.
  private void writeEntry(
      EntrySink.Kind kind, ByteBuffer key, ByteBuffer value, long version, long expiresAtMs)
      throws IOException {
    if (!EntryFile.isEntry(key.limit(), value.limit())) {
      throw new IllegalArgumentException(
          "the file cannot hold a key of "
              + key.limit()
              + " bytes with a value of "
              + value.limit()
              + "; keys have 1 to "
              + EntryFile.MAX_KEY_BYTES
              + " bytes and values at most "
              + EntryFile.MAX_VALUE_BYTES);
    }
    startRecord(
        kind.ordinal() << EntryFile.KIND_SHIFT | key.limit(), value.limit(), version, expiresAtMs);
    append(key);
    append(value);
    endRecord();
    entries++;
  }

  private void startRecord(int kindAndLength, int valueLength, long first, long second)
      throws IOException {
    EntryFile.startChecksum(crc, offset);
    numbers
        .clear()
        .putShort((short) kindAndLength)
        .putInt(valueLength)
        .putLong(first)
        .putLong(second);
    append(numbers);
  }

  private void append(ByteBuffer bytes) throws IOException {
    for (int done = 0; done < bytes.limit(); done += piece.length) {
      int length = Math.min(piece.length, bytes.limit() - done);
      bytes.get(done, piece, 0, length);
      crc.update(piece, 0, length);
      out.write(piece, 0, length);
    }
    offset += bytes.limit();
  }

  private void endRecord() throws IOException {
    append(numbers.clear().putInt((int) crc.getValue()).flip());
  }
}
