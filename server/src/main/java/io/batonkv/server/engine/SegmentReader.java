package io.batonkv.server.engine;

import org.jspecify.annotations.Nullable;

/**
 * Goes through one segment's entries in the order of their addresses, which the processor can
 * prefetch, and touches no index. The map must not change meanwhile.
 */
final class SegmentReader {
  private final Tier tier;
  private final StoredEntry entry;
  private int entriesLeftInTier;
  private int chunk;

  SegmentReader(Tier tier) {
    this.tier = tier;
    entry = new StoredEntry(tier.bytes());
  }

  /** Moves to before the segment's first entry. */
  void open(int segment) {
    tier.first(segment);
    enterTier();
  }

  /** A view that the next call moves on, or null at the end. */
  @Nullable StoredEntry next() {
    while (entriesLeftInTier == 0) {
      if (!tier.next()) {
        return null;
      }
      enterTier();
    }
    entriesLeftInTier--;
    chunk = tier.nextUsedChunk(chunk);
    chunk += tier.chunksFor(entry.moveTo(tier.chunkOffset(chunk)).bytes());
    return entry;
  }

  private void enterTier() {
    entriesLeftInTier = tier.entries();
    chunk = 0;
  }
}
