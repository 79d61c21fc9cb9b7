package io.batonkv.server.engine;

import java.io.IOException;
import java.nio.ByteBuffer;

/**
 * The whole 4 KiB blocks of large values. Cutting values into pieces of one size lets any mix of
 * sizes share the space. A value's blocks have consecutive numbers, which are never used again.
 */
final class Blocks implements AutoCloseable {
  static final int BLOCK_BYTES = 4096;

  private final ByteMap map;
  private final Prefetcher prefetcher;
  private final long[] hashes = new long[Table.MAX_PREFETCH];
  private long nextNumber;

  Blocks(TableMemory memory, Geometry geometry) {
    map = new ByteMap(memory, geometry, Long.BYTES, BLOCK_BYTES);
    prefetcher = map.newPrefetcher();
  }

  /** Stores all {@code count} blocks and returns the number of the first, or throws with none. */
  long write(ByteBuffer from, int offset, int count) {
    long first = nextNumber;
    nextNumber += count;
    for (int i = 0; i < count; i++) {
      map.select(first + i);
      map.staged().putBytes(0, from, offset + i * BLOCK_BYTES, BLOCK_BYTES);
      try {
        map.insert(BLOCK_BYTES);
      } catch (IllegalStateException e) {
        remove(first, i);
        throw e;
      }
    }
    return first;
  }

  void read(long first, int count, ByteBuffer to, int offset) {
    for (int i = 0; i < count; i++) {
      locate(first, i, count);
      map.stored().getBytes(0, to, offset + i * BLOCK_BYTES, BLOCK_BYTES);
    }
  }

  void overwrite(long first, int count, ByteBuffer from, int offset) {
    for (int i = 0; i < count; i++) {
      locate(first, i, count);
      map.stored().putBytes(0, from, offset + i * BLOCK_BYTES, BLOCK_BYTES);
    }
  }

  void remove(long first, int count) {
    for (int i = 0; i < count; i++) {
      map.select(first + i);
      map.remove();
    }
  }

  String layout() {
    return map.layout();
  }

  void save(ImageWriter image) throws IOException {
    image.putLong(nextNumber);
    map.save(image);
  }

  void load(ImageReader image) throws IOException {
    nextNumber = image.getLong();
    map.load(image);
  }

  @Override
  public void close() {
    map.close();
  }

  private void prefetch(long first, int count) {
    for (int i = 0; i < count; i++) {
      map.select(first + i);
      hashes[i] = map.keyHash();
    }
    prefetcher.prefetch(hashes, count);
  }

  /** Locates one of a value's blocks, which must be visited in order. */
  private void locate(long first, int index, int count) {
    long number = first + index;
    if (index % hashes.length == 0) {
      prefetch(number, Math.min(hashes.length, count - index));
    }
    map.select(number);
    if (!map.locate()) {
      throw new IllegalStateException(
          "block " + number + " is missing from the table; restart the node");
    }
  }
}
