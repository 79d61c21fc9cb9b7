package io.batonkv.server.table;

import static java.util.Objects.requireNonNull;

import net.openhft.chronicle.bytes.BytesStore;
import net.openhft.chronicle.bytes.RandomDataInput;
import net.openhft.chronicle.bytes.RandomDataOutput;
import net.openhft.chronicle.core.shutdown.PriorityHook;
import net.openhft.chronicle.hash.AbstractData;
import net.openhft.chronicle.hash.Data;
import net.openhft.chronicle.hash.serialization.SizeMarshaller;
import net.openhft.chronicle.map.ChronicleMap;
import net.openhft.chronicle.map.ChronicleMapBuilder;
import net.openhft.chronicle.map.ExternalMapQueryContext;
import net.openhft.chronicle.map.MapEntry;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * One in-memory Chronicle Map, from ids to entries of about the same size. An entry is read and
 * written where it lies, through a view that is good until that id is next written or removed.
 *
 * <p>Chronicle loses an entry if an overwrite must move it and the map is full. Here the map has
 * one segment and every entry fits one chunk, so an overwrite never moves, and a count of the
 * entries says exactly whether there is room for another.
 */
final class ColdMap implements AutoCloseable {
  static {
    // Chronicle reads these once, as its classes initialize. Every use of it starts in this class.
    System.setProperty("chronicle.analytics.disable", "true");
    System.setProperty("chronicle.announcer.disable", "true");
    // On a busy machine a close can take the 20 ms after which Chronicle logs a complaint.
    System.setProperty("closeable.warn.secs", "60");
    try {
      // Chronicle's classes add a shutdown hook as they initialize, and are broken for good if the
      // JVM refuses it. Only the first attempt asks the JVM, so it is made here, to no effect.
      PriorityHook.add(0, Thread::onSpinWait);
    } catch (IllegalStateException e) {
      // The JVM is shutting down, and the node has writes left to apply.
    }
    // Chronicle's classes initialize in cycles, where two threads could deadlock. Here one thread
    // uses them all while the others wait.
    try (ColdMap map = new ColdMap(0, 1024, 0)) {
      map.write(0, 1, new UnsafeBuffer(0, 0));
      map.listIds(new long[1], 1);
      map.remove(0);
    }
  }

  /** What Chronicle puts before an entry in its chunk: the id, the length and any alignment. */
  static final int OVERHEAD_BYTES = 16;

  private static final int MIN_BYTES = 256 << 10;

  /** Closing a map takes a time in proportion to this, about 2 ms. */
  private static final int MAX_BYTES = 16 << 20;

  /** Two thirds of a hash table of 512 KiB, which Chronicle zeroes as it opens the map. */
  private static final int MAX_ENTRIES = 43_690;

  /**
   * When a block is freed, glibc is sure to give it back to the system only if it is larger than
   * this. So a map of {@link #PADDED_FROM_BYTES} or more gets that many chunks, and uses the first.
   */
  private static final int MMAP_THRESHOLD_BYTES = 32 << 20;

  private static final int PADDED_FROM_BYTES = 1 << 20;

  final int number;
  final int chunkBytes;
  private final int capacity;
  private final ChronicleMap<byte[], byte[]> map;
  private final BytesStore<?, ?> key = BytesStore.wrap(new byte[Long.BYTES]);
  private final Blank blank = new Blank();
  private int size;

  /** Chronicle takes the lowest free chunk, so no chunk beyond this many was ever made resident. */
  private int peakSize;

  ColdMap(int number, int chunkBytes, long wantedEntries) {
    this.number = number;
    this.chunkBytes = chunkBytes;
    long bytes = Math.max(MIN_BYTES, Math.min(MAX_BYTES, wantedEntries * chunkBytes));
    capacity = (int) Math.max(1, Math.min(MAX_ENTRIES, bytes / chunkBytes));
    boolean padded = capacity * chunkBytes >= PADDED_FROM_BYTES;
    map =
        ChronicleMapBuilder.of(byte[].class, byte[].class)
            .keySizeMarshaller(SizeMarshaller.constant(Long.BYTES))
            .actualSegments(1)
            .entriesPerSegment(capacity)
            .actualChunkSize(chunkBytes)
            .actualChunksPerSegmentTier(padded ? MMAP_THRESHOLD_BYTES / chunkBytes + 1 : capacity)
            .maxChunksPerEntry(1)
            .allowSegmentTiering(false)
            .checksumEntries(false)
            // The node still reads its entries while the JVM runs its shutdown hooks.
            .skipCloseOnExitHook(true)
            .create();
  }

  /** Points {@code view} at an entry, which must be here. */
  void read(long id, UnsafeBuffer view) {
    try (ExternalMapQueryContext<byte[], byte[], ?> query = query(id)) {
      point(view, query);
    }
  }

  /** Adds or resizes an entry, and points {@code view} at it for the caller to fill. */
  void write(long id, int length, UnsafeBuffer view) {
    assert OVERHEAD_BYTES + length <= chunkBytes;
    blank.length = length;
    try (ExternalMapQueryContext<byte[], byte[], ?> query = query(id)) {
      query.writeLock().lock();
      MapEntry<byte[], byte[]> entry = query.entry();
      if (entry == null) {
        assert !isFull();
        requireNonNull(query.absentEntry()).doInsert(blank);
        peakSize = Math.max(peakSize, ++size);
      } else {
        entry.doReplaceValue(blank);
      }
      point(view, query);
    }
  }

  void remove(long id) {
    try (ExternalMapQueryContext<byte[], byte[], ?> query = query(id)) {
      query.writeLock().lock();
      requireNonNull(query.entry()).doRemove();
      size--;
    }
  }

  /** Fills the start of {@code ids} with any {@code count} of the map's ids. */
  void listIds(long[] ids, int count) {
    assert 0 < count && count <= size;
    int[] listed = {0};
    map.forEachEntryWhile(
        entry -> {
          ids[listed[0]++] = salted(entry.key().bytes().readLong(entry.key().offset()));
          return listed[0] < count;
        });
  }

  int size() {
    return size;
  }

  boolean isFull() {
    return size == capacity;
  }

  /** The bytes of chunks that have been used and are free. */
  long holeBytes() {
    return (long) (peakSize - size) * chunkBytes;
  }

  double holeShare() {
    return size == 0 ? 1 : 1 - (double) size / peakSize;
  }

  @Override
  public void close() {
    map.close();
  }

  private ExternalMapQueryContext<byte[], byte[], ?> query(long id) {
    key.writeLong(0, salted(id));
    return map.queryContext(key, 0, Long.BYTES);
  }

  /**
   * Makes each map hash an id differently. Otherwise entries that are listed from one map and added
   * to another would all land in one stretch of its hash table, and clog it.
   */
  private long salted(long id) {
    return id ^ ((long) number << Integer.SIZE);
  }

  private static void point(UnsafeBuffer view, ExternalMapQueryContext<byte[], byte[], ?> query) {
    Data<byte[]> value = requireNonNull(query.entry()).value();
    view.wrap(value.bytes().addressForRead(value.offset()), (int) value.size());
  }

  /** A value that takes up room and writes nothing, so that an entry is copied only once. */
  private static final class Blank extends AbstractData<byte[]> {
    private int length;

    @Override
    public long size() {
      return length;
    }

    @Override
    public void writeTo(RandomDataOutput target, long targetOffset) {}

    @Override
    public RandomDataInput bytes() {
      return BytesStore.wrap(get());
    }

    @Override
    public long offset() {
      return 0;
    }

    @Override
    public byte[] get() {
      return new byte[length];
    }

    @Override
    public byte[] getUsing(byte @Nullable [] using) {
      return get();
    }
  }
}
