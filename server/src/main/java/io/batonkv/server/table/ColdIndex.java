package io.batonkv.server.table;

import java.util.Arrays;
import org.agrona.UnsafeApi;

/**
 * A sorted map from the ids of one shard's cold entries to the numbers of the maps that hold them.
 * It is a B+ tree of two levels: a root on the heap, and leaves off it.
 *
 * <pre>
 *  leaf:  | count (8) | id (8) | map (4) | id (8) | map (4) | ...
 * </pre>
 *
 * <p>A position is a leaf's place in the root and a slot in that leaf, in one long. It is good
 * until the next change. A shard's ids all have the same top bit, so signed order is also unsigned
 * order.
 */
final class ColdIndex implements AutoCloseable {
  static final long END = -1;

  private static final int SLOTS = 256;
  private static final int SLOT_BYTES = Long.BYTES + Integer.BYTES;

  /** Less than a full leaf, so that two halves do not merge again at the first removal. */
  private static final int MERGE_SLOTS = SLOTS * 7 / 8;

  /** The lowest id that belongs in each leaf. */
  private long[] floors;

  private long[] leaves = {newLeaf()};
  private int leafCount = 1;
  private final long lastId;

  ColdIndex(long firstId, long lastId) {
    this.floors = new long[] {firstId};
    this.lastId = lastId;
  }

  /** The position of the lowest id that is at least {@code id}, or {@link #END}. */
  long ceiling(long id) {
    int place = leafFor(id);
    return position(place, slotFor(place, id));
  }

  long next(long position) {
    return position((int) (position / SLOTS), (int) (position % SLOTS) + 1);
  }

  long idAt(long position) {
    return UnsafeApi.getLong(address(position));
  }

  int mapAt(long position) {
    return UnsafeApi.getInt(address(position) + Long.BYTES);
  }

  /** Changes the map of an id that is here. */
  void update(long id, int map) {
    long position = ceiling(id);
    assert position != END && idAt(position) == id;
    UnsafeApi.putInt(address(position) + Long.BYTES, map);
  }

  /** Adds an id that is not here. If there is no memory for it, nothing changes. */
  void insert(long id, int map) {
    int place = leafFor(id);
    if (count(leaves[place]) == SLOTS) {
      split(place);
      place = leafFor(id);
    }
    long leaf = leaves[place];
    int slot = slotFor(place, id);
    moveTail(leaf, slot, leaf, slot + 1);
    UnsafeApi.putLong(address(leaf, slot), id);
    UnsafeApi.putInt(address(leaf, slot) + Long.BYTES, map);
  }

  /** Removes an id that is here. */
  void remove(long id) {
    int place = leafFor(id);
    long leaf = leaves[place];
    int slot = slotFor(place, id);
    assert slot < count(leaf) && UnsafeApi.getLong(address(leaf, slot)) == id;
    moveTail(leaf, slot + 1, leaf, slot);
    mergeIfSparse(place + 1);
    mergeIfSparse(place);
  }

  @Override
  public void close() {
    while (leafCount > 0) {
      UnsafeApi.freeMemory(leaves[--leafCount]);
    }
  }

  private void split(int place) {
    if (leafCount == leaves.length) {
      floors = Arrays.copyOf(floors, 2 * leafCount);
      leaves = Arrays.copyOf(leaves, 2 * leafCount);
    }
    long left = leaves[place];
    long right = newLeaf();
    moveTail(left, SLOTS / 2, right, 0);
    UnsafeApi.putLong(left, SLOTS / 2);
    shiftRoot(place + 1, place + 2);
    floors[place + 1] = UnsafeApi.getLong(address(right, 0));
    leaves[place + 1] = right;
  }

  /** Merges a leaf into the one before it, if there are two such leaves and they hold little. */
  private void mergeIfSparse(int place) {
    if (place == 0 || place >= leafCount) {
      return;
    }
    long left = leaves[place - 1];
    long right = leaves[place];
    if (count(left) + count(right) <= MERGE_SLOTS) {
      moveTail(right, 0, left, count(left));
      UnsafeApi.freeMemory(right);
      shiftRoot(place + 1, place);
    }
  }

  private void shiftRoot(int from, int to) {
    System.arraycopy(floors, from, floors, to, leafCount - from);
    System.arraycopy(leaves, from, leaves, to, leafCount - from);
    leafCount += to - from;
  }

  private int leafFor(long id) {
    assert floors[0] <= id && id <= lastId;
    int found = Arrays.binarySearch(floors, 0, leafCount, id);
    return found >= 0 ? found : -found - 2;
  }

  /** The position of a slot, or of the next id if the slot is past its leaf's end. */
  private long position(int place, int slot) {
    for (; place < leafCount; place++, slot = 0) {
      if (slot < count(leaves[place])) {
        return (long) place * SLOTS + slot;
      }
    }
    return END;
  }

  private long address(long position) {
    return address(leaves[(int) (position / SLOTS)], (int) (position % SLOTS));
  }

  private static long address(long leaf, int slot) {
    return leaf + Long.BYTES + (long) slot * SLOT_BYTES;
  }

  /**
   * The number of ids in a leaf that are lower than {@code id}. Hashes are spread evenly, so a
   * guess from the leaf's bounds is a few slots out, and misses the cache less than a binary
   * search.
   */
  private int slotFor(int place, long id) {
    long leaf = leaves[place];
    int count = count(leaf);
    long floor = floors[place];
    long top = place + 1 < leafCount ? floors[place + 1] : lastId;
    int slot = (int) ((double) (id - floor) / (double) (top - floor) * count);
    while (slot > 0 && UnsafeApi.getLong(address(leaf, slot - 1)) >= id) {
      slot--;
    }
    while (slot < count && UnsafeApi.getLong(address(leaf, slot)) < id) {
      slot++;
    }
    return slot;
  }

  /** Copies the slots from {@code fromSlot} on, and makes the target leaf end with them. */
  private static void moveTail(long from, int fromSlot, long to, int toSlot) {
    int slots = count(from) - fromSlot;
    assert slots >= 0 && toSlot + slots <= SLOTS;
    UnsafeApi.copyMemory(address(from, fromSlot), address(to, toSlot), (long) slots * SLOT_BYTES);
    UnsafeApi.putLong(to, (long) toSlot + slots);
  }

  private static int count(long leaf) {
    return (int) UnsafeApi.getLong(leaf);
  }

  private static long newLeaf() {
    long leaf = UnsafeApi.allocateMemory(Long.BYTES + SLOTS * SLOT_BYTES);
    UnsafeApi.putLong(leaf, 0);
    return leaf;
  }
}
