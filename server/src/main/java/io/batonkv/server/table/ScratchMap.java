package io.batonkv.server.table;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.function.Consumer;
import net.openhft.chronicle.hash.Data;
import net.openhft.chronicle.map.MapSegmentContext;
import org.agrona.concurrent.UnsafeBuffer;

/**
 * A map from bytes to bytes in a scratch file, on which a failed write loses nothing. Calls act on
 * the key last given to {@code select}.
 */
final class ScratchMap implements AutoCloseable {
  static {
    // Chronicle reads these once, as its classes initialize. Every use of it starts in this class.
    System.setProperty("chronicle.analytics.disable", "true");
    System.setProperty("chronicle.announcer.disable", "true");
    // Unmapping a large file takes longer than the 20 ms after which Chronicle logs a complaint.
    System.setProperty("closeable.warn.secs", "60");
  }

  private final Path file;
  private final SparseChronicleMap map;
  private final UnsafeBuffer keyBytes;
  private final UnsafeBuffer staged;
  private final UnsafeBuffer displaced;
  private final UnsafeBuffer stored = new UnsafeBuffer(0, 0);
  private final Span key = new Span();
  private final Span value = new Span();

  ScratchMap(Path file, Geometry geometry, int maxKeyBytes, int maxValueBytes) throws IOException {
    this.file = file;
    keyBytes = new UnsafeBuffer(ByteBuffer.allocateDirect(maxKeyBytes));
    staged = new UnsafeBuffer(ByteBuffer.allocateDirect(maxValueBytes));
    displaced = new UnsafeBuffer(ByteBuffer.allocateDirect(maxValueBytes));
    Files.createFile(file);
    try {
      map = SparseChronicleMap.create(file.toFile().getCanonicalFile(), geometry);
    } catch (IOException | RuntimeException e) {
      Files.deleteIfExists(file);
      throw new IOException(
          "cannot map the table file "
              + file
              + " ("
              + e
              + "); lower --max-data, or use a file system that has large sparse files",
          e);
    }
  }

  void select(ByteBuffer from, int offset, int length) {
    keyBytes.putBytes(0, from, offset, length);
    key.over(keyBytes, length);
  }

  void select(long number) {
    keyBytes.putLong(0, number);
    key.over(keyBytes, Long.BYTES);
  }

  /** Points {@link #stored} at the key's value, if it has one. */
  boolean locate() {
    if (map.getUsing(key, value) == null) {
      return false;
    }
    value.exposeIn(stored);
    return true;
  }

  /**
   * The located value itself, inside the file, to read or change in place. One thread uses the map,
   * so the value stays there until this key is next replaced or removed.
   */
  UnsafeBuffer stored() {
    return stored;
  }

  /** Where the caller builds the value for {@link #insert} or {@link #replace}. */
  UnsafeBuffer staged() {
    return staged;
  }

  /** Gives an absent key the staged value. False when there is no room. */
  boolean insert(int length) {
    return put(staged, length);
  }

  /** Swaps the located value for the staged one. False, with the old kept, when it has no room. */
  boolean replace(int length) {
    int oldLength = stored.capacity();
    if (length <= oldLength) {
      return put(staged, length);
    }
    // Chronicle's own growing overwrite frees the old entry before it knows that the new one fits.
    displaced.putBytes(0, stored, 0, oldLength);
    remove();
    if (put(staged, length)) {
      return true;
    }
    // This cannot fail: the chunks and the slot that the entry just left are still free.
    map.put(key, value.over(displaced, oldLength));
    return false;
  }

  void remove() {
    map.remove(key);
  }

  int segments() {
    return map.segments();
  }

  /** Hands over a copy of each key in the segment. The selection and its location stay valid. */
  void forEachKey(int segment, Consumer<byte[]> action) {
    try (MapSegmentContext<Span, Span, ?> context = map.segmentContext(segment)) {
      // The count is in the segment's header; iterating would touch the pages of its index.
      if (context.size() > 0) {
        context.forEachSegmentEntry(entry -> action.accept(copyOf(entry.key())));
      }
    }
  }

  @Override
  public void close() throws IOException {
    // An empty view turns a use after close into an exception instead of a wild access.
    stored.wrap(0, 0);
    map.close();
    Files.deleteIfExists(file);
  }

  private boolean put(UnsafeBuffer from, int length) {
    try {
      map.put(key, value.over(from, length));
      return true;
    } catch (SparseChronicleMap.NoRoomException e) {
      return false;
    }
  }

  private static byte[] copyOf(Data<Span> data) {
    byte[] copy = new byte[(int) data.size()];
    data.bytes().read(data.offset(), copy, 0, copy.length);
    return copy;
  }
}
