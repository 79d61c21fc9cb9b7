package io.batonkv.loadgen.model;

import java.util.Arrays;

/**
 * Which queue pairs a NIC has the state of, with the least recently used evicted first. They are
 * numbered from 0, and the number is their place in the list.
 */
public final class QpCache {
  /** The list is a ring through this slot, so that no link is ever missing. */
  private static final int HEAD = 0;

  private static final int ABSENT = -1;

  // By slot, which is the queue pair's number plus one.
  private int[] older = {HEAD};
  private int[] newer = {HEAD};

  private int capacity;
  private int size;
  private long hits;
  private long misses;

  public QpCache(int capacity) {
    resize(capacity);
  }

  /** Uses a queue pair, and returns whether it was cached. */
  public boolean touch(int queuePair) {
    int slot = queuePair + 1;
    if (slot >= older.length) {
      grow(2 * slot);
    }
    boolean hit = older[slot] != ABSENT;
    if (hit) {
      hits++;
      unlink(slot);
    } else {
      misses++;
    }
    int newest = older[HEAD];
    older[slot] = newest;
    newer[slot] = HEAD;
    newer[newest] = slot;
    older[HEAD] = slot;
    size++;
    evict();
    return hit;
  }

  /** Evicts at once what no longer fits. */
  public void resize(int capacity) {
    if (capacity < 1) {
      throw new IllegalArgumentException("a cache of " + capacity + " entries; give it 1 or more");
    }
    this.capacity = capacity;
    evict();
  }

  public long hits() {
    return hits;
  }

  public long misses() {
    return misses;
  }

  private void evict() {
    while (size > capacity) {
      unlink(newer[HEAD]);
    }
  }

  private void unlink(int slot) {
    newer[older[slot]] = newer[slot];
    older[newer[slot]] = older[slot];
    older[slot] = ABSENT;
    size--;
  }

  private void grow(int slots) {
    int before = older.length;
    older = Arrays.copyOf(older, slots);
    newer = Arrays.copyOf(newer, slots);
    Arrays.fill(older, before, slots, ABSENT);
  }
}
