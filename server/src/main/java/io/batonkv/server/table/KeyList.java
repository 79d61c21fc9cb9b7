package io.batonkv.server.table;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.protocol.wire.Item;
import java.nio.ByteBuffer;

/**
 * Copies of keys, to be taken in the order in which they were added. Its buffer is reused.
 *
 * <pre>
 *  | hash (8) | key length (2) | key | ...
 * </pre>
 */
public final class KeyList {
  private static final int HEADER_BYTES = Long.BYTES + Short.BYTES;

  private final Item key = new Item();
  private ByteBuffer buffer = ByteBuffer.allocate(0);
  private long keyHash;
  private int taken;

  boolean isEmpty() {
    return taken == buffer.position();
  }

  public void clear() {
    buffer.clear();
    taken = 0;
  }

  public void add(long hash, Item item) {
    int end = buffer.position() + HEADER_BYTES + item.keyLength();
    if (end > buffer.capacity()) {
      buffer = ByteBuffer.allocate(2 * end).order(LITTLE_ENDIAN).put(buffer.flip());
    }
    item.copyKey(buffer, buffer.putLong(hash).putShort((short) item.keyLength()).position());
    buffer.position(end);
  }

  /** Takes the next key, unless there is none. */
  public boolean next() {
    if (isEmpty()) {
      return false;
    }
    keyHash = buffer.getLong(taken);
    key.key(buffer, taken + HEADER_BYTES, buffer.getShort(taken + Long.BYTES));
    taken += HEADER_BYTES + key.keyLength();
    return true;
  }

  public long keyHash() {
    return keyHash;
  }

  public Item key() {
    return key;
  }
}
