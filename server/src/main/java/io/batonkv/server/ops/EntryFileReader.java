package io.batonkv.server.ops;

import io.batonkv.server.log.DamagedFileException;
import io.batonkv.server.log.FileHeader;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.zip.CRC32C;

/** Replays an {@link EntryFile} from a stream. No entry is handed on before it has verified. */
public final class EntryFileReader {
  private static final EntrySink.Kind[] KINDS = EntrySink.Kind.values();

  private final Path file;
  private final InputStream in;
  private final CRC32C crc = new CRC32C();
  private final byte[] numbers = new byte[EntryFile.FIXED_BYTES];
  private final ByteBuffer fields = ByteBuffer.wrap(numbers);
  private final byte[] keyBytes = new byte[EntryFile.MAX_KEY_BYTES];
  private final ByteBuffer key = ByteBuffer.wrap(keyBytes);
  private byte[] valueBytes = new byte[4096];
  private ByteBuffer value = ByteBuffer.wrap(valueBytes);
  private long offset = FileHeader.BYTES;

  private EntryFileReader(Path file, InputStream in) {
    this.file = file;
    this.in = in;
  }

  /** Returns the saved highest version. {@code file} only names the stream in errors. */
  public static long read(FileHeader header, Path file, InputStream in, EntrySink sink)
      throws IOException {
    header.formatOf(file, in.readNBytes(FileHeader.BYTES), EntryFile.OLDEST_FORMAT);
    return new EntryFileReader(file, in).readRecords(sink);
  }

  private long readRecords(EntrySink sink) throws IOException {
    boolean inChanges = false;
    for (long entries = 0; ; entries++) {
      long start = offset;
      EntryFile.startChecksum(crc, start);
      take(numbers, EntryFile.FIXED_BYTES, start);
      int kindAndLength = Short.toUnsignedInt(fields.clear().getShort());
      int valueLength = fields.getInt();
      long version = fields.getLong();
      long expiryOrCount = fields.getLong();
      if (kindAndLength == 0 && valueLength == 0) {
        verifyEnd(start, expiryOrCount, entries);
        return version;
      }
      readKeyAndValue(start, kindAndLength % (1 << EntryFile.KIND_SHIFT), valueLength);
      verifyChecksum(start);
      EntrySink.Kind kind = KINDS[kindAndLength >>> EntryFile.KIND_SHIFT];
      if (kind == EntrySink.Kind.ENTRY && inChanges) {
        throw new DamagedFileException(file, start, "an entry follows a change");
      } else if (kind == EntrySink.Kind.TOUCH && expiryOrCount < 0) {
        throw new DamagedFileException(file, start, "the record has a negative expiry");
      }
      inChanges = kind != EntrySink.Kind.ENTRY;
      sink.accept(kind, key, value, version, expiryOrCount);
    }
  }

  private void readKeyAndValue(long start, int keyLength, int valueLength) throws IOException {
    if (!EntryFile.isEntry(keyLength, valueLength)) {
      throw new DamagedFileException(
          file,
          start,
          "the record claims a key of "
              + keyLength
              + " bytes and a value of "
              + Integer.toUnsignedString(valueLength));
    }
    if (valueLength > valueBytes.length) {
      // The next power of two, so that ever larger values cause few allocations.
      valueBytes = new byte[Integer.highestOneBit(valueLength - 1) << 1];
      value = ByteBuffer.wrap(valueBytes);
    }
    take(keyBytes, keyLength, start);
    take(valueBytes, valueLength, start);
    // The sink may have moved or reordered the buffers.
    key.clear().limit(keyLength).order(ByteOrder.BIG_ENDIAN);
    value.clear().limit(valueLength).order(ByteOrder.BIG_ENDIAN);
  }

  private void verifyEnd(long start, long saved, long seen) throws IOException {
    verifyChecksum(start);
    if (saved != seen) {
      throw new DamagedFileException(
          file, start, "the end record counts " + saved + " entries, but " + seen + " precede it");
    }
    if (in.read() >= 0) {
      throw new DamagedFileException(file, offset, "bytes follow the end record");
    }
  }

  private void verifyChecksum(long start) throws IOException {
    int computed = (int) crc.getValue();
    take(numbers, EntryFile.CHECKSUM_BYTES, start);
    if (fields.getInt(0) != computed) {
      throw new DamagedFileException(file, start, "the record fails its checksum");
    }
  }

  private void take(byte[] into, int length, long start) throws IOException {
    int read = in.readNBytes(into, 0, length);
    offset += read;
    if (read < length) {
      throw new DamagedFileException(
          file, start, "the file ends after " + offset + " bytes, before its end record");
    }
    crc.update(into, 0, length);
  }
}
