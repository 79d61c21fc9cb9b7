package io.batonkv.server.persist;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.server.log.FrameWriter;
import io.batonkv.server.log.LogRecord;
import java.io.IOException;
import java.nio.ByteBuffer;

/** Records on their way from a worker to a snapshot's file, each behind its length. Reusable. */
public final class SnapshotChunk {
  private static final int BYTES = 256 << 10;

  private final ByteBuffer usual = ByteBuffer.allocate(BYTES).order(LITTLE_ENDIAN);
  private ByteBuffer buffer = usual;

  /** Leaves room for a record of up to half the size, so that only larger ones allocate. */
  public boolean isFull() {
    return buffer.position() >= BYTES / 2;
  }

  int size() {
    return buffer.position();
  }

  /** Adds a record, and returns its offset in {@link #buffer} for the caller to write the rest. */
  int add(byte kind, int shortField, long first, long second, int bytes) {
    int at = begin(bytes);

    buffer.put(kind).putShort((short) shortField).putLong(first).putLong(second);
    buffer.position(at + bytes);
    return at;
  }

  void add(byte kind, LogRecord record) {
    int at = begin(1 + record.bytes());
    record.copyTo(buffer.put(kind), at + 1);
    buffer.position(at + 1 + record.bytes());
  }

  ByteBuffer buffer() {
    return buffer;
  }

  void drainTo(FrameWriter out) throws IOException {
    for (int at = 0; at < size(); at += Integer.BYTES + buffer.getInt(at)) {
      out.append(buffer.array(), buffer.arrayOffset() + at + Integer.BYTES, buffer.getInt(at));
    }
    buffer = usual.clear();
  }

  private int begin(int bytes) {
    if (buffer.remaining() < Integer.BYTES + bytes) {
      ByteBuffer larger =
          ByteBuffer.allocate(2 * size() + Integer.BYTES + bytes).order(LITTLE_ENDIAN);
      buffer = larger.put(buffer.flip());
    }
    return buffer.putInt(bytes).position();
  }
}
