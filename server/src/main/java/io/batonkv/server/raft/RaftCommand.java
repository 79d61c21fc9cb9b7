package io.batonkv.server.raft;

import io.batonkv.server.raft.Register.Value;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * An entry of the Raft log. A new layout takes a new kind.
 *
 * <pre>
 *  0         1          9              17            25
 *  +---------+----------+--------------+-------------+-------+
 *  | kind u8 | term u64 | expected u64 | version u64 | value |   big-endian
 *  +---------+----------+--------------+-------------+-------+
 * </pre>
 */
record RaftCommand(byte kind, long term, long expected, Value next) {
  private static final byte SEED = 1;
  private static final byte REPLACE = 2;
  private static final int HEADER_BYTES = 25;

  /** Gives a value to a register that has none. */
  static RaftCommand seed(Value initial) {
    return new RaftCommand(SEED, 0, 0, initial);
  }

  static RaftCommand replace(long term, long expected, Value next) {
    return new RaftCommand(REPLACE, term, expected, next);
  }

  static RaftCommand decode(ByteBuffer from) throws IOException {
    if (from.remaining() < HEADER_BYTES) {
      throw new IOException("a Raft entry of " + from.remaining() + " bytes is too short");
    }
    byte kind = from.get();
    if (kind != SEED && kind != REPLACE) {
      throw new IOException(
          "a Raft entry has the unknown kind " + kind + "; run the newer Baton that wrote it");
    }
    return new RaftCommand(kind, from.getLong(), from.getLong(), Value.decode(from));
  }

  byte[] encode() {
    byte[] value = next.encode();
    return ByteBuffer.allocate(HEADER_BYTES + next.bytes().length)
        .put(kind)
        .putLong(term)
        .putLong(expected)
        .put(value)
        .array();
  }

  boolean takesEffect(@Nullable Value current, long appendedInTerm) {
    if (current == null) {
      return kind == SEED;
    }
    return kind == REPLACE && term == appendedInTerm && expected == current.version();
  }
}
