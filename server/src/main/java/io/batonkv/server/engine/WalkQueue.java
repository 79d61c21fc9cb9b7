package io.batonkv.server.engine;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/**
 * Copies of keys that a walk has still to visit, each with where its head was at the time. The
 * buffer grows to the largest segment met and is then reused.
 *
 * <pre>
 *  0              8             10           12
 *  +--------------+-------------+------------+-----+
 *  | head address | head length | key length | key |
 *  +--------------+-------------+------------+-----+
 * </pre>
 */
final class WalkQueue {
  private static final int HEAD_ADDRESS = 0;
  private static final int HEAD_LENGTH = 8;
  private static final int KEY_LENGTH = 10;
  private static final int KEY = 12;

  private ByteBuffer records = ByteBuffer.allocate(0);

  /** The same bytes, in a buffer whose limit and order a caller may change. */
  private ByteBuffer view = records;

  private int current;
  private int next;
  private int end;

  boolean isEmpty() {
    return next == end;
  }

  void clear() {
    current = 0;
    next = 0;
    end = 0;
  }

  void add(StoredEntry entry) {
    int newEnd = end + KEY + entry.keyLength();
    if (newEnd > records.capacity()) {
      byte[] larger = Arrays.copyOf(records.array(), Math.multiplyExact(2, newEnd));
      records = ByteBuffer.wrap(larger).order(ByteOrder.LITTLE_ENDIAN);
      view = ByteBuffer.wrap(larger);
    }
    records.putLong(end + HEAD_ADDRESS, entry.valueAddress());
    records.putShort(end + HEAD_LENGTH, (short) entry.valueLength());
    records.putShort(end + KEY_LENGTH, (short) entry.keyLength());
    entry.copyKey(records.array(), end + KEY);
    end = newEnd;
  }

  /** Makes the oldest key the one that the accessors describe. */
  void take() {
    current = next;
    next += KEY + keyLength();
  }

  ByteBuffer key() {
    return view.clear().order(ByteOrder.LITTLE_ENDIAN);
  }

  int keyOffset() {
    return current + KEY;
  }

  int keyLength() {
    return records.getShort(current + KEY_LENGTH);
  }

  long headAddress() {
    return records.getLong(current + HEAD_ADDRESS);
  }

  int headLength() {
    return records.getShort(current + HEAD_LENGTH);
  }
}
