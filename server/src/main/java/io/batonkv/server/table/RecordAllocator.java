package io.batonkv.server.table;

import static java.util.Objects.requireNonNull;

import io.batonkv.protocol.region.RegionRecord;
import java.util.BitSet;
import java.util.function.LongConsumer;
import org.agrona.collections.Int2ObjectHashMap;
import org.agrona.collections.Long2ObjectHashMap;
import org.jspecify.annotations.Nullable;

/**
 * Finds places for one worker's records. A <i>slab</i> is a block that is cut into cells of one
 * size. A record of 1,100 bytes, say, goes in a slab of 16 KiB, of which it could take a
 * fourteenth, so its cell has 1,168 bytes. That way no slab has a remainder, and a cell is at most
 * an eighth larger than its record.
 */
final class RecordAllocator {
  private static final int MIN_SLAB_BYTES = 16 << 10;

  /** An eviction takes a microsecond or two, and a large block may hold thousands of records. */
  private static final int MAX_EVICTIONS_PER_CALL = 256;

  private static final class Slab {
    final long place;
    final int bytes;
    final int cellBytes;
    final BitSet used;
    int freeCells;

    // Its neighbours among the slabs of its cell size that have a free cell.
    @Nullable Slab previous;
    @Nullable Slab next;

    Slab(long place, int bytes, int cellBytes) {
      this.place = place;
      this.bytes = bytes;
      this.cellBytes = cellBytes;
      freeCells = bytes / cellBytes;
      used = new BitSet(freeCells);
    }
  }

  private final BlockAllocator blocks;
  private final int minSlabBytes;
  private final int maxSlabBytes;
  private final Long2ObjectHashMap<Slab> byPlace = new Long2ObjectHashMap<>();

  /** By cell size, the first slab that has a free cell. */
  private final Int2ObjectHashMap<Slab> open = new Int2ObjectHashMap<>();

  /** Where {@link #evictFor} goes on. */
  private long hand;

  RecordAllocator(Region region) {
    blocks = new BlockAllocator(region);
    maxSlabBytes = region.chunkBytes;
    minSlabBytes = Math.min(MIN_SLAB_BYTES, maxSlabBytes / 4);
  }

  int maxRecordBytes() {
    return Math.min(RegionRecord.MAX_BYTES, maxSlabBytes / 4);
  }

  /** Whether {@link #allocate} will succeed. It may take a new slab to make sure. */
  boolean hasRoomFor(int bytes) {
    return bytes <= maxRecordBytes() && slabFor(bytes) != null;
  }

  /** Returns the place for a record of this size, or {@link Region#NO_PLACE}. */
  long allocate(int bytes) {
    Slab slab = bytes <= maxRecordBytes() ? slabFor(bytes) : null;
    if (slab == null) {
      return Region.NO_PLACE;
    }
    int cell = slab.used.nextClearBit(0);
    slab.used.set(cell);
    if (--slab.freeCells == 0) {
      unlink(slab);
    }
    return slab.place + (long) cell * slab.cellBytes;
  }

  void free(long place, int bytes) {
    Slab slab = requireNonNull(byPlace.get(place & -slabBytes(bytes)));
    int cell = (int) (place - slab.place) / slab.cellBytes;
    assert slab.used.get(cell) : "a record was freed twice";
    slab.used.clear(cell);
    if (slab.freeCells++ == 0) {
      link(slab);
    }
    if (slab.used.isEmpty()) {
      release(slab);
    }
  }

  /**
   * Empties a block for a slab of such records, whatever it holds now, or makes a start on that. It
   * goes round its memory, so the records that it passes to {@code evict}, which must free them,
   * are among the oldest.
   */
  void evictFor(int bytes, LongConsumer evict) {
    int blockBytes = slabBytes(bytes);
    long block = blocks.ownPlaceFrom((hand + blockBytes - 1) & -blockBytes);
    if (block == Region.NO_PLACE) {
      return;
    }
    hand = block;
    int evictions = 0;
    for (long place = block; place < block + blockBytes; place += minSlabBytes) {
      Slab slab = slabAt(place);
      if (slab != null && slab.used.isEmpty()) {
        release(slab);
      }
      while (slab != null && !slab.used.isEmpty()) {
        if (evictions++ == MAX_EVICTIONS_PER_CALL) {
          return;
        }
        evict.accept(slab.place + (long) slab.used.nextSetBit(0) * slab.cellBytes);
      }
    }
    hand += blockBytes;
  }

  private int slabBytes(int recordBytes) {
    int wanted = 16 * Integer.highestOneBit(recordBytes - 1);
    return Math.max(minSlabBytes, Math.min(wanted, maxSlabBytes));
  }

  private @Nullable Slab slabFor(int recordBytes) {
    int slabBytes = slabBytes(recordBytes);
    int cellBytes = (slabBytes / (slabBytes / recordBytes)) & -RegionRecord.ALIGNMENT;
    Slab slab = open.get(cellBytes);
    if (slab != null) {
      return slab;
    }
    long place = blocks.allocate(slabBytes);
    if (place == Region.NO_PLACE) {
      return null;
    }
    slab = new Slab(place, slabBytes, cellBytes);
    byPlace.put(place, slab);
    link(slab);
    return slab;
  }

  private @Nullable Slab slabAt(long place) {
    for (int bytes = minSlabBytes; bytes <= maxSlabBytes; bytes *= 2) {
      Slab slab = byPlace.get(place & -bytes);
      if (slab != null && slab.bytes == bytes) {
        return slab;
      }
    }
    return null;
  }

  private void release(Slab slab) {
    unlink(slab);
    byPlace.remove(slab.place);
    blocks.free(slab.place, slab.bytes);
  }

  private void link(Slab slab) {
    slab.previous = null;
    slab.next = open.put(slab.cellBytes, slab);
    if (slab.next != null) {
      slab.next.previous = slab;
    }
  }

  private void unlink(Slab slab) {
    if (slab.next != null) {
      slab.next.previous = slab.previous;
    }
    if (slab.previous != null) {
      slab.previous.next = slab.next;
    } else if (slab.next != null) {
      open.put(slab.cellBytes, slab.next);
    } else {
      open.remove(slab.cellBytes);
    }
  }
}
