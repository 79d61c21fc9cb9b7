package io.batonkv.server.engine;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.server.table.Table;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicLong;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The bytes that a node may hold, shared by all its workers. Thread-safe. */
public final class Capacity {
  /** Charged beside an entry's key and value, for its version, expiry, padding and hash slot. */
  public static final int ENTRY_OVERHEAD_BYTES = 64;

  private static final Logger LOG = LoggerFactory.getLogger(Store.class);

  /** A store at its limit fills and empties with every write, so warnings are this far apart. */
  private static final long QUIET_NS = SECONDS.toNanos(10);

  private final long maxBytes;
  private final AtomicLong usedBytes = new AtomicLong();
  private final List<OrderedIndex> indexes = new CopyOnWriteArrayList<>();
  private volatile ExpirySweeper[] sweepers = {};

  // Why workers refuse writes, and what the node has logged of that. The lock guards them.
  private final Map<SpaceGate, Refusal> refusals = new LinkedHashMap<>();
  private long quietUntilNs = Long.MIN_VALUE;
  private boolean warned;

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

  /** The part of {@link #usedBytes} that is for ordered indexes, and so takes nothing on disk. */
  public long indexBytes() {
    long bytes = 0;
    for (int i = 0; i < indexes.size(); i++) {
      bytes += indexes.get(i).charge();
    }
    return bytes;
  }

  /** Why the node refuses writes, if it does. It is at most a tenth of a second out of date. */
  public synchronized Optional<Refusal> refusal() {
    return refusals.values().stream().findFirst();
  }

  /** A worker repeats this for as long as it refuses. */
  synchronized void reportRefusal(SpaceGate worker, Refusal refusal, long nowNs) {
    refusals.put(worker, refusal);
    if (!warned && nowNs >= quietUntilNs) {
      warned = true;
      quietUntilNs = nowNs + QUIET_NS;
      LOG.warn("refusing writes: {}", refusal.reason());
    }
  }

  synchronized void withdrawRefusal(SpaceGate worker) {
    refusals.remove(worker);
    if (warned && refusals.isEmpty()) {
      warned = false;
      LOG.info("there is room again, and writes are taken");
    }
  }

  void enrol(OrderedIndex index) {
    indexes.add(index);
  }

  synchronized void enrol(ExpirySweeper sweeper) {
    ExpirySweeper[] more = Arrays.copyOf(sweepers, sweepers.length + 1);
    more[sweepers.length] = sweeper;
    sweepers = more;
  }

  /** A time before which no entry of any worker expires. */
  public long earliestExpiryMs() {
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
