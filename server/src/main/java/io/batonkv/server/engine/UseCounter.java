package io.batonkv.server.engine;

import io.batonkv.protocol.wire.ReadReport;
import io.batonkv.protocol.wire.Request;
import io.batonkv.server.table.Table;
import io.batonkv.transport.link.Loop;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;

/**
 * One worker's way to the {@link UsageSketch}. It does nothing on a node that refuses when full.
 *
 * <p>A use is a write, or a read that finds its key. So a miss and the write that fills it count
 * once, as a hit does.
 */
final class UseCounter {
  /**
   * The most that one sample counts for, or a key that was sampled by luck would seem popular. When
   * samples are rarer than that, the uses that the node sees are thinned out to match.
   */
  private static final int MAX_WEIGHT = 4;

  /** So much is added between two looks at the counts that the workers share. */
  private static final int BATCH = 64;

  private final Loop loop;
  private final Table table;
  private final Capacity capacity;
  private final int workers;
  private final @Nullable UsageSketch sketch;
  private final SplittableRandom random = new SplittableRandom(0);
  private int added;

  UseCounter(Loop loop, Table table, StoreSettings settings) {
    this.loop = loop;
    this.table = table;
    capacity = settings.capacity();
    workers = settings.workers();
    sketch = capacity.usage();
  }

  void onUse(long keyHash) {
    if (sketch != null
        && (sketch.stride() <= MAX_WEIGHT || random.nextInt(sketch.stride()) < MAX_WEIGHT)) {
      add(sketch, keyHash, 1);
    }
  }

  /** Takes a request for a lease. Returns the stride for its client's next samples, or zero. */
  int onLease(Request request) {
    if (sketch == null) {
      return 0;
    }
    if (ReadReport.isIn(request)) {
      int weight = Math.min(sketch.stride(), MAX_WEIGHT);
      for (int i = 0; i < ReadReport.samples(request); i++) {
        add(sketch, ReadReport.keyHash(request, i), weight);
      }
      sketch.onOneSidedHits(ReadReport.hits(request));
    }
    sketch.retune(loop.recentNs(), workers);
    return sketch.stride();
  }

  private void add(UsageSketch sketch, long keyHash, int weight) {
    sketch.add(keyHash, weight);
    added += weight;
    if (added >= BATCH) {
      long entryBytes = table.size() == 0 ? 1 : Capacity.charge(table) / table.size();
      sketch.age(added, capacity.maxBytes() / entryBytes);
      sketch.retune(loop.recentNs(), workers);
      added = 0;
    }
  }
}
