package io.batonkv.server.engine;

import net.openhft.chronicle.hash.impl.CompactOffHeapLinearHashTable;
import org.agrona.UnsafeApi;

/**
 * Brings the memory that some lookups will need into the cache. A lookup misses twice, once after
 * the other, and then the next one does. Loads in a tight loop all miss at the same time.
 */
final class Prefetcher {
  /** Of an entry. The processor fetches ahead in a longer copy by itself. */
  private static final int ENTRY_BYTES = 128;

  private final CompactOffHeapLinearHashTable index;
  private final AnonymousChronicleMap map;
  private final Tier tier;
  private final long[] tiers = new long[Table.MAX_PREFETCH];
  private final long[] tags = new long[Table.MAX_PREFETCH];
  private final long[] entries = new long[Table.MAX_PREFETCH];

  /** Java has no prefetch, and drops a load whose result goes nowhere. */
  @SuppressWarnings("UnusedVariable")
  private long sink;

  Prefetcher(AnonymousChronicleMap map) {
    this.map = map;
    index = map.hashLookup;
    tier = new Tier(map);
  }

  /** Looks only in the first tier, which is nearly always the key's. */
  void prefetch(long[] hashes, int count) {
    for (int i = 0; i < count; i++) {
      tier.first(map.hashSplitting.segmentIndex(hashes[i]));
      tiers[i] = tier.bytes().addressOffset();
      tags[i] = map.tagOf(hashes[i]);
    }
    long sum = 0;
    for (int i = 0; i < count; i++) {
      sum += index.readEntry(tiers[i], index.hlPos(tags[i]));
    }
    int found = 0;
    for (int i = 0; i < count; i++) {
      long slot = slotOf(tiers[i], tags[i]);
      if (!index.empty(slot)) {
        // Even from the last chunks, every load stays inside the tier.
        int last = tier.bytes().capacity() - ENTRY_BYTES;
        entries[found++] = tiers[i] + Math.min(tier.chunkOffset((int) index.value(slot)), last);
      }
    }
    for (int i = 0; i < found; i++) {
      sum += UnsafeApi.getByte(entries[i]);
      sum += UnsafeApi.getByte(entries[i] + ENTRY_BYTES / 2);
      sum += UnsafeApi.getByte(entries[i] + ENTRY_BYTES - 1);
    }
    sink = sum;
  }

  /** The first with the tag, or else an empty one. */
  private long slotOf(long tierAddress, long tag) {
    for (long at = index.hlPos(tag); ; at = index.step(at)) {
      long slot = index.readEntry(tierAddress, at);
      if (index.empty(slot) || index.key(slot) == tag) {
        return slot;
      }
    }
  }
}
