package io.batonkv.server.log;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.zip.CRC32C;

/** Gathers {@link Frame}s into few writes. It allocates nothing. */
public final class FrameWriter {
  private static final int BUFFER_BYTES = 128 << 10;

  private final Disk.File file;
  private final ByteBuffer buffer = ByteBuffer.allocate(BUFFER_BYTES).order(LITTLE_ENDIAN);
  private final CRC32C crc = new CRC32C();
  private final FrameGuard guard;
  private long bufferOffset = FileId.END;

  /** Begins behind the file's identity. */
  public FrameWriter(Disk.File file, FrameGuard guard) {
    this.file = file;
    this.guard = guard;
  }

  /** Where the next frame will begin. */
  public long offset() {
    return bufferOffset + buffer.position();
  }

  public void append(byte[] body, int at, int length) throws IOException {
    if (buffer.remaining() < Frame.HEADER_BYTES) {
      flush();
    }
    crc.reset();
    crc.update(body, at, length);
    int checksum = (int) crc.getValue();
    long start = offset();
    buffer.putInt(length).putInt(checksum).putInt(guard.of(start, length, checksum));
    for (int done = 0; done < length; ) {
      if (!buffer.hasRemaining()) {
        flush();
      }
      int piece = Math.min(length - done, buffer.remaining());
      buffer.put(body, at + done, piece);
      done += piece;
    }
  }

  /** After a failure, the writer is of no use. */
  public void flush() throws IOException {
    long end = offset();
    if (end > bufferOffset) {
      file.write(buffer.flip(), bufferOffset);
      bufferOffset = end;
      buffer.clear();
    }
  }
}
