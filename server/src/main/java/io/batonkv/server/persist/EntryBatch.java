package io.batonkv.server.persist;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.protocol.wire.Item;
import io.batonkv.server.engine.WorkerState;
import io.batonkv.server.log.KeyChange;
import io.batonkv.server.table.Table;
import java.nio.ByteBuffer;

/**
 * Changes on their way from a journal's reader to a table. Reusable.
 *
 * <pre>
 *  0          8         16       24           26     28
 *  | key hash | version | expiry | key length | kind | value length (4) | key | value
 * </pre>
 */
final class EntryBatch {
  private static final int VERSION = 8;
  private static final int EXPIRES_AT_MS = 16;
  private static final int KEY_LENGTH = 24;
  private static final int KIND = 26;
  private static final int VALUE_LENGTH = 28;
  private static final int KEY = 32;
  private static final KeyChange.Kind[] KINDS = KeyChange.Kind.values();

  private final ByteBuffer buffer;
  private int end;

  EntryBatch(int bytes) {
    buffer = ByteBuffer.allocate(bytes).order(LITTLE_ENDIAN);
  }

  /** Copies the item, or returns false if it does not fit. */
  @SuppressWarnings("EnumOrdinal") // An index in memory only.
  boolean add(long keyHash, KeyChange.Kind kind, Item item) {
    int next = end + KEY + item.keyLength() + item.valueLength();
    if (next > buffer.capacity()) {
      return false;
    }
    buffer.putLong(end, keyHash);
    buffer.putLong(end + VERSION, item.version()).putLong(end + EXPIRES_AT_MS, item.expiresAtMs());
    buffer
        .putShort(end + KEY_LENGTH, (short) item.keyLength())
        .put(end + KIND, (byte) kind.ordinal());
    buffer.putInt(end + VALUE_LENGTH, item.valueLength());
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
        int keyLength = buffer.getShort(at + KEY_LENGTH);
        int valueLength = buffer.getInt(at + VALUE_LENGTH);
        item.key(buffer, at + KEY, keyLength)
            .value(buffer, at + KEY + keyLength, valueLength)
            .stamp(buffer.getLong(at + VERSION), buffer.getLong(at + EXPIRES_AT_MS));
        contents.apply(hashes[i], KINDS[buffer.get(at + KIND)], item);
      }
    }
    end = 0;
  }

  private int after(int at) {
    return at + KEY + buffer.getShort(at + KEY_LENGTH) + buffer.getInt(at + VALUE_LENGTH);
  }
}
