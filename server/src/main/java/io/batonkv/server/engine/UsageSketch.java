package io.batonkv.server.engine;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.batonkv.protocol.wire.Hash;
import java.nio.ByteBuffer;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/**
 * About how often each key has lately been used: a count-min sketch that forgets, as in TinyLFU. It
 * also remembers keys that have been evicted, so one that keeps coming back gets to stay.
 *
 * <p>A key has four counters, two in each of two words of one cache line, and its count is the
 * least of them. All counts halve with each <i>period</i>. Nothing sweeps for that: a word has the
 * period in which it was written, and is aged when it is read.
 *
 * <pre>
 *  word:  | period (8 bits) | counter (4 bits), 14 times |
 * </pre>
 *
 * <p>A node's workers share it with no ordering. A race loses a use, and popular keys, whose
 * counters are full, cause no stores.
 */
public final class UsageSketch {
  static final int MAX_COUNT = 15;

  /** A period lasts for so many uses of each entry of a full store, on average. */
  private static final int USES_PER_PERIOD = 32;

  /** Clients are asked to report no more keys than this to a worker, which is 1% of its time. */
  private static final int SAMPLES_PER_MS = 250;

  private static final long RETUNE_NS = MILLISECONDS.toNanos(100);
  private static final int LINE_BYTES = 64;
  private static final int COUNTERS = 14;
  private static final int PERIOD_SHIFT = 56;
  private static final long LOW_THREE_BITS = 0x77_7777_7777_7777L;

  private final ByteBuffer words;
  private final int lines;
  private final AtomicLong uses = new AtomicLong();
  private final AtomicLong oneSidedHits = new AtomicLong();
  private final AtomicLong tunedAtNs = new AtomicLong();
  private final AtomicInteger period = new AtomicInteger();
  private volatile int stride = 1;

  /** The buffer holds zeros, and is of {@link #bytesFor} the store. */
  public UsageSketch(ByteBuffer words) {
    this.words = words;
    lines = words.capacity() / LINE_BYTES;
  }

  /** In whole pages. It gives each entry of 180 bytes ten counters. */
  public static int bytesFor(long maxData) {
    return (int) Math.min(maxData / 32, 1 << 30) & -4096;
  }

  /** Clients report the key of one hit in so many. */
  int stride() {
    return stride;
  }

  int count(long keyHash) {
    long bits = Hash.mix(keyHash);
    return least(load(place(bits, 0)), load(place(bits, 1)), bits);
  }

  /** Raises only the counters that are below the new count, which keeps collisions small. */
  void add(long keyHash, int weight) {
    long bits = Hash.mix(keyHash);
    long first = load(place(bits, 0));
    long second = load(place(bits, 1));
    int count = least(first, second, bits);
    if (count < MAX_COUNT) {
      int raised = Math.min(MAX_COUNT, count + weight);
      long stamp = (long) period.get() << PERIOD_SHIFT;
      words.putLong(place(bits, 0), stamp | raise(raise(first, bits, 0, raised), bits, 1, raised));
      words.putLong(place(bits, 1), stamp | raise(raise(second, bits, 2, raised), bits, 3, raised));
    }
  }

  /** Says that so much has been added, in a store that would be full with so many entries. */
  void age(int weight, long entries) {
    long sum = uses.addAndGet(weight);
    if (sum >= USES_PER_PERIOD * entries && uses.compareAndSet(sum, 0)) {
      period.incrementAndGet();
    }
  }

  void onOneSidedHits(long hits) {
    oneSidedHits.addAndGet(hits);
  }

  /** Fits the stride to the rate of one-sided hits, if that has not been done lately. */
  void retune(long nowNs, int workers) {
    long sinceNs = tunedAtNs.get();
    if (nowNs - sinceNs >= RETUNE_NS && tunedAtNs.compareAndSet(sinceNs, nowNs)) {
      long hitsPerMs = oneSidedHits.getAndSet(0) / ((nowNs - sinceNs) / 1_000_000);
      stride = (int) Math.min(1 << 20, 1 + hitsPerMs / ((long) SAMPLES_PER_MS * workers));
    }
  }

  /** The two words are in different halves of the line. */
  private int place(long bits, int word) {
    int line = (int) (((bits >>> 36) * lines) >>> 28);
    return line * LINE_BYTES + (4 * word + (int) (bits >>> (32 + 2 * word) & 3)) * Long.BYTES;
  }

  /** The counters of a word, as they are by now. */
  private long load(int place) {
    long word = words.getLong(place);
    int periods = (period.get() - (int) (word >>> PERIOD_SHIFT)) & 0xFF;
    long counters = word & ((1L << PERIOD_SHIFT) - 1);
    for (int i = 0; i < periods && counters != 0; i++) {
      counters = counters >>> 1 & LOW_THREE_BITS;
    }
    return counters;
  }

  private static int least(long first, long second, long bits) {
    return Math.min(
        Math.min(counter(first, bits, 0), counter(first, bits, 1)),
        Math.min(counter(second, bits, 2), counter(second, bits, 3)));
  }

  private static int counter(long word, long bits, int which) {
    return (int) (word >>> shift(bits, which)) & MAX_COUNT;
  }

  private static long raise(long word, long bits, int which, int count) {
    return word + ((long) Math.max(0, count - counter(word, bits, which)) << shift(bits, which));
  }

  private static int shift(long bits, int which) {
    return 4 * (((int) (bits >>> (8 * which)) & 0xFF) * COUNTERS / 256);
  }
}
