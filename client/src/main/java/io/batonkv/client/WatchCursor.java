package io.batonkv.client;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.util.Objects.requireNonNull;

import io.batonkv.protocol.wire.Hash;
import io.batonkv.protocol.wire.Shards;
import java.nio.ByteBuffer;

/**
 * The bytes of a watch's cursor, which applications store.
 *
 * <pre>
 *  0        8                    16
 *  | format | hash of the prefix | each shard's position ... | hash of all before it |
 * </pre>
 */
final class WatchCursor {
  private static final long FORMAT = 1;
  private static final int POSITIONS = 16;
  private static final int CHECKSUM = POSITIONS + Shards.COUNT * Long.BYTES;
  private static final int BYTES = CHECKSUM + Long.BYTES;

  private WatchCursor() {}

  static byte[] encode(byte[] prefix, long[] positions) {
    ByteBuffer out = ByteBuffer.allocate(BYTES).order(LITTLE_ENDIAN);
    out.putLong(FORMAT).putLong(hash(prefix, prefix.length)).asLongBuffer().put(positions);
    return out.putLong(CHECKSUM, hash(out.array(), CHECKSUM)).array();
  }

  static long[] decode(byte[] prefix, byte[] cursor) {
    if (requireNonNull(cursor, "cursor").length != BYTES) {
      throw new InvalidRequestException(
          "the cursor is damaged: it has " + cursor.length + " bytes, and a cursor has " + BYTES);
    }
    ByteBuffer in = ByteBuffer.wrap(cursor).order(LITTLE_ENDIAN);
    if (in.getLong(CHECKSUM) != hash(cursor, CHECKSUM)) {
      throw new InvalidRequestException("the cursor is damaged: it fails its checksum");
    } else if (in.getLong() != FORMAT) {
      throw new InvalidRequestException("the cursor has a newer format than this client reads");
    } else if (in.getLong() != hash(prefix, prefix.length)) {
      throw new InvalidRequestException("the cursor is from a watch of another prefix");
    }
    long[] positions = new long[Shards.COUNT];
    in.asLongBuffer().get(positions);
    return positions;
  }

  private static long hash(byte[] bytes, int length) {
    return Hash.ofKey(ByteBuffer.wrap(bytes).order(LITTLE_ENDIAN), 0, length);
  }
}
