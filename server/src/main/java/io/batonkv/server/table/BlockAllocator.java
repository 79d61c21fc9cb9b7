package io.batonkv.server.table;

import static java.util.Objects.requireNonNull;

import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.TreeMap;
import java.util.TreeSet;

/**
 * Cuts the region's chunks into blocks whose sizes are powers of two: a buddy allocator. It prefers
 * low places, so that free blocks tend to merge, and gives a chunk back once all of it is free.
 */
final class BlockAllocator {
  private final Region region;

  /** The places of the free blocks, by their size. No two of them are buddies. */
  private final NavigableMap<Integer, NavigableSet<Long>> free = new TreeMap<>();

  private final NavigableSet<Long> chunks = new TreeSet<>();
  private int largestFree;
  private long usedBytes;

  BlockAllocator(Region region) {
    this.region = region;
  }

  long usedBytes() {
    return usedBytes;
  }

  /** The bytes in the free blocks of just this size. */
  long freeBytesIn(int blockBytes) {
    NavigableSet<Long> places = free.get(blockBytes);
    return places == null ? 0 : (long) places.size() * blockBytes;
  }

  /** Returns the place of a block, which is a multiple of its size, or {@link Region#NO_PLACE}. */
  long allocate(int bytes) {
    if (bytes > largestFree) {
      long chunk = region.isFull() ? Region.NO_PLACE : region.takeChunk();
      if (chunk == Region.NO_PLACE) {
        return chunk;
      }
      chunks.add(chunk);
      list(chunk, region.chunkBytes);
    }
    int size = requireNonNull(free.ceilingKey(bytes));
    long place = requireNonNull(free.get(size)).first();
    unlist(place, size);
    for (; size > bytes; size /= 2) {
      list(place + size / 2, size / 2);
    }
    usedBytes += bytes;
    return place;
  }

  void free(long place, int bytes) {
    usedBytes -= bytes;
    int size = bytes;
    while (size < region.chunkBytes && unlist((place & -size) ^ size, size)) {
      size *= 2;
    }
    if (size < region.chunkBytes) {
      list(place & -size, size);
    } else {
      chunks.remove(place & -size);
      region.returnChunk(place & -size);
    }
  }

  /**
   * The first place from this one on that is in one of its chunks, going round from the last chunk
   * to the first. {@link Region#NO_PLACE} if it has none.
   */
  long ownPlaceFrom(long place) {
    Long chunk = chunks.ceiling(place & -region.chunkBytes);
    if (chunk != null) {
      return Math.max(chunk, place);
    }
    return chunks.isEmpty() ? Region.NO_PLACE : chunks.first();
  }

  private void list(long place, int bytes) {
    free.computeIfAbsent(bytes, size -> new TreeSet<>()).add(place);
    largestFree = Math.max(largestFree, bytes);
  }

  /** Returns whether the block was free. */
  private boolean unlist(long place, int bytes) {
    NavigableSet<Long> places = free.get(bytes);
    if (places == null || !places.remove(place)) {
      return false;
    }
    if (places.isEmpty()) {
      free.remove(bytes);
      largestFree = free.isEmpty() ? 0 : free.lastKey();
    }
    return true;
  }
}
