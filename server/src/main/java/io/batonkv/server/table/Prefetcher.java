package io.batonkv.server.table;

import net.openhft.chronicle.hash.impl.CompactOffHeapLinearHashTable;
import org.agrona.UnsafeApi;

/**
 * Brings the memory that some lookups will need into the cache. A lookup misses twice, once after
 * the other, and then the next one does. Loads in a tight loop all miss at the same time.
 */
final class Prefetcher {
  private static final int CACHE_LINE_BYTES = 64;

  private final CompactOffHeapLinearHashTable index;
  private final AnonymousChronicleMap map;
  private final Tier tier;
  private final long[] tiers = new long[Table.MAX_PREFETCH];
  private final long[] tags = new long[Table.MAX_PREFETCH];
  private final long[] addresses = new long[Table.MAX_PREFETCH];

  /** Java has no prefetch, and drops a load whose result goes nowhere. */
  @SuppressWarnings("UnusedVariable")
  private long sink;

  Prefetcher(AnonymousChronicleMap map) {
    this.map = map;
    index = map.hashLookup;
    tier = new Tier(map);
  }

  /** Follows only the first slot of the first tier, which is nearly always the key's. */
  void prefetch(long[] hashes, int count) {
    for (int i = 0; i < count; i++) {
      tier.first(map.hashSplitting.segmentIndex(hashes[i]));
      tiers[i] = tier.bytes().addressOffset();
      tags[i] = map.tagOf(hashes[i]);
      addresses[i] = tiers[i] + index.hlPos(tags[i]);
    }
    touch(count, 0);
    int found = 0;
    for (int i = 0; i < count; i++) {
      long slot = index.readEntry(addresses[i], 0);
      if (!index.empty(slot) && index.key(slot) == tags[i]) {
        int chunk = (int) index.value(slot);
        // The second line of an entry in the last chunks would lie outside the tier.
        int offset =
            Math.min(tier.chunkOffset(chunk), tier.bytes().capacity() - 2 * CACHE_LINE_BYTES);
        addresses[found++] = tiers[i] + offset;
      }
    }
    touch(found, CACHE_LINE_BYTES);
  }

  private void touch(int count, int alsoAt) {
    long sum = 0;
    for (int i = 0; i < count; i++) {
      sum += UnsafeApi.getByte(addresses[i]) + UnsafeApi.getByte(addresses[i] + alsoAt);
    }
    sink = sum;
  }
}
