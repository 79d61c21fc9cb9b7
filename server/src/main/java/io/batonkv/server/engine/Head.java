package io.batonkv.server.engine;

import static io.batonkv.server.engine.Blocks.BLOCK_BYTES;

import java.nio.ByteBuffer;
import org.agrona.concurrent.UnsafeBuffer;

/**
 * A flyweight over what the table stores under a key. The value is its whole blocks, if any, and
 * then the tail. Numbers are in native byte order, which an image's fingerprint records.
 *
 * <pre>
 *  0         8             16       20            28
 *  +---------+-------------+--------+-------------+---------------------------+
 *  | version | expiresAtMs | length | first block | tail: length mod 4,096    |
 *  +---------+-------------+--------+-------------+---------------------------+
 * </pre>
 */
final class Head {
  private static final int VERSION = 0;
  private static final int EXPIRES_AT_MS = 8;
  private static final int VALUE_LENGTH = 16;
  private static final int FIRST_BLOCK = 20;
  private static final int TAIL = 28;

  static final int MAX_BYTES = TAIL + BLOCK_BYTES - 1;

  private final UnsafeBuffer bytes;

  Head(UnsafeBuffer bytes) {
    this.bytes = bytes;
  }

  static int bytesFor(int valueLength) {
    return TAIL + valueLength % BLOCK_BYTES;
  }

  static int blocksFor(int valueLength) {
    return valueLength / BLOCK_BYTES;
  }

  long version() {
    return bytes.getLong(VERSION);
  }

  long expiresAtMs() {
    return bytes.getLong(EXPIRES_AT_MS);
  }

  int valueLength() {
    return bytes.getInt(VALUE_LENGTH);
  }

  long firstBlock() {
    return bytes.getLong(FIRST_BLOCK);
  }

  /** Copies the tail to its place in a value that starts at {@code offset}. */
  void copyTail(ByteBuffer to, int offset) {
    int length = valueLength();
    int tail = length % BLOCK_BYTES;
    bytes.getBytes(TAIL, to, offset + length - tail, tail);
  }

  void write(
      long version, long expiresAtMs, long firstBlock, ByteBuffer value, int offset, int length) {
    int tail = length % BLOCK_BYTES;
    bytes.putLong(VERSION, version);
    bytes.putLong(EXPIRES_AT_MS, expiresAtMs);
    bytes.putInt(VALUE_LENGTH, length);
    bytes.putLong(FIRST_BLOCK, firstBlock);
    bytes.putBytes(TAIL, value, offset + length - tail, tail);
  }
}
