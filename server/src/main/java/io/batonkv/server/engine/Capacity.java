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
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The bytes that a node may hold, shared by all its workers. Thread-safe. */
public final class Capacity {
  /** Charged beside an entry's key and value, for its version, expiry, padding and hash slot. */
  public static final int ENTRY_OVERHEAD_BYTES = 64;

  private static final Logger LOG = LoggerFactory.getLogger(Store.class);

  /** A store at its limit fills and empties with every write, so warnings are this far apart. */
  private static final long QUIET_NS = SECONDS.toNanos(10);

  /** How long room is made for a write that has stopped asking. A backup's primaries hear late. */
  private static final long WANT_NS = SECONDS.toNanos(1);

  private final long maxBytes;
  private final @Nullable UsageSketch usage;
  private final AtomicLong usedBytes = new AtomicLong();
  private final List<OrderedIndex> indexes = new CopyOnWriteArrayList<>();
  private final List<OrderedIndex> unbuiltIndexes = new CopyOnWriteArrayList<>();
  private volatile ExpirySweeper[] sweepers = {};

  // The room that writes wait for. Workers race for these, and a write that loses asks again.
  private volatile long wantedBytes;
  private volatile long wantedUntilNs;

  // Why workers refuse writes, and what the node has logged of that. The lock guards them.
  private final Map<SpaceGate, Refusal> refusals = new LinkedHashMap<>();
  private long quietUntilNs = Long.MIN_VALUE;
  private boolean warned;

  /** For a node that refuses when it is full. */
  public Capacity(long maxBytes) {
    this(maxBytes, null);
  }

  /** With a sketch, the node evicts by that. */
  public Capacity(long maxBytes, @Nullable UsageSketch usage) {
    this.maxBytes = maxBytes;
    this.usage = usage;
  }

  public static long charge(Table table) {
    return table.bytes() + table.size() * ENTRY_OVERHEAD_BYTES;
  }

  static long charge(Table table, int shard) {
    return table.bytes(shard) + table.size(shard) * ENTRY_OVERHEAD_BYTES;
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

  /** All that is used but the indexes. */
  public long entryBytes() {
    return usedBytes.get() - indexBytes();
  }

  /** Whether the node was told to evict. It does so only if all of its cluster was. */
  public boolean mayEvict() {
    return usage != null;
  }

  /** What eviction brings the {@link #entryBytes} down to. */
  public long targetBytes(long nowNs) {
    long wanted = nowNs < wantedUntilNs ? wantedBytes : 0;
    return Math.max(0, maxBytes - headroomBytes() - indexBytes() - wanted);
  }

  /** The room that eviction keeps free, so that writes seldom wait for it. */
  long headroomBytes() {
    return maxBytes / 64;
  }

  /** Lowers the target until it has been met, or the room has been taken. */
  void want(long bytes, long nowNs) {
    wantedBytes = Math.max(bytes, nowNs < wantedUntilNs ? wantedBytes : 0);
    wantedUntilNs = nowNs + WANT_NS;
  }

  void onTargetMet() {
    if (wantedBytes != 0) {
      wantedBytes = 0;
    }
  }

  @Nullable UsageSketch usage() {
    return usage;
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

  void enrol(OrderedIndex unbuilt) {
    unbuiltIndexes.add(unbuilt);
  }

  /** The room that the node still needs before it can answer a range. */
  long unbuiltIndexBytes() {
    return unbuiltIndexes.stream().mapToLong(OrderedIndex::charge).sum();
  }

  /** Takes the room for one worker's index, but only if the others' would fit too. */
  synchronized boolean tryAdd(OrderedIndex index) {
    if (unbuiltIndexBytes() > maxBytes - usedBytes.get() || !tryAdd(index.charge())) {
      return false;
    }
    unbuiltIndexes.remove(index);
    indexes.add(index);
    return true;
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

  /** Ends every worker's sleep, so that it sees whether it is to evict. */
  void wakeWorkers() {
    for (ExpirySweeper sweeper : sweepers) {
      sweeper.wakeWorker();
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
    long wanted = wantedBytes;
    if (wanted != 0) {
      wantedBytes = Math.max(0, wanted - bytes);
    }
    return true;
  }

  /** Whatever the limit: for what the node already holds. */
  void add(long bytes) {
    if (bytes != 0) {
      usedBytes.addAndGet(bytes);
    }
  }
}
