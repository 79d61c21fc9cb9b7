package io.batonkv.protocol.region;

import io.batonkv.protocol.wire.Hash;
import io.batonkv.protocol.wire.Item;
import java.nio.ByteBuffer;

/**
 * A view of one hash bucket. A small entry sits in the bucket, so that a GET is one READ. For a
 * larger one, or one that did not fit, it holds a pointer to a {@link RegionRecord}. Slots are
 * packed, oldest first, and are named by their offset in the buffer.
 *
 * <pre>
 *  bucket:   | seal (8) | slot bytes (2) | incomplete (1) | locked (1) | removals (4) | slot ...
 *  inline:   | key length (1) | value length (1) | version (8) | key | value |
 *  expiring: | 128 + key length (1) | value length (1) | version (8) | expiry (8) | key | value |
 *  pointer:  | 0 (1) | key's position (4) | record's place / 16 (41 bits), bytes / 16 (15 bits) |
 * </pre>
 *
 * <p>A bucket is <i>complete</i> if the region has every key that belongs in it. Only then is a key
 * that it lacks absent. While a transaction has any of its keys <i>locked</i>, only the node can
 * answer for them.
 */
public final class Bucket {
  /** Four cache lines: at more, a 100 Gb/s link runs out before a NIC's message rate does. */
  public static final int MIN_BYTES = 256;

  /** With the records that some GETs go on to READ, the mean stays under 512 bytes. */
  public static final int MAX_BYTES = 496;

  public static final int HEADER_BYTES = 16;
  public static final int POINTER_BYTES = 12;

  /** An inline slot of this size fits in any empty bucket. */
  public static final int MAX_INLINE_BYTES = 240;

  public static final int NO_SLOT = -1;

  private static final int SLOT_BYTES = 8;
  private static final int INCOMPLETE = 10;
  private static final int LOCKED = 11;
  private static final int REMOVALS = 12;
  private static final int VERSION = 2;
  private static final int EXPIRY = 10;
  private static final int EXPIRING = 0x80;
  private static final int MAX_INLINE_KEY_BYTES = EXPIRING - 1;
  private static final int LENGTH_BITS = 15;

  private ByteBuffer memory = ByteBuffer.allocate(0);
  private int start;
  private int bytes;
  private int end;

  /** The size of an entry's inline slot, which is {@link Integer#MAX_VALUE} for too long a key. */
  public static int inlineBytes(int keyLength, int valueLength, long expiresAtMs) {
    return keyLength > MAX_INLINE_KEY_BYTES
        ? Integer.MAX_VALUE
        : keyOffset(expiresAtMs != 0) + keyLength + valueLength;
  }

  public static int inlineBytes(Item entry) {
    return inlineBytes(entry.keyLength(), entry.valueLength(), entry.expiresAtMs());
  }

  /** The offset after the last slot of the bucket at {@code start}. */
  public static int endOf(ByteBuffer memory, int start) {
    return start + HEADER_BYTES + Short.toUnsignedInt(memory.getShort(start + SLOT_BYTES));
  }

  public Bucket wrap(ByteBuffer memory, int start, int bytes) {
    this.memory = memory;
    this.start = start;
    this.bytes = bytes;
    end = endOf(memory, start);
    return this;
  }

  /** Whether this is a whole, current bucket. Nothing else may be asked of a READ that is not. */
  public boolean verifies(long seed, long mask) {
    return freeBytes() >= 0 && Seal.verifies(memory, start, end - start, seed, mask);
  }

  public boolean isComplete() {
    return memory.get(start + INCOMPLETE) == 0;
  }

  public boolean isLocked() {
    return memory.get(start + LOCKED) != 0;
  }

  /**
   * The stamp of absence for a key that belongs here. It changes with each removal, and with the
   * bucket's place, layout and epoch.
   */
  public long absence(long seed, long mask) {
    return (Hash.mix(seed ^ mask) + memory.getInt(start + REMOVALS)) | Long.MIN_VALUE;
  }

  public int freeBytes() {
    return start + bytes - end;
  }

  public int first() {
    return slotAt(start + HEADER_BYTES);
  }

  public int next(int slot) {
    return slotAt(slot + sizeOf(slot));
  }

  public boolean isPointer(int slot) {
    return memory.get(slot) == 0;
  }

  /** Whether the slot is the key's, or is a pointer that may be: only its record can say. */
  public boolean matches(int slot, long position, Item key) {
    int head = memory.get(slot);
    return head == 0
        ? position(slot) == position
        : key.hasKey(memory, slot + keyOffset(head < 0), head & MAX_INLINE_KEY_BYTES);
  }

  /** The {@link ShardLayout#positionOf position} of the key that a pointer is for. */
  public long position(int pointer) {
    return Integer.toUnsignedLong(memory.getInt(pointer + 1));
  }

  public int recordBytes(int pointer) {
    return ((int) target(pointer) & ((1 << LENGTH_BITS) - 1)) * RegionRecord.ALIGNMENT;
  }

  public long recordPlace(int pointer) {
    return (target(pointer) >>> LENGTH_BITS) * RegionRecord.ALIGNMENT;
  }

  /** Points the item at an inline slot. */
  public Item read(int slot, Item item) {
    int head = memory.get(slot);
    int key = slot + keyOffset(head < 0);
    int keyLength = head & MAX_INLINE_KEY_BYTES;
    return item.key(memory, key, keyLength)
        .value(memory, key + keyLength, Byte.toUnsignedInt(memory.get(slot + 1)))
        .stamp(memory.getLong(slot + VERSION), head < 0 ? memory.getLong(slot + EXPIRY) : 0);
  }

  public int sizeOf(int slot) {
    int head = memory.get(slot);
    return head == 0
        ? POINTER_BYTES
        : keyOffset(head < 0)
            + (head & MAX_INLINE_KEY_BYTES)
            + Byte.toUnsignedInt(memory.get(slot + 1));
  }

  /** Comes before any of the changes below, and {@link #seal} after them. */
  public void unseal() {
    Seal.breakAt(memory, start);
  }

  public void seal(long seed, long mask) {
    Seal.put(memory, start, end - start, seed, mask);
  }

  /** Makes any memory an empty, complete bucket. */
  public void clear() {
    memory.putLong(start + SLOT_BYTES, 0);
    end = start + HEADER_BYTES;
  }

  public void setComplete(boolean complete) {
    memory.put(start + INCOMPLETE, (byte) (complete ? 0 : 1));
  }

  public void setLocked(boolean locked) {
    memory.put(start + LOCKED, (byte) (locked ? 1 : 0));
  }

  /** Notes that a key has been deleted. */
  public void countRemoval() {
    memory.putInt(start + REMOVALS, memory.getInt(start + REMOVALS) + 1);
  }

  public void addInline(Item entry) {
    overwrite(grow(inlineBytes(entry)), entry);
  }

  /** The slot must have the entry's {@link #inlineBytes}. */
  public void overwrite(int slot, Item entry) {
    boolean expiring = entry.expiresAtMs() != 0;
    memory.put(slot, (byte) (entry.keyLength() + (expiring ? EXPIRING : 0)));
    memory.put(slot + 1, (byte) entry.valueLength()).putLong(slot + VERSION, entry.version());
    if (expiring) {
      memory.putLong(slot + EXPIRY, entry.expiresAtMs());
    }
    entry.copyKeyAndValue(memory, slot + keyOffset(expiring));
  }

  public void addPointer(long position, long recordPlace, int recordBytes) {
    int slot = grow(POINTER_BYTES);
    long target =
        (recordPlace / RegionRecord.ALIGNMENT) << LENGTH_BITS
            | recordBytes / RegionRecord.ALIGNMENT;
    // The last seven bytes are written as eight, and the position then replaces the first.
    memory.putLong(slot + 4, target << Byte.SIZE);
    memory.put(slot, (byte) 0).putInt(slot + 1, (int) position);
  }

  /** Adds a slot of another bucket as it is. */
  public void addCopy(Bucket from, int slot) {
    int size = from.sizeOf(slot);
    memory.put(grow(size), from.memory, slot, size);
  }

  public void remove(int slot) {
    int size = sizeOf(slot);
    memory.put(slot, memory, slot + size, end - slot - size);
    grow(-size);
  }

  private int grow(int slotBytes) {
    assert slotBytes <= freeBytes() : "a slot would run into the next bucket";
    end += slotBytes;
    memory.putShort(start + SLOT_BYTES, (short) (end - start - HEADER_BYTES));
    return end - slotBytes;
  }

  private long target(int pointer) {
    return memory.getLong(pointer + 4) >>> Byte.SIZE;
  }

  private int slotAt(int offset) {
    return offset < end ? offset : NO_SLOT;
  }

  private static int keyOffset(boolean expiring) {
    return expiring ? EXPIRY + Long.BYTES : EXPIRY;
  }
}
