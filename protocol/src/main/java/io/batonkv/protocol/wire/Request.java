package io.batonkv.protocol.wire;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.net.ProtocolException;
import java.nio.ByteBuffer;

/**
 * A view of one request in a buffer.
 *
 * <pre>
 *  0           1       2            4          12             20
 *  | operation | flags | key length | argument | ttl ms, or 0 | key ... | value ...
 * </pre>
 *
 * <p>A write names its writer and sequence, so that it can be sent again. Its header is longer:
 *
 * <pre>
 *  0            20       28         36            44
 *  | as above   | writer | sequence | map version | key ... | value ...
 * </pre>
 *
 * <p>With {@link #FOLLOWS}, it is longer again:
 *
 * <pre>
 *  0            44               52                 60
 *  | as above   | earlier writer | earlier sequence | key ... | value ...
 * </pre>
 */
public final class Request {
  /** The condition that always holds. Any positive one is a version that the entry must have. */
  public static final long ANY_VERSION = -1;

  /** The condition that the key has no entry. */
  public static final long NO_VERSION = 0;

  /** The flag that admits a reply of any size, and so never {@link Status#REPLY_TOO_LARGE}. */
  public static final byte LARGE_REPLY = 1;

  /**
   * The flag of a PUT whose value is eight bytes that name what {@link Operation#STAGE} brought.
   */
  public static final byte STAGED = 4;

  /**
   * The flag of a write that names an earlier one on its key. Unless the node has logged that write
   * as a change, it replies {@link Status#EARLY}. A refusal does not count: it is not logged, so
   * after a crash its write could be decided again, out of its turn.
   */
  public static final byte FOLLOWS = 8;

  /** The flag of a write that has waited for its key once, and so yields to no reservation. */
  public static final byte WAITED = 16;

  /**
   * The flag of an increment that takes no number with a leading zero, as the Redis protocol has
   * it.
   */
  public static final byte STRICT = 32;

  /** The flag of a scan that goes by position alone, and leaves out the values. */
  public static final byte KEYS_ONLY = 64;

  /** What {@link #FOLLOWS} adds to a request's {@link #size}. */
  public static final int FOLLOWS_BYTES = 16;

  /** What a write adds to a request's {@link #size}. */
  public static final int SEQUENCE_BYTES = 24;

  public static final long MAX_SEQUENCE = (1L << 62) - 1;

  private static final int HEADER_BYTES = 20;

  /** The most that comes before a value. */
  public static final int MAX_HEAD_BYTES =
      HEADER_BYTES + SEQUENCE_BYTES + FOLLOWS_BYTES + Limits.MAX_KEY_BYTES;

  private ByteBuffer buffer = ByteBuffer.allocate(0);
  private int offset;
  private int length;
  private Operation operation = Operation.LEASE;
  private int keyLength;
  private byte flags;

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

  /** Continues the header of a write, and returns the offset at which the key goes. */
  public static int putSequence(
      ByteBuffer to, int at, long writer, long sequence, long mapVersion) {
    to.putLong(at, writer).putLong(at + 8, sequence).putLong(at + 16, mapVersion);
    return at + SEQUENCE_BYTES;
  }

  /** Continues a header that {@link #FOLLOWS}, and returns the offset at which the key goes. */
  public static int putEarlier(ByteBuffer to, int at, long writer, long sequence) {
    to.putLong(at, writer).putLong(at + 8, sequence);
    return at + FOLLOWS_BYTES;
  }

  /** The hash of the key in a frame's body, or any number if that is no request. */
  public static long peekKeyHash(ByteBuffer buffer, int offset, int length) {
    if (length < HEADER_BYTES) {
      return 0;
    }
    int header = headerBytes(Operation.isWrite(buffer.get(offset)), buffer.get(offset + 1));
    int keyLength = Short.toUnsignedInt(buffer.getShort(offset + 2));
    return keyLength > length - header ? 0 : Hash.ofKey(buffer, offset + header, keyLength);
  }

  /** Looks at a frame's body, and checks every field against its limit. */
  public Request wrap(ByteBuffer buffer, int offset, int length) throws ProtocolException {
    require(length >= HEADER_BYTES, "a length", length);
    this.buffer = buffer;
    this.offset = offset;
    this.length = length;
    operation = Operation.of(buffer.get(offset));
    flags = buffer.get(offset + 1);
    keyLength = Short.toUnsignedInt(buffer.getShort(offset + 2));
    int minKeyBytes = operation.isKeyed() ? 1 : 0;
    int maxValueBytes =
        switch (operation) {
          case PUT, STAGE -> Limits.MAX_VALUE_BYTES;
          case SCAN -> ShardSet.BYTES + ScanMark.MAX_BYTES;
          case RANGE -> RangeQuery.MAX_BYTES;
          case COMMIT -> KeyAccess.MAX_BYTES;
          case VALIDATE -> 2 * Long.BYTES;
          case LEASE -> ReadReport.bytes(ReadReport.MAX_SAMPLES);
          case MARK -> ShardSet.BYTES;
          case WATCH -> ShardSet.BYTES + Shards.COUNT * Long.BYTES;
          default -> 0;
        };
    int allowedFlags =
        LARGE_REPLY
            | (operation.isWrite() ? FOLLOWS | WAITED : 0)
            | (operation == Operation.PUT ? STAGED : 0)
            | (operation == Operation.INCREMENT ? STRICT : 0)
            | (operation == Operation.SCAN ? KEYS_ONLY : 0);
    require((flags & ~allowedFlags) == 0, "flags", flags);
    require(length >= headerBytes(), "a length", length);
    if (operation.isWrite()) {
      require(writer() != 0, "a writer", writer());
      require(sequence() > 0 && sequence() <= MAX_SEQUENCE, "a sequence", sequence());
    }
    require(
        keyLength >= minKeyBytes && keyLength <= Limits.MAX_KEY_BYTES, "a key length", keyLength);
    int minValueBytes = operation.readsShards() ? ShardSet.BYTES : 0;
    require(
        valueLength() >= minValueBytes && valueLength() <= maxValueBytes,
        "a value length",
        valueLength());
    if (operation.isStripe()) {
      require(Stripe.isValid(stripe()), "a stripe", stripe());
      int bytes = operation == Operation.STAGE ? Stripe.bytes(stripe()) : 0;
      require(valueLength() == bytes, "a value length", valueLength());
    } else {
      require(ttlMs() >= 0 && ttlMs() <= Limits.MAX_TTL_MS, "a time to live", ttlMs());
      require(!isStaged() || valueLength() == Long.BYTES, "a value length", valueLength());
    }
    if (operation == Operation.RANGE) {
      require(
          RangeQuery.isValid(buffer, valueOffset(), valueLength()),
          "a malformed range, in a length",
          valueLength());
    } else if (operation == Operation.SCAN) {
      require(
          ScanMark.isValid(buffer, valueOffset() + ShardSet.BYTES, valueLength() - ShardSet.BYTES),
          "a malformed scan, in a length",
          valueLength());
    }
    if (operation.readsShards()) {
      require(ShardSet.lowest(buffer, valueOffset()) >= 0, "a number of shards", 0);
      require(argument() >= ScanPage.FIRST, "a position", argument());
    } else if (operation == Operation.COMMIT) {
      KeyAccess.checkAll(buffer.slice(valueOffset(), valueLength()).order(LITTLE_ENDIAN));
    } else if (operation == Operation.VALIDATE) {
      require(valueLength() == 2 * Long.BYTES, "a value length", valueLength());
    } else if (operation == Operation.RESERVE) {
      require(ttlMs() <= Limits.MAX_RESERVATION_MS, "a time to live", ttlMs());
    }
    if (operation.awaitsChanges()) {
      int positions =
          operation == Operation.WATCH ? ShardSet.read(buffer, valueOffset()).cardinality() : 0;
      require(
          valueLength() == ShardSet.BYTES + positions * Long.BYTES,
          "a value length",
          valueLength());
      long maxMs = operation == Operation.WATCH ? Limits.MAX_WAIT_MS : Limits.MAX_HOLD_MS;
      require(argument() <= maxMs, "a wait", argument());
    }
    return this;
  }

  public ByteBuffer buffer() {
    return buffer;
  }

  public Operation operation() {
    return operation;
  }

  public boolean admitsLargeReply() {
    return has(LARGE_REPLY);
  }

  public boolean hasWaited() {
    return has(WAITED);
  }

  public boolean isStrict() {
    return has(STRICT);
  }

  public boolean wantsKeysOnly() {
    return has(KEYS_ONLY);
  }

  public boolean isStaged() {
    return has(STAGED);
  }

  /**
   * Makes a view of this {@link #STAGED} PUT as if it had come whole. The value must have {@link
   * #MAX_HEAD_BYTES} of room before it.
   */
  public Request unstage(ByteBuffer value, int at, int bytes, Request view) {
    int head = headerBytes() + keyLength;
    view.buffer = value.put(at - head, buffer, offset, head);
    view.offset = at - head;
    view.length = head + bytes;
    view.operation = operation;
    view.keyLength = keyLength;
    view.flags = (byte) (flags & ~STAGED);
    return view;
  }

  /** See {@link Stripe}. */
  public long stripe() {
    return ttlMs();
  }

  /** Who sent this write, and may send it again. A writer has one write in flight. */
  public long writer() {
    return buffer.getLong(offset + HEADER_BYTES);
  }

  /** The same each time that a write is sent, and higher for the writer's next. */
  public long sequence() {
    return buffer.getLong(offset + HEADER_BYTES + 8);
  }

  /**
   * The version of the map by which this write was routed. A primary refuses a write from before
   * its appointment, since another may have answered a later attempt in between.
   */
  public long mapVersion() {
    return buffer.getLong(offset + HEADER_BYTES + 16);
  }

  public boolean follows() {
    return has(FOLLOWS);
  }

  /** Of the write that this one {@link #follows}. */
  public long earlierWriter() {
    return buffer.getLong(offset + HEADER_BYTES + SEQUENCE_BYTES);
  }

  public long earlierSequence() {
    return buffer.getLong(offset + HEADER_BYTES + SEQUENCE_BYTES + 8);
  }

  public long argument() {
    return buffer.getLong(offset + 4);
  }

  public long ttlMs() {
    return buffer.getLong(offset + 12);
  }

  public int keyOffset() {
    return offset + headerBytes();
  }

  public int keyLength() {
    return keyLength;
  }

  public int valueOffset() {
    return keyOffset() + keyLength;
  }

  public int valueLength() {
    return length - headerBytes() - keyLength;
  }

  private int headerBytes() {
    return headerBytes(operation.isWrite(), flags);
  }

  private static int headerBytes(boolean write, byte flags) {
    return HEADER_BYTES
        + (write ? SEQUENCE_BYTES : 0)
        + ((flags & FOLLOWS) != 0 ? FOLLOWS_BYTES : 0);
  }

  private boolean has(byte flag) {
    return (flags & flag) != 0;
  }

  private static void require(boolean valid, String field, long value) throws ProtocolException {
    if (!valid) {
      throw new ProtocolException("a request with " + field + " of " + value);
    }
  }
}
