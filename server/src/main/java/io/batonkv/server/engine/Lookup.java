package io.batonkv.server.engine;

import net.openhft.chronicle.hash.impl.CompactOffHeapLinearHashTable;
import org.agrona.concurrent.UnsafeBuffer;

/**
 * Finds a key through Chronicle's own index. Chronicle's {@code get} does the same inside a query
 * context and a segment lock, which cost several times the search and protect nothing here: one
 * thread uses the map.
 */
final class Lookup {
  private final AnonymousChronicleMap map;
  private final CompactOffHeapLinearHashTable index;
  private final Tier tier;
  private final UnsafeBuffer bytes;
  private final StoredEntry entry;

  Lookup(AnonymousChronicleMap map) {
    this.map = map;
    index = map.hashLookup;
    tier = new Tier(map);
    bytes = tier.bytes();
    entry = new StoredEntry(bytes);
  }

  /** Points {@code value} at the key's value, if it has one. */
  boolean find(long hash, UnsafeBuffer key, int keyLength, UnsafeBuffer value) {
    long tag = map.tagOf(hash);
    tier.first(map.hashSplitting.segmentIndex(hash));
    do {
      for (long at = index.hlPos(tag); ; at = index.step(at)) {
        long slot = index.readEntry(bytes.addressOffset(), at);
        if (index.empty(slot)) {
          break;
        }
        if (index.key(slot) == tag
            && entry.moveTo(tier.chunkOffset((int) index.value(slot))).hasKey(key, keyLength)) {
          value.wrap(entry.valueAddress(), entry.valueLength());
          return true;
        }
      }
    } while (tier.next());
    return false;
  }
}
