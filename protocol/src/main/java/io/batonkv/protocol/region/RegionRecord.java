package io.batonkv.protocol.region;

import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Limits;
import java.nio.ByteBuffer;

/**
 * An entry that is in the region but not in its bucket. It names its own key, so a client that
 * remembers its place can READ it without the bucket.
 *
 * <pre>
 *  0      8         16       24             28           30
 *  | seal | version | expiry | value length | key length | key | value | padding
 * </pre>
 */
public final class RegionRecord {
  public static final int ALIGNMENT = 16;

  /** Larger entries are not kept in the region, and are fetched by RPC. */
  public static final int MAX_BYTES = Limits.MAX_READ_BYTES;

  private static final int VERSION = 8;
  private static final int EXPIRY = 16;
  private static final int VALUE_LENGTH = 24;
  private static final int KEY_LENGTH = 28;
  private static final int HEADER_BYTES = 30;

  private RegionRecord() {}

  public static int sizeFor(int keyLength, int valueLength) {
    return (HEADER_BYTES + keyLength + valueLength + ALIGNMENT - 1) & -ALIGNMENT;
  }

  public static int sizeFor(Item entry) {
    return sizeFor(entry.keyLength(), entry.valueLength());
  }

  /** Replaces whatever was there, and seals it. */
  public static void put(ByteBuffer memory, int at, Item entry, long seed, long mask) {
    Seal.breakAt(memory, at);
    memory.putLong(at + VERSION, entry.version()).putLong(at + EXPIRY, entry.expiresAtMs());
    memory.putInt(at + VALUE_LENGTH, entry.valueLength());
    memory.putShort(at + KEY_LENGTH, (short) entry.keyLength());
    entry.copyKeyAndValue(memory, at + HEADER_BYTES);
    Seal.put(memory, at, HEADER_BYTES + entry.keyLength() + entry.valueLength(), seed, mask);
  }

  /** Changes the expiry in place, and seals it again. */
  public static void putExpiry(ByteBuffer memory, int at, long expiresAtMs, long seed, long mask) {
    Seal.breakAt(memory, at);
    memory.putLong(at + EXPIRY, expiresAtMs);
    Seal.put(
        memory,
        at,
        HEADER_BYTES + keyLength(memory, at) + memory.getInt(at + VALUE_LENGTH),
        seed,
        mask);
  }

  /** Whether a READ of {@code length} bytes, to the start of {@code copy}, is a current record. */
  public static boolean verifies(ByteBuffer copy, int length, long seed, long mask) {
    long used =
        HEADER_BYTES + keyLength(copy, 0) + Integer.toUnsignedLong(copy.getInt(VALUE_LENGTH));
    return used <= length && Seal.verifies(copy, 0, (int) used, seed, mask);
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
