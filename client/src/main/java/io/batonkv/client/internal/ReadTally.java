package io.batonkv.client.internal;

import io.batonkv.protocol.wire.ReadReport;
import java.nio.ByteBuffer;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLongArray;
import org.jspecify.annotations.Nullable;

/**
 * The one-sided GETs on a link that its node has yet to hear of, in a {@link ReadReport}. Any
 * thread may add to it, and the loop reports. A sample that races with a report may be lost or come
 * twice, which does a sample no harm.
 */
final class ReadTally {
  private final AtomicInteger hits = new AtomicInteger();
  private final AtomicInteger misses = new AtomicInteger();
  private final AtomicInteger sampled = new AtomicInteger();

  /** Null unless the node has asked for samples. */
  private volatile @Nullable AtomicLongArray samples;

  private volatile int stride;

  /** The node wants the key of one hit in so many, or with zero, of none. */
  void sampleOneIn(int stride) {
    if (stride > 0 && samples == null) {
      samples = new AtomicLongArray(ReadReport.MAX_SAMPLES);
    }
    this.stride = stride;
  }

  void count(int moreHits, int moreMisses) {
    if (moreHits > 0) {
      hits.getAndAdd(moreHits);
    }
    if (moreMisses > 0) {
      misses.getAndAdd(moreMisses);
    }
  }

  /** Takes the key of every hit. Returns whether there are enough samples for an early report. */
  boolean offer(long keyHash) {
    int oneIn = stride;
    if (oneIn == 0 || ThreadLocalRandom.current().nextInt(oneIn) != 0) {
      return false;
    }
    AtomicLongArray hashes = samples;
    if (hashes == null || sampled.get() >= hashes.length()) {
      return true;
    }
    int slot = sampled.getAndIncrement();
    if (slot < hashes.length()) {
      hashes.setOpaque(slot, keyHash);
    }
    return slot >= hashes.length() / 2;
  }

  boolean isEmpty() {
    return hits.get() == 0 && misses.get() == 0;
  }

  /** How many samples the next report is to have. */
  int samples() {
    return Math.min(sampled.get(), ReadReport.MAX_SAMPLES);
  }

  /** Writes a report with so many samples, and begins the next. */
  void report(ByteBuffer to, int offset, int count) {
    int at = ReadReport.putHeader(to, offset, hits.getAndSet(0), misses.getAndSet(0));
    AtomicLongArray hashes = samples;
    for (int i = 0; hashes != null && i < count; i++) {
      to.putLong(at + i * Long.BYTES, hashes.getOpaque(i));
    }
    sampled.set(0);
  }

  /**
   * The counts of one thread at a time, which it adds to a tally in batches. An atomic addition for
   * each GET would take as long as a tenth of one on shm, and far longer among many threads.
   */
  static final class Batch {
    private static final int MAX_GETS = 256;
    private static final long MAX_AGE_NS = 50_000;

    private int hits;
    private int misses;
    private long dueNs;

    /** The whole batch goes to the tally of its last GET, which is fair to each node on average. */
    void count(boolean hit, ReadTally tally, long nowNs) {
      hits += hit ? 1 : 0;
      misses += hit ? 0 : 1;
      if (nowNs >= dueNs || hits + misses == MAX_GETS) {
        tally.count(hits, misses);
        hits = 0;
        misses = 0;
        dueNs = nowNs + MAX_AGE_NS;
      }
    }
  }
}
