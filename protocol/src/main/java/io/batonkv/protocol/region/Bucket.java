package io.batonkv.protocol.region;

import java.nio.ByteBuffer;

/**
 * A view of one hash bucket. A small item sits in the bucket, so that a GET is one READ; for a
 * larger one it holds a pointer to a {@link RegionRecord}. Slots are packed, oldest first, and are
 * named by their offset in the buffer.
 *
 * <pre>
 *  bucket:   | seal (8) | uncached (4) | slot bytes (4) | slot ...
 *  inline:   | 1 | key length (1) | value length (1) | version (8) | key | value |
 *  expiring: | 2 | key length (1) | value length (1) | version (8) | expiry (8) | key | value |
 *  pointer:  | 3 | tag (3) | record bytes (4) | record place (8) |
 * </pre>
 *
 * <p>"Uncached" counts the keys of this bucket that exist but are not in the region. Only at zero
 * is the bucket complete, so that a key which is not in it is absent.
 */
public final class Bucket {
  /** Four cache lines: at more, a 100 Gb/s link would run out before a NIC's message rate does. */
  public static final int BYTES = 256;

  public static final int POINTER_BYTES = 16;
  public static final int NO_SLOT = -1;

  private static final int UNCACHED = 8;
  private static final int SLOT_BYTES = 12;
  private static final int HEADER_BYTES = 16;

  /** What an empty bucket has for slots. */
  public static final int ROOM_BYTES = BYTES - HEADER_BYTES;

  private static final int INLINE_HEADER_BYTES = 11;
  private static final byte INLINE = 1;
  private static final byte EXPIRING = 2;
  private static final byte POINTER = 3;

  private ByteBuffer memory = ByteBuffer.allocate(0);
  private int start;

  public static int inlineBytes(Item item) {
    return keyOffset(item.expiresAtMs() != 0) + item.keyLength() + item.valueLength();
  }

  public Bucket wrap(ByteBuffer memory, int start) {
    this.memory = memory;
    this.start = start;
    return this;
  }

  /** Whether this is a whole, current bucket. Nothing else may be asked of a READ that is not. */
  public boolean verifies(long seed) {
    int slotBytes = memory.getInt(start + SLOT_BYTES);
    return slotBytes >= 0
        && slotBytes <= ROOM_BYTES
        && Seal.verifies(memory, start, HEADER_BYTES + slotBytes, seed);
  }

  public boolean isComplete() {
    return memory.getInt(start + UNCACHED) == 0;
  }

  public int freeBytes() {
    return start + BYTES - end();
  }

  public int first() {
    return slotAt(start + HEADER_BYTES);
  }

  public int next(int slot) {
    return slotAt(slot + sizeOf(slot));
  }

  public boolean isPointer(int slot) {
    return memory.get(slot) == POINTER;
  }

  /** Whether the slot is the key's, or is a pointer that may be: only its record can say. */
  public boolean matches(int slot, long keyHash, Item key) {
    return isPointer(slot)
        ? memory.getInt(slot) == pointerWord(keyHash)
        : key.hasKey(memory, slot + keyOffset(memory.get(slot) == EXPIRING), keyLength(slot));
  }

  public int recordBytes(int pointer) {
    return memory.getInt(pointer + 4);
  }

  public long recordPlace(int pointer) {
    return memory.getLong(pointer + 8);
  }

  /** Points the item at an inline slot. */
  public Item read(int slot, Item item) {
    boolean expiring = memory.get(slot) == EXPIRING;
    int key = slot + keyOffset(expiring);
    return item.key(memory, key, keyLength(slot))
        .value(memory, key + keyLength(slot), valueLength(slot))
        .stamp(memory.getLong(slot + 3), expiring ? memory.getLong(slot + INLINE_HEADER_BYTES) : 0);
  }

  public int sizeOf(int slot) {
    return isPointer(slot)
        ? POINTER_BYTES
        : keyOffset(memory.get(slot) == EXPIRING) + keyLength(slot) + valueLength(slot);
  }

  /** Comes before any of the changes below, and {@link #seal} after them. */
  public void unseal() {
    Seal.breakAt(memory, start);
  }

  public void seal(long seed) {
    Seal.put(memory, start, end() - start, seed);
  }

  public void addUncached(int keys) {
    memory.putInt(start + UNCACHED, memory.getInt(start + UNCACHED) + keys);
  }

  public void addInline(Item item) {
    boolean expiring = item.expiresAtMs() != 0;
    int slot = grow(inlineBytes(item));
    memory.put(slot, expiring ? EXPIRING : INLINE);
    memory.put(slot + 1, (byte) item.keyLength()).put(slot + 2, (byte) item.valueLength());
    memory.putLong(slot + 3, item.version());
    if (expiring) {
      memory.putLong(slot + INLINE_HEADER_BYTES, item.expiresAtMs());
    }
    item.copyKeyAndValue(memory, slot + keyOffset(expiring));
  }

  public void addPointer(long keyHash, long recordPlace, int recordBytes) {
    int slot = grow(POINTER_BYTES);
    memory
        .putInt(slot, pointerWord(keyHash))
        .putInt(slot + 4, recordBytes)
        .putLong(slot + 8, recordPlace);
  }

  public void remove(int slot) {
    int size = sizeOf(slot);
    memory.put(slot, memory, slot + size, end() - slot - size);
    grow(-size);
  }

  private int grow(int bytes) {
    int oldEnd = end();
    memory.putInt(start + SLOT_BYTES, memory.getInt(start + SLOT_BYTES) + bytes);
    return oldEnd;
  }

  private int end() {
    return start + HEADER_BYTES + memory.getInt(start + SLOT_BYTES);
  }

  private int slotAt(int offset) {
    return offset < end() ? offset : NO_SLOT;
  }

  private int keyLength(int slot) {
    return Byte.toUnsignedInt(memory.get(slot + 1));
  }

  private int valueLength(int slot) {
    return Byte.toUnsignedInt(memory.get(slot + 2));
  }

  private static int keyOffset(boolean expiring) {
    return INLINE_HEADER_BYTES + (expiring ? Long.BYTES : 0);
  }

  /** The tag is the part of the hash that chose neither the shard nor the bucket. */
  private static int pointerWord(long keyHash) {
    return (int) (keyHash >>> 32) << 8 | POINTER;
  }
}
