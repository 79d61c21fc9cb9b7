package io.batonkv.client.internal.wire;

import java.net.ProtocolException;
import java.nio.ByteBuffer;

/**
 * A view of one request in a buffer.
 *
 * <pre>
 *  0           1       2            4          12             20
 *  | operation | flags | key length | argument | ttl ms, or 0 | key ... | value ...
 * </pre>
 */
public final class Request {
  /** The condition that always holds. Any positive one is a version that the entry must have. */
  public static final long ANY_VERSION = -1;

  /** The condition that the key has no entry. */
  public static final long NO_VERSION = 0;

  /**
   * The flag that admits a reply of any size. A node works on one such request of a link at a time,
   * which bounds the memory that the link's replies can take.
   */
  public static final byte LARGE_REPLY = 1;

  private static final int HEADER_BYTES = 20;

  private ByteBuffer buffer = ByteBuffer.allocate(0);
  private int offset;
  private int length;
  private Operation operation = Operation.LEASE;
  private int keyLength;

  public static int size(int keyLength, int valueLength) {
    return HEADER_BYTES + keyLength + valueLength;
  }

  /** Writes a header, and returns the offset at which the key and then the value go. */
  public static int putHeader(
      ByteBuffer to,
      int at,
      Operation operation,
      byte flags,
      int keyLength,
      long argument,
      long ttlMs) {
    to.put(at, operation.code).put(at + 1, flags).putShort(at + 2, (short) keyLength);
    to.putLong(at + 4, argument).putLong(at + 12, ttlMs);
    return at + HEADER_BYTES;
  }

  /** Looks at a frame's body, and checks every field against its limit. */
  public Request wrap(ByteBuffer buffer, int offset, int length) throws ProtocolException {
    require(length >= HEADER_BYTES, "a length", length);
    this.buffer = buffer;
    this.offset = offset;
    this.length = length;
    operation = Operation.of(buffer.get(offset));
    keyLength = Short.toUnsignedInt(buffer.getShort(offset + 2));
    int minKeyBytes = operation == Operation.SCAN || operation == Operation.LEASE ? 0 : 1;
    int maxValueBytes =
        switch (operation) {
          case PUT -> Limits.MAX_VALUE_BYTES;
          case SCAN -> Limits.MAX_KEY_BYTES;
          default -> 0;
        };
    require((buffer.get(offset + 1) & ~LARGE_REPLY) == 0, "flags", buffer.get(offset + 1));
    require(
        keyLength >= minKeyBytes && keyLength <= Limits.MAX_KEY_BYTES, "a key length", keyLength);
    require(valueLength() >= 0 && valueLength() <= maxValueBytes, "a value length", valueLength());
    require(ttlMs() >= 0 && ttlMs() <= Limits.MAX_TTL_MS, "a time to live", ttlMs());
    return this;
  }

  public ByteBuffer buffer() {
    return buffer;
  }

  public Operation operation() {
    return operation;
  }

  public boolean admitsLargeReply() {
    return buffer.get(offset + 1) == LARGE_REPLY;
  }

  public long argument() {
    return buffer.getLong(offset + 4);
  }

  public long ttlMs() {
    return buffer.getLong(offset + 12);
  }

  public int keyOffset() {
    return offset + HEADER_BYTES;
  }

  public int keyLength() {
    return keyLength;
  }

  public int valueOffset() {
    return keyOffset() + keyLength;
  }

  public int valueLength() {
    return length - HEADER_BYTES - keyLength;
  }

  private static void require(boolean valid, String field, long value) throws ProtocolException {
    if (!valid) {
      throw new ProtocolException("a request with " + field + " of " + value);
    }
  }
}
