package io.batonkv.server.log;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.zip.CRC32C;

/** Gathers {@link Frame}s into few writes. It allocates nothing. */
public final class FrameWriter {
  private static final int BUFFER_BYTES = 128 << 10;

  /** Takes the bytes, as {@link Disk.File#write} does. */
  public interface Sink {
    void write(ByteBuffer from, long offset) throws IOException;
  }

  private final Sink sink;
  private final ByteBuffer buffer = ByteBuffer.allocate(BUFFER_BYTES).order(LITTLE_ENDIAN);
  private final CRC32C crc = new CRC32C();
  private long salt;
  private long bufferOffset;

  public FrameWriter(Sink sink, FileId file, long offset) {
    this.sink = sink;
    moveTo(file, offset);
  }

  /** Drops what has not been written, and goes on elsewhere. */
  public void moveTo(FileId file, long offset) {
    salt = file.salt();
    bufferOffset = offset;
    buffer.clear();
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
    int guard = Frame.guard(salt, offset(), length, checksum);
    buffer.putInt(length).putInt(checksum).putInt(guard);
    for (int done = 0; done < length; ) {
      if (!buffer.hasRemaining()) {
        flush();
      }
      int piece = Math.min(length - done, buffer.remaining());
      buffer.put(body, at + done, piece);
      done += piece;
    }
  }

  /** After a failure, only {@link #moveTo} is of use. */
  public void flush() throws IOException {
    long end = offset();
    if (end > bufferOffset) {
      sink.write(buffer.flip(), bufferOffset);
      bufferOffset = end;
      buffer.clear();
    }
  }
}
