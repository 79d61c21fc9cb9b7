package io.batonkv.server.table;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static org.agrona.BufferUtil.ARRAY_BASE_OFFSET;

import io.batonkv.protocol.wire.Limits;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.agrona.BitUtil;
import org.agrona.UnsafeApi;

/**
 * A working copy of one node of a {@link KeyTree}. It is loaded from off the heap, searched and
 * edited here, and stored again in memory of about its own size.
 *
 * <p>Keys are front-coded: each says how many bytes it shares with the key before it, and holds
 * only the rest. So "order/17" after "order/16" takes three bytes.
 *
 * <pre>
 *  node:     | bytes (2) | count (2) | entry ...
 *  entry:    | lengths | rest of the key | child's address (8), unless in a leaf |
 *  lengths:  | shared (1) | rest (1) |    or    | 255 | shared (2) | rest (2) |
 * </pre>
 */
final class KeyTreeNode {
  private static final int HEADER_BYTES = 4;
  private static final int LONG_LENGTHS = 255;

  /** A node is searched from its start, so this trades time against the cost of a node. */
  private static final int FULL_BYTES = 1024;

  private static final int MIN_ENTRIES = 2;

  /** A node moves to other memory only when its size crosses a multiple of this. */
  private static final int STEP_BYTES = 128;

  /** A split bounds a node by about six keys of the greatest length. */
  private static final int MAX_BYTES = 8 * Limits.MAX_KEY_BYTES;

  /** The entry on which the methods below act. It may be just outside the node. */
  int index;

  private final int childBytes;
  private final byte[] bytes = new byte[MAX_BYTES];
  private final ByteBuffer numbers = ByteBuffer.wrap(bytes).order(LITTLE_ENDIAN);
  private final ByteBuffer patch =
      ByteBuffer.allocate(2 * Limits.MAX_KEY_BYTES).order(LITTLE_ENDIAN);
  private int end = HEADER_BYTES;
  private int count;

  // Where it is stored, and in how much memory. Both are zero if it is not.
  private long address;
  private int storedBytes;

  /** Where each entry begins, for the first {@link #knownStarts} of them. */
  private final short[] starts = new short[MAX_BYTES / 3];

  private int knownStarts;

  // The entry that was parsed last.
  private int shared;
  private int restAt;
  private int restEnd;

  // What the key last sought has in common with the entry before the index, and the one at it.
  private int commonBefore;
  private int commonAfter;

  KeyTreeNode(boolean leaf) {
    childBytes = leaf ? 0 : Long.BYTES;
  }

  KeyTreeNode load(long from) {
    end = UnsafeApi.getShort(from);
    UnsafeApi.copyMemory(null, from, bytes, ARRAY_BASE_OFFSET, end);
    count = numbers.getShort(Short.BYTES);
    address = from;
    storedBytes = BitUtil.align(end, STEP_BYTES);
    knownStarts = 0;
    return this;
  }

  /** Becomes an empty node that is stored nowhere. */
  KeyTreeNode clear() {
    end = HEADER_BYTES;
    count = 0;
    address = 0;
    storedBytes = 0;
    knownStarts = 0;
    return this;
  }

  /** Returns by how much the memory that it takes has grown. Its address changes only with that. */
  int store() {
    int growth = BitUtil.align(end, STEP_BYTES) - storedBytes;
    if (growth != 0) {
      long moved = UnsafeApi.allocateMemory(storedBytes + growth);
      UnsafeApi.freeMemory(address);
      address = moved;
      storedBytes += growth;
    }
    numbers.putShort(Short.BYTES, (short) count);
    UnsafeApi.copyMemory(bytes, ARRAY_BASE_OFFSET, null, address, end);
    UnsafeApi.putShort(address, (short) end);
    return growth;
  }

  /** Returns how much memory it took. */
  int free() {
    UnsafeApi.freeMemory(address);
    return storedBytes;
  }

  long address() {
    return address;
  }

  int count() {
    return count;
  }

  boolean isAtEntry() {
    return index >= 0 && index < count;
  }

  /** The first key does not count, or keys with a long prefix would fill a node at once. */
  boolean isOverfull() {
    return end > FULL_BYTES && count >= 2 * MIN_ENTRIES && end - startOf(1) > FULL_BYTES;
  }

  boolean isSparse() {
    return end < FULL_BYTES / 4 || count < MIN_ENTRIES;
  }

  /** Moves to the first entry that is not below the key, and returns whether that is the key. */
  boolean seek(byte[] key, int length) {
    boolean found = false;
    commonBefore = 0;
    index = 0;
    starts[0] = HEADER_BYTES;
    for (;
        skipLower(length == 0 ? 0 : key[commonBefore]);
        starts[++index] = (short) (restEnd + childBytes)) {
      parse(starts[index]);
      if (shared > commonBefore) {
        continue;
      }
      commonAfter = shared;
      if (shared < commonBefore) {
        break;
      }
      int same = Arrays.mismatch(bytes, restAt, restEnd, key, shared, length);
      found = same < 0;
      commonAfter = found ? length : shared + same;
      if (commonAfter == length
          || (restAt + same < restEnd
              && Byte.compareUnsigned(bytes[restAt + same], key[commonAfter]) > 0)) {
        break;
      }
      commonBefore = commonAfter;
    }
    knownStarts = index + 1;
    return found;
  }

  /**
   * Passes the entries that their first three bytes show to be below the key, and returns whether
   * any entry is left. The key has {@link #commonBefore} bytes in common with the last that was
   * passed, and then {@code nextByte}. So an entry is below it if it shares more than that, or as
   * much and goes on with a lower byte. One comparison tests both, which makes the branch
   * predictable.
   */
  private boolean skipLower(byte nextByte) {
    int sought = Byte.toUnsignedInt(nextByte) - (commonBefore << Byte.SIZE);
    int fixedBytes = 2 + childBytes;
    int i = index;
    for (int at = starts[i]; at < end; starts[++i] = (short) at) {
      int sharedBytes = Byte.toUnsignedInt(bytes[at]);
      if (sharedBytes == LONG_LENGTHS
          || Byte.toUnsignedInt(bytes[at + 2]) - (sharedBytes << Byte.SIZE) >= sought) {
        break;
      }
      at += fixedBytes + Byte.toUnsignedInt(bytes[at + 1]);
    }
    index = i;
    return i < count;
  }

  /** Adds the key that {@link #seek} has just failed to find. A leaf ignores the child. */
  void insert(byte[] key, int length, long child) {
    int from = startOf(index);
    int to = from;
    patch.clear();
    putLengths(commonBefore, length - commonBefore).put(key, commonBefore, length - commonBefore);
    if (childBytes > 0) {
      patch.putLong(child);
    }
    if (index < count) {
      parse(from);
      to = restAt + commonAfter - shared;
      putLengths(commonAfter, restEnd - to);
    }
    replaceWithPatch(from, to);
    count++;
  }

  void remove() {
    int from = startOf(index);
    int to = end;
    patch.clear();
    if (index + 1 < count) {
      parse(from);
      int goneShared = shared;
      int goneRestAt = restAt;
      parse(restEnd + childBytes);
      // The next key takes over the bytes that it shared with this one alone.
      int inherited = Math.max(0, shared - goneShared);
      putLengths(shared - inherited, inherited + restEnd - restAt);
      patch.put(bytes, goneRestAt, inherited);
      to = restAt;
    }
    replaceWithPatch(from, to);
    count--;
  }

  long child() {
    parse(startOf(index));
    return numbers.getLong(restEnd);
  }

  void setChild(long child) {
    parse(startOf(index));
    numbers.putLong(restEnd, child);
  }

  /** What an entry's key has in common with the one before it. */
  int sharedAt(int entry) {
    parse(startOf(entry));
    return shared;
  }

  /** Completes the key in an array that has its first {@code known} bytes. Returns its length. */
  int copyKey(byte[] to, int known) {
    parse(startOf(index));
    int length = shared + restEnd - restAt;
    for (int i = index, missing = length; missing > known; i--) {
      parse(starts[i]);
      if (shared < missing) {
        System.arraycopy(bytes, restAt, to, shared, missing - shared);
        missing = shared;
      }
    }
    return length;
  }

  /**
   * Moves its upper half to an empty node. Puts the key that parts the two in {@code separator},
   * and returns the length of that.
   */
  int splitInto(KeyTreeNode upper, byte[] separator) {
    int middle = (startOf(1) + end) / 2;
    index = MIN_ENTRIES;
    while (index < count - MIN_ENTRIES && startOf(index) < middle) {
      index++;
    }
    int length = copyKey(separator, 0);
    int distinctLength = sharedAt(index) + 1;
    upper.append(separator, length, this);
    end = startOf(index);
    count = index;
    knownStarts = 0;
    return childBytes == 0 ? distinctLength : length;
  }

  /** Copies all the entries of the node that comes after it. */
  void absorb(KeyTreeNode upper, byte[] scratch) {
    upper.index = 0;
    append(scratch, upper.copyKey(scratch, 0), upper);
  }

  /** Appends another node's entries from its index on, the first of which has this key. */
  private void append(byte[] key, int length, KeyTreeNode other) {
    seek(key, length);
    assert index == count : "a node's keys overlap those of the next";
    insert(key, length, childBytes == 0 ? 0 : other.child());
    int from = other.startOf(other.index + 1);
    System.arraycopy(other.bytes, from, bytes, end, other.end - from);
    end += other.end - from;
    count += other.count - other.index - 1;
  }

  /** The entry after the last begins at the node's end. */
  private int startOf(int entry) {
    if (knownStarts == 0) {
      starts[knownStarts++] = HEADER_BYTES;
    }
    for (; knownStarts <= entry; knownStarts++) {
      parse(starts[knownStarts - 1]);
      starts[knownStarts] = (short) (restEnd + childBytes);
    }
    return starts[entry];
  }

  private void parse(int at) {
    shared = Byte.toUnsignedInt(bytes[at]);
    if (shared == LONG_LENGTHS) {
      shared = numbers.getShort(at + 1);
      restAt = at + 5;
      restEnd = restAt + numbers.getShort(at + 3);
    } else {
      restAt = at + 2;
      restEnd = restAt + Byte.toUnsignedInt(bytes[at + 1]);
    }
  }

  private ByteBuffer putLengths(int sharedBytes, int restBytes) {
    return sharedBytes < LONG_LENGTHS && restBytes < LONG_LENGTHS
        ? patch.put((byte) sharedBytes).put((byte) restBytes)
        : patch.put((byte) LONG_LENGTHS).putShort((short) sharedBytes).putShort((short) restBytes);
  }

  private void replaceWithPatch(int from, int to) {
    int length = patch.position();
    System.arraycopy(bytes, to, bytes, from + length, end - to);
    System.arraycopy(patch.array(), 0, bytes, from, length);
    end += length - (to - from);
    knownStarts = index + 1;
  }
}
