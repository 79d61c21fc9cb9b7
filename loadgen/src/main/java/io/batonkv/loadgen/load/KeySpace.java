package io.batonkv.loadgen.load;

import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicLongArray;

/**
 * Numbers new keys, and knows how many keys surely exist. Inserts finish out of order, and a reader
 * may choose a key only once it and all before it are acknowledged. Thread-safe.
 */
final class KeySpace {
  static final int INSERT_WINDOW = 1 << 18;

  private final AtomicLong existing;
  private final AtomicLong claimed;

  /** Slot k modulo the length holds the highest such k that is acknowledged. */
  private final AtomicLongArray acknowledged;

  KeySpace(long loadedKeys, int insertWindow) {
    existing = new AtomicLong(loadedKeys);
    claimed = new AtomicLong(loadedKeys);
    acknowledged = new AtomicLongArray(insertWindow);
  }

  long existing() {
    return existing.get();
  }

  /** The next key to insert; or, when the window is full, the key that holds it up. */
  long claim() {
    while (true) {
      long oldest = existing.get();
      long key = claimed.get();
      if (key - oldest >= acknowledged.length()) {
        return oldest;
      }
      if (claimed.compareAndSet(key, key + 1)) {
        return key;
      }
    }
  }

  void acknowledge(long key) {
    acknowledged.accumulateAndGet(slot(key), key, Math::max);
    for (long next = existing.get(); acknowledged.get(slot(next)) == next; next = existing.get()) {
      existing.compareAndSet(next, next + 1);
    }
  }

  private int slot(long key) {
    return (int) (key % acknowledged.length());
  }
}
