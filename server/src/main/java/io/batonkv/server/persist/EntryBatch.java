package io.batonkv.server.persist;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.protocol.region.Item;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.table.Table;
import java.nio.ByteBuffer;

/**
 * Puts and deletes on their way from a journal's reader to a table. Reusable.
 *
 * <pre>
 *  0          8         16       24           28                             32
 *  | key hash | version | expiry | key length | value length, -1 for delete | key | value
 * </pre>
 */
final class EntryBatch {
  private static final int VERSION = 8;
  private static final int EXPIRES_AT_MS = 16;
  private static final int KEY_LENGTH = 24;
  private static final int VALUE_LENGTH = 28;
  private static final int KEY = 32;
  private static final int DELETE = -1;

  private final ByteBuffer buffer;
  private int end;

  EntryBatch(int bytes) {
    buffer = ByteBuffer.allocate(bytes).order(LITTLE_ENDIAN);
  }

  static void apply(WorkerState contents, long keyHash, Item item, boolean delete) {
    if (delete) {
      contents.table().remove(keyHash, item);
    } else {
      contents.table().put(keyHash, item);
    }
  }

  /** Copies the item, or returns false if it does not fit. A delete's item has no value. */
  boolean add(long keyHash, Item item, boolean delete) {
    int next = end + KEY + item.keyLength() + item.valueLength();
    if (next > buffer.capacity()) {
      return false;
    }
    buffer.putLong(end, keyHash);
    buffer.putLong(end + VERSION, item.version()).putLong(end + EXPIRES_AT_MS, item.expiresAtMs());
    buffer.putInt(end + KEY_LENGTH, item.keyLength());
    buffer.putInt(end + VALUE_LENGTH, delete ? DELETE : item.valueLength());
    item.copyKeyAndValue(buffer, end + KEY);
    end = next;
    return true;
  }

  /** Applies all in order, a few at a time, so that their cache misses overlap. */
  void drainTo(WorkerState contents) {
    long[] hashes = new long[Table.MAX_PREFETCH];
    Item item = new Item();
    for (int at = 0; at < end; ) {
      int count = 0;
      for (int ahead = at; ahead < end && count < hashes.length; ahead = after(ahead)) {
        hashes[count++] = buffer.getLong(ahead);
      }
      contents.table().prefetch(hashes, count);
      for (int i = 0; i < count; i++, at = after(at)) {
        int keyLength = buffer.getInt(at + KEY_LENGTH);
        int valueLength = buffer.getInt(at + VALUE_LENGTH);
        item.key(buffer, at + KEY, keyLength)
            .value(buffer, at + KEY + keyLength, Math.max(0, valueLength))
            .stamp(buffer.getLong(at + VERSION), buffer.getLong(at + EXPIRES_AT_MS));
        apply(contents, hashes[i], item, valueLength == DELETE);
      }
    }
    end = 0;
  }

  private int after(int at) {
    return at
        + KEY
        + buffer.getInt(at + KEY_LENGTH)
        + Math.max(0, buffer.getInt(at + VALUE_LENGTH));
  }
}
