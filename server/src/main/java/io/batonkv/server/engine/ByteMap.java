package io.batonkv.server.engine;

import java.io.IOException;
import java.nio.ByteBuffer;
import org.agrona.concurrent.UnsafeBuffer;

/**
 * An off-heap map from bytes to bytes. Calls act on the key last given to {@code select}. A write
 * for which the system refuses memory throws {@link IllegalStateException} and loses nothing.
 */
final class ByteMap implements AutoCloseable {
  static {
    // Chronicle reads these once, as its classes initialize. Every use of it starts in this class.
    System.setProperty("chronicle.analytics.disable", "true");
    System.setProperty("chronicle.announcer.disable", "true");
    // On a busy machine a close can take the 20 ms after which Chronicle logs a complaint.
    System.setProperty("closeable.warn.secs", "60");
  }

  /** Segments share this many counters of moves, so that their size is not the map's. */
  private static final int MOVE_COUNTERS = 1024;

  private final AnonymousChronicleMap map;
  private final Lookup lookup;
  private final UnsafeBuffer keyBytes;
  private final UnsafeBuffer staged;
  private final UnsafeBuffer displaced;
  private final UnsafeBuffer stored = new UnsafeBuffer(0, 0);
  private final Span key = new Span();
  private final Span value = new Span();
  private final long[] moves = new long[MOVE_COUNTERS];
  private int keyLength;

  /** Zero until it is needed, which after a bookmark it mostly is not. */
  private long keyHash;

  ByteMap(TableMemory memory, Geometry geometry, int maxKeyBytes, int maxValueBytes) {
    keyBytes = new UnsafeBuffer(ByteBuffer.allocateDirect(maxKeyBytes));
    staged = new UnsafeBuffer(ByteBuffer.allocateDirect(maxValueBytes));
    displaced = new UnsafeBuffer(ByteBuffer.allocateDirect(maxValueBytes));
    map = new AnonymousChronicleMap(memory, geometry);
    lookup = new Lookup(map);
  }

  void select(ByteBuffer from, int offset, int length) {
    keyBytes.putBytes(0, from, offset, length);
    keyLength = length;
    keyHash = 0;
    key.over(keyBytes, length);
  }

  void select(long number) {
    keyBytes.putLong(0, number);
    keyLength = Long.BYTES;
    keyHash = 0;
    key.over(keyBytes, Long.BYTES);
  }

  /** Points {@link #stored} at the key's value, if it has one. */
  boolean locate() {
    return lookup.find(keyHash(), keyBytes, keyLength, stored);
  }

  /** Stands in for {@link #locate} when the place is known and {@link #moves} has not changed. */
  void locateAt(long valueAddress, int valueLength) {
    stored.wrap(valueAddress, valueLength);
  }

  /**
   * The located value itself, inside the map, to read or change in place. One thread uses the map,
   * so the value stays there until this key is next replaced or removed.
   */
  UnsafeBuffer stored() {
    return stored;
  }

  /** Where the caller builds the value for {@link #insert} or {@link #replace}. */
  UnsafeBuffer staged() {
    return staged;
  }

  /** Gives an absent key the staged value. */
  void insert(int length) {
    map.put(key, value.over(staged, length));
  }

  /** Swaps the located value for the staged one. Even if this throws, the value may have moved. */
  void replace(int length) {
    int oldLength = stored.capacity();
    if (length <= oldLength) {
      countMove();
      map.put(key, value.over(staged, length));
      return;
    }
    // Chronicle's own growing overwrite frees the old entry before it knows that the new one fits.
    displaced.putBytes(0, stored, 0, oldLength);
    remove();
    try {
      insert(length);
    } catch (IllegalStateException e) {
      // This cannot fail: the chunks and the slot that the entry just left are still free.
      map.put(key, value.over(displaced, oldLength));
      throw e;
    }
  }

  void remove() {
    countMove();
    map.remove(key);
  }

  int segments() {
    return map.segments();
  }

  int selectedSegment() {
    return map.hashSplitting.segmentIndex(keyHash());
  }

  /** While this number stays the same, every value in the segment keeps its address and length. */
  long moves(int segment) {
    return moves[segment % MOVE_COUNTERS];
  }

  Prefetcher newPrefetcher() {
    return new Prefetcher(map);
  }

  /** A reader leaves the selection and its location as they are. */
  SegmentReader newReader() {
    return new SegmentReader(new Tier(map));
  }

  /** Forgets the memory, which its owner may then unmap. */
  @Override
  public void close() {
    // An empty view turns a use after close into an exception instead of a wild access.
    stored.wrap(0, 0);
    map.close();
  }

  String layout() {
    return map.layout();
  }

  void save(ImageWriter image) throws IOException {
    MapImage.save(map, image);
  }

  /** Fills this map, which must be new. */
  void load(ImageReader image) throws IOException {
    MapImage.load(map, image);
  }

  long keyHash() {
    if (keyHash == 0) {
      keyHash = AnonymousChronicleMap.hashOf(key);
    }
    return keyHash;
  }

  private void countMove() {
    moves[selectedSegment() % MOVE_COUNTERS]++;
  }
}
