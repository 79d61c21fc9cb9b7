package io.batonkv.server.engine;

import net.openhft.chronicle.hash.impl.BigSegmentHeader;
import net.openhft.chronicle.hash.impl.SegmentHeader;
import net.openhft.chronicle.hash.impl.TierCountersArea;
import net.openhft.chronicle.hash.impl.VanillaChronicleHash;
import org.agrona.concurrent.UnsafeBuffer;

/**
 * A flyweight over one tier of a segment, as Chronicle lays it out. A segment's first tier has its
 * counters in the segment's header instead, so an empty segment is told without touching its pages.
 *
 * <pre>
 *  +------------+----------+----------------------------+--------+
 *  | hash index | counters | a bit for each used chunk  | chunks |
 *  +------------+----------+----------------------------+--------+
 * </pre>
 */
final class Tier {
  private static final SegmentHeader HEADER = BigSegmentHeader.INSTANCE;

  private final AnonymousChronicleMap map;
  private final UnsafeBuffer bytes = new UnsafeBuffer(0, 0);
  private final int bitsOffset;
  private final int chunksOffset;
  private int segment;
  private int depth;
  private long tierIndex;
  private long counters;

  Tier(AnonymousChronicleMap map) {
    this.map = map;
    bitsOffset = (int) (map.tierHashLookupOuterSize + VanillaChronicleHash.TIER_COUNTERS_AREA_SIZE);
    chunksOffset = (int) (bitsOffset + map.tierFreeListOuterSize + map.tierEntrySpaceInnerOffset);
  }

  /** Moves to the segment's first tier. Throws if the map is closed. */
  void first(int segment) {
    this.segment = segment;
    moveTo(segment + 1L, 0);
  }

  /** Moves along the chain, or stays and returns false at its end. */
  boolean next() {
    long next =
        depth == 0 ? HEADER.nextTierIndex(counters) : TierCountersArea.nextTierIndex(counters);
    if (next == 0) {
      return false;
    }
    moveTo(next, depth + 1);
    return true;
  }

  /** Adds an empty tier after this one, which must be the last, and moves to it. */
  void extend() {
    long previous = tierIndex;
    long next = map.allocateTier();
    if (depth == 0) {
      HEADER.nextTierIndex(counters, next);
    } else {
      TierCountersArea.nextTierIndex(counters, next);
    }
    moveTo(next, depth + 1);
    TierCountersArea.segmentIndex(counters, segment);
    TierCountersArea.tier(counters, depth);
    TierCountersArea.prevTierIndex(counters, previous);
  }

  int entries() {
    return (int) (depth == 0 ? HEADER.entries(counters) : TierCountersArea.entries(counters));
  }

  /** Where Chronicle starts to look for room. */
  int searchStartChunk() {
    return (int)
        (depth == 0
            ? HEADER.lowestPossiblyFreeChunk(counters)
            : TierCountersArea.lowestPossiblyFreeChunkTiered(counters));
  }

  void setCounters(int entries, int searchStartChunk) {
    if (depth == 0) {
      HEADER.entries(counters, entries);
      HEADER.lowestPossiblyFreeChunk(counters, searchStartChunk);
    } else {
      TierCountersArea.entries(counters, entries);
      TierCountersArea.lowestPossiblyFreeChunkTiered(counters, searchStartChunk);
    }
  }

  /** The whole tier. The index is at its start, in slots of four bytes that are zero when free. */
  UnsafeBuffer bytes() {
    return bytes;
  }

  /** Makes the index and the first {@code chunks} resident, ahead of writing them. */
  void populate(int chunks) {
    map.populate(bytes.addressOffset(), chunkOffset(chunks));
  }

  int slots() {
    return (int) map.tierHashLookupCapacity;
  }

  int chunks() {
    return (int) map.actualChunksPerSegmentTier;
  }

  int bitsOffset() {
    return bitsOffset;
  }

  int chunkOffset(int chunk) {
    return chunksOffset + chunk * (int) map.chunkSize;
  }

  int chunksFor(int entryBytes) {
    return map.inChunks(entryBytes);
  }

  /** The first used chunk at or after {@code chunk}. There must be one. */
  int nextUsedChunk(int chunk) {
    int word = chunk / Long.SIZE;
    long bits = bits(word) & (-1L << (chunk % Long.SIZE));
    while (bits == 0) {
      bits = bits(++word);
    }
    return word * Long.SIZE + Long.numberOfTrailingZeros(bits);
  }

  /** One more than the highest used chunk. */
  int usedChunksEnd() {
    for (int word = (chunks() - 1) / Long.SIZE; word >= 0; word--) {
      if (bits(word) != 0) {
        return (word + 1) * Long.SIZE - Long.numberOfLeadingZeros(bits(word));
      }
    }
    return 0;
  }

  private long bits(int word) {
    return bytes.getLong(bitsOffset + word * Long.BYTES);
  }

  private void moveTo(long tierIndex, int depth) {
    long address = map.tierIndexToBaseAddr(tierIndex);
    this.tierIndex = tierIndex;
    this.depth = depth;
    bytes.wrap(address, (int) map.tierSize);
    counters =
        depth == 0 ? map.segmentHeaderAddress(segment) : address + map.tierHashLookupOuterSize;
  }
}
