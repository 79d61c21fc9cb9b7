package io.batonkv.server.engine;

/**
 * The physical shape of one map. A key hashes to a segment, which is a chain of tiers; each tier
 * has a hash index and chunks, and an entry takes adjacent chunks of one tier.
 *
 * <p>The first tiers are sized for a table's even share of the node's capacity, so that a lookup
 * rarely follows a chain. Extra tiers are added on demand, without limit. None of this takes memory
 * until it is written.
 *
 * @param segments a power of two, so that Chronicle picks one with a mask
 */
record Geometry(int segments, int chunkBytes, int chunksPerTier) {
  /** Just under two thirds of 4,096: the most for which Chronicle makes an index of 16 KiB. */
  static final int ENTRIES_PER_TIER = 2_700;

  /** Keeps a segment under 8,100 entries at its share, which bounds one step of a scan or walk. */
  private static final int HEAD_SEGMENT_BYTES = 512 << 10;

  private static final int HEAD_CHUNK_BYTES = 32;

  /** Chronicle stores a one-byte key length and a two-byte value length with each block. */
  private static final int BLOCK_CHUNK_BYTES = 1 + Long.BYTES + 2 + Blocks.BLOCK_BYTES;

  private static final int MAX_SEGMENTS = 1 << 24;

  static Geometry forHeads(long shareBytes) {
    // An eighth more than the segment's share, since hashing fills segments unevenly.
    int chunks = (HEAD_SEGMENT_BYTES + HEAD_SEGMENT_BYTES / 8) / HEAD_CHUNK_BYTES;
    return new Geometry(segmentsFor(shareBytes, HEAD_SEGMENT_BYTES), HEAD_CHUNK_BYTES, chunks);
  }

  static Geometry forBlocks(long shareBytes) {
    long tierBytes = (long) ENTRIES_PER_TIER * Blocks.BLOCK_BYTES;
    return new Geometry(segmentsFor(shareBytes, tierBytes), BLOCK_CHUNK_BYTES, ENTRIES_PER_TIER);
  }

  private static int segmentsFor(long bytes, long segmentBytes) {
    int segments = 1;
    while (segments < MAX_SEGMENTS && segments * segmentBytes < bytes) {
      segments *= 2;
    }
    return segments;
  }
}
