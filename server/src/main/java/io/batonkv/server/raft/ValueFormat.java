package io.batonkv.server.raft;

import io.batonkv.server.raft.Register.Value;
import java.io.IOException;
import java.nio.ByteBuffer;

/** A value as bytes: its version, a big-endian u64, and then all the rest. */
final class ValueFormat {
  /** With its headers, a value fits in one of Ratis's buffers. */
  static final int MAX_BYTES = 1_000_000;

  private ValueFormat() {}

  static void checkSize(Value value) throws IOException {
    if (value.bytes().length > MAX_BYTES) {
      throw new IOException(
          "a value of " + value.bytes().length + " bytes exceeds the register's " + MAX_BYTES);
    }
  }

  static byte[] encode(Value value) {
    return ByteBuffer.allocate(Long.BYTES + value.bytes().length)
        .putLong(value.version())
        .put(value.bytes())
        .array();
  }

  static Value decode(ByteBuffer from) {
    long version = from.getLong();
    byte[] bytes = new byte[from.remaining()];
    from.get(bytes);
    return new Value(version, bytes);
  }
}
