package io.batonkv.server.table;

import java.util.concurrent.atomic.AtomicLong;

/**
 * The bytes that a node may hold, shared by all its tables. Thread-safe.
 *
 * <p>An entry is charged its key, its value and {@link #ENTRY_OVERHEAD_BYTES}.
 */
public final class Capacity {
  /** Stands for an entry's version, expiry, lengths, padding and hash slot. */
  public static final int ENTRY_OVERHEAD_BYTES = 64;

  private final long maxBytes;
  private final AtomicLong usedBytes = new AtomicLong();

  public Capacity(long maxBytes) {
    if (maxBytes <= 0) {
      throw new IllegalArgumentException(
          "the data limit is " + maxBytes + " bytes; give a positive size");
    }
    this.maxBytes = maxBytes;
  }

  public long maxBytes() {
    return maxBytes;
  }

  public long usedBytes() {
    return usedBytes.get();
  }

  static long charge(int keyLength, int valueLength) {
    return (long) keyLength + valueLength + ENTRY_OVERHEAD_BYTES;
  }

  /** Takes all of {@code bytes}, or nothing when that would pass the limit. */
  boolean tryReserve(long bytes) {
    long used;
    do {
      used = usedBytes.get();
      if (bytes > maxBytes - used) {
        return false;
      }
    } while (!usedBytes.compareAndSet(used, used + bytes));
    return true;
  }

  void release(long bytes) {
    usedBytes.addAndGet(-bytes);
  }
}
