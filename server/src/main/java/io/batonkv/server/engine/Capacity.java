package io.batonkv.server.engine;

import java.util.Arrays;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicLong;

/** The bytes that a node may hold, shared by all its workers. Thread-safe. */
public final class Capacity {
  /** Charged beside an entry's key and value, for its version, expiry, padding and hash slot. */
  public static final int ENTRY_OVERHEAD_BYTES = 64;

  private final long maxBytes;
  private final AtomicLong usedBytes = new AtomicLong();
  private volatile ExpirySweeper[] sweepers = {};

  final Refusals refusals = new Refusals();

  public Capacity(long maxBytes) {
    this.maxBytes = maxBytes;
  }

  public static long charge(Table table) {
    return table.bytes() + table.size() * ENTRY_OVERHEAD_BYTES;
  }

  public long maxBytes() {
    return maxBytes;
  }

  public long usedBytes() {
    return usedBytes.get();
  }

  /** Why the node refuses writes, if it does. It is at most a tenth of a second out of date. */
  public Optional<Refusal> refusal() {
    return refusals.current();
  }

  synchronized void enrol(ExpirySweeper sweeper) {
    ExpirySweeper[] more = Arrays.copyOf(sweepers, sweepers.length + 1);
    more[sweepers.length] = sweeper;
    sweepers = more;
  }

  /** A time before which no entry of any worker expires. */
  long earliestExpiryMs() {
    long earliestMs = Long.MAX_VALUE;
    for (ExpirySweeper sweeper : sweepers) {
      earliestMs = Math.min(earliestMs, sweeper.earliestExpiryMs());
    }
    return earliestMs;
  }

  /** When a worker last swept, or zero. */
  long lastSweepMs() {
    long lastMs = 0;
    for (ExpirySweeper sweeper : sweepers) {
      lastMs = Math.max(lastMs, sweeper.lastSweepMs());
    }
    return lastMs;
  }

  /** Has every worker free what it can at once, because a write waits for room. */
  void hurryWorkers() {
    for (ExpirySweeper sweeper : sweepers) {
      sweeper.hurry();
    }
  }

  static long charge(int keyLength, int valueLength) {
    return (long) keyLength + valueLength + ENTRY_OVERHEAD_BYTES;
  }

  /** Takes all of {@code bytes}, or nothing when that would pass the limit. Less always fits. */
  boolean tryAdd(long bytes) {
    if (bytes <= 0) {
      add(bytes);
      return true;
    }
    long used;
    do {
      used = usedBytes.get();
      if (bytes > maxBytes - used) {
        return false;
      }
    } while (!usedBytes.compareAndSet(used, used + bytes));
    return true;
  }

  /** Whatever the limit: for what the node already holds. */
  void add(long bytes) {
    if (bytes != 0) {
      usedBytes.addAndGet(bytes);
    }
  }
}
