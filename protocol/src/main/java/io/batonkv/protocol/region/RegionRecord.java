package io.batonkv.protocol.region;

import io.batonkv.protocol.wire.Limits;
import java.nio.ByteBuffer;

/**
 * An item that is too large for its bucket. It names its own key, so a client that remembers its
 * place can READ it without the bucket.
 *
 * <pre>
 *  0      8      12             16        24       32           34
 *  | seal | size | value length | version | expiry | key length | key | value | padding
 * </pre>
 *
 * <p>The size is that of the whole record, a multiple of a cache line. It outlives the seal,
 * because the node steps through its records by it.
 */
public final class RegionRecord {
  public static final int ALIGNMENT = 64;

  /** Larger items are not kept in the region, and are fetched by RPC. */
  public static final int MAX_BYTES = Limits.MAX_READ_BYTES;

  private static final int SIZE = 8;
  private static final int VALUE_LENGTH = 12;
  private static final int VERSION = 16;
  private static final int EXPIRY = 24;
  private static final int KEY_LENGTH = 32;
  private static final int HEADER_BYTES = 34;

  private RegionRecord() {}

  public static int sizeFor(int keyLength, int valueLength) {
    return (HEADER_BYTES + keyLength + valueLength + ALIGNMENT - 1) & -ALIGNMENT;
  }

  public static int size(ByteBuffer memory, int at) {
    return memory.getInt(at + SIZE);
  }

  /** Marks memory as a record that holds nothing. */
  public static void putEmpty(ByteBuffer memory, int at, int size) {
    Seal.breakAt(memory, at);
    memory.putInt(at + SIZE, size);
  }

  /** Replaces whatever was there, and seals it. */
  public static void put(ByteBuffer memory, int at, Item item, long seed) {
    putEmpty(memory, at, sizeFor(item.keyLength(), item.valueLength()));
    memory.putInt(at + VALUE_LENGTH, item.valueLength());
    memory.putLong(at + VERSION, item.version()).putLong(at + EXPIRY, item.expiresAtMs());
    memory.putShort(at + KEY_LENGTH, (short) item.keyLength());
    item.copyKeyAndValue(memory, at + HEADER_BYTES);
    Seal.put(memory, at, HEADER_BYTES + item.keyLength() + item.valueLength(), seed);
  }

  /**
   * Whether a READ of {@code length} bytes, to the start of {@code copy}, is a whole, current
   * record.
   */
  public static boolean verifies(ByteBuffer copy, int length, long seed) {
    long used =
        HEADER_BYTES + keyLength(copy, 0) + Integer.toUnsignedLong(copy.getInt(VALUE_LENGTH));
    return used <= length && Seal.verifies(copy, 0, (int) used, seed);
  }

  /** Points the item at a record. */
  public static Item read(ByteBuffer memory, int at, Item item) {
    int keyLength = keyLength(memory, at);
    return item.key(memory, at + HEADER_BYTES, keyLength)
        .value(memory, at + HEADER_BYTES + keyLength, memory.getInt(at + VALUE_LENGTH))
        .stamp(memory.getLong(at + VERSION), memory.getLong(at + EXPIRY));
  }

  private static int keyLength(ByteBuffer memory, int at) {
    return Short.toUnsignedInt(memory.getShort(at + KEY_LENGTH));
  }
}
