package io.batonkv.server.table;

import static java.util.Objects.checkFromIndexSize;
import static java.util.Objects.requireNonNull;

import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Limits;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayDeque;
import java.util.concurrent.Executor;
import org.agrona.collections.Int2ObjectHashMap;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * One worker's entries that are not in the region: large values, and cold entries when the region
 * is limited. One thread uses it.
 *
 * <p>A Chronicle Map cannot grow, so the entries lie in many {@link ColdMap}s, each for one size
 * class. A map is small enough to open or close within a call. When removals leave too many holes,
 * the sparsest map is drained into the others, a little with each change, and closed.
 *
 * <p>An entry's key in its map is an <i>id</i>: the top 40 bits of its key's hash, and 24 bits that
 * tell apart the keys which share them. Each shard's {@link ColdIndex} lists its ids in order, with
 * their maps. So a range of hashes must be aligned to 2^24, and lie within one shard.
 *
 * <pre>
 *  entry:  | version (8) | expiry (8) | key length (2) | key | value |
 * </pre>
 */
final class ColdStore implements AutoCloseable {
  interface Visitor {
    /** The item has only the key, and is valid during the call, which may use {@link #find}. */
    void onEntry(Item key, int valueLength, long expiresAtMs);
  }

  private static final int VERSION_AT = 0;
  private static final int EXPIRY_AT = 8;
  private static final int KEY_LENGTH_AT = 16;
  private static final int KEY_AT = 18;

  private static final long SERIAL_MASK = (1 << 24) - 1;
  private static final int SHARD_SHIFT = 56;
  private static final long IN_SHARD_MASK = (1L << SHARD_SHIFT) - 1;

  /** Holes may take this much, and an eighth of what the entries take. */
  private static final long FREE_HOLE_BYTES = 2 << 20;

  /** Listing a map's ids starts with a search, so small entries are moved many at a time. */
  private static final int MIN_DRAIN_BYTES = 32 << 10;

  /** These bound the time that one call spends on draining, though it may always move one entry. */
  private static final int MAX_DRAIN_BYTES = 4 << 20;

  private static final int MAX_DRAIN_ENTRIES = 512;

  /** The maps of one chunk size. */
  private static final class SizeClass {
    /** Those with room, except one that is being drained. A new map is the last to be filled. */
    final ArrayDeque<ColdMap> withRoom = new ArrayDeque<>();

    long entries;
  }

  private final @Nullable ColdIndex[] indexes = new ColdIndex[1 << (Long.SIZE - SHARD_SHIFT)];
  private final Int2ObjectHashMap<ColdMap> maps = new Int2ObjectHashMap<>();
  private final Int2ObjectHashMap<SizeClass> sizeClasses = new Int2ObjectHashMap<>();
  private final UnsafeBuffer selected = new UnsafeBuffer(0, 0);
  private final UnsafeBuffer other = new UnsafeBuffer(0, 0);
  private final Item visited = new Item();
  private final ByteBuffer visitedKey =
      ByteBuffer.allocate(Limits.MAX_KEY_BYTES).order(ByteOrder.LITTLE_ENDIAN);
  private final long[] drainedIds = new long[MAX_DRAIN_ENTRIES];

  /** The id of the key last looked for or, if it was absent, an id that it can take. */
  private long selectedId;

  private int nextMapNumber;
  private long size;
  private long entryBytes;
  private long holeBytes;
  private @Nullable ColdMap draining;

  /** How many bytes the changes so far have paid to move out of {@link #draining}. */
  private long drainCredit;

  /** The map that was emptied last. It stays open, so that a key which comes and goes is cheap. */
  private @Nullable ColdMap spare;

  /** Loads Chronicle there. Otherwise the process's first {@link #put} waits for that. */
  void prepareOn(Executor background) {
    background.execute(ColdStore::warmUp);
  }

  /** Selects the key's entry, until the next find, put, remove or forEach. */
  boolean find(long keyHash, Item key) {
    return size > 0 && select(keyHash, key) != null;
  }

  long version() {
    return selected.getLong(VERSION_AT);
  }

  long expiresAtMs() {
    return selected.getLong(EXPIRY_AT);
  }

  int valueLength() {
    return selected.capacity() - valueAt(selected);
  }

  void copyValue(int from, int length, ByteBuffer to, int at) {
    checkFromIndexSize(from, length, valueLength());
    selected.getBytes(valueAt(selected) + from, to, at, length);
  }

  /** Of the selected entry. */
  void setExpiry(long expiresAtMs) {
    selected.putLong(EXPIRY_AT, expiresAtMs);
  }

  /** Inserts or replaces. If it throws, the old entry is intact. */
  void put(long keyHash, Item entry) {
    int keyLength = entry.keyLength();
    int valueLength = entry.valueLength();
    // An overwrite is in place, so nothing may fail once it has begun.
    checkFromIndexSize(entry.keyOffset(), keyLength, entry.keyBuffer().capacity());
    if (valueLength != 0) {
      checkFromIndexSize(entry.valueOffset(), valueLength, entry.valueBuffer().capacity());
    }
    int length = KEY_AT + keyLength + valueLength;
    int chunkBytes = chunkBytesFor(length);
    ColdMap old = select(keyHash, entry);
    long id = selectedId;
    if (old == null) {
      insert(id, length);
    } else if (old.chunkBytes == chunkBytes) {
      old.write(id, length, other);
    } else {
      indexOf(id).update(id, add(id, length).number);
      discard(old, id);
    }
    other.putLong(VERSION_AT, entry.version());
    other.putLong(EXPIRY_AT, entry.expiresAtMs());
    other.putShort(KEY_LENGTH_AT, (short) keyLength);
    other.putBytes(KEY_AT, entry.keyBuffer(), entry.keyOffset(), keyLength);
    if (valueLength != 0) {
      other.putBytes(KEY_AT + keyLength, entry.valueBuffer(), entry.valueOffset(), valueLength);
    }
    compact(old == null ? chunkBytes : Math.max(chunkBytes, old.chunkBytes));
  }

  boolean remove(long keyHash, Item key) {
    ColdMap map = size == 0 ? null : select(keyHash, key);
    if (map == null) {
      return false;
    }
    indexOf(selectedId).remove(selectedId);
    discard(map, selectedId);
    size--;
    compact(map.chunkBytes);
    return true;
  }

  /** Both ends are included. */
  boolean hasAny(long firstHash, long lastHash) {
    assert isRange(firstHash, lastHash);
    ColdIndex index = indexes[shardOf(firstHash)];
    return size > 0 && index != null && isUpTo(index, index.ceiling(firstHash), lastHash);
  }

  /** Both ends are included. The visitor must not change the store. */
  void forEach(long firstHash, long lastHash, Visitor visitor) {
    assert isRange(firstHash, lastHash);
    ColdIndex index = indexes[shardOf(firstHash)];
    if (index == null) {
      return;
    }
    for (long at = index.ceiling(firstHash); isUpTo(index, at, lastHash); at = index.next(at)) {
      requireNonNull(maps.get(index.mapAt(at))).read(index.idAt(at), selected);
      int keyLength = selected.getShort(KEY_LENGTH_AT);
      selected.getBytes(KEY_AT, visitedKey, 0, keyLength);
      visitor.onEntry(
          visited.key(visitedKey, 0, keyLength).stamp(version(), 0), valueLength(), expiresAtMs());
    }
  }

  long size() {
    return size;
  }

  /** The bytes of the maps' chunks that have been written, holes included. */
  long residentBytes() {
    return entryBytes + holeBytes;
  }

  @Override
  public void close() {
    deselect();
    for (int shard = 0; shard < indexes.length; shard++) {
      ColdIndex index = indexes[shard];
      if (index != null) {
        index.close();
        indexes[shard] = null;
      }
    }
    for (ColdMap map : maps.values()) {
      map.close();
    }
    maps.clear();
    size = 0;
  }

  /** Loads the classes that a store needs, which takes far longer than any later call. */
  private static void warmUp() {
    try (ColdStore store = new ColdStore()) {
      Item item = new Item().key(ByteBuffer.allocate(1), 0, 1);
      store.put(0, item);
      store.put(0, item);
      store.remove(0, item);
    }
  }

  /** Sets {@link #selectedId}, and returns the key's map if it has one. */
  private @Nullable ColdMap select(long keyHash, Item key) {
    selectedId = keyHash & ~SERIAL_MASK;
    ColdIndex index = indexes[shardOf(keyHash)];
    if (index == null) {
      return null;
    }
    long lastId = keyHash | SERIAL_MASK;
    for (long at = index.ceiling(selectedId); isUpTo(index, at, lastId); at = index.next(at)) {
      long id = index.idAt(at);
      ColdMap map = requireNonNull(maps.get(index.mapAt(at)));
      map.read(id, selected);
      if (isSelected(key)) {
        selectedId = id;
        return map;
      }
      if (id == selectedId) {
        selectedId++;
      }
    }
    return null;
  }

  private boolean isSelected(Item key) {
    boolean same = selected.getShort(KEY_LENGTH_AT) == key.keyLength();
    for (int i = 0; same && i < key.keyLength(); i++) {
      same = selected.getByte(KEY_AT + i) == key.keyBuffer().get(key.keyOffset() + i);
    }
    return same;
  }

  /** An empty view turns the use of an entry whose map has closed into an exception. */
  private void deselect() {
    selected.wrap(0, 0);
  }

  private void insert(long id, int length) {
    ColdIndex index = indexOf(id);
    ColdMap map = add(id, length);
    try {
      index.insert(id, map.number);
    } catch (OutOfMemoryError e) {
      discard(map, id);
      throw e;
    }
    size++;
  }

  /** Makes an entry in a map of its size class, and points {@link #other} at it. */
  private ColdMap add(long id, int length) {
    int chunkBytes = chunkBytesFor(length);
    SizeClass sizeClass = sizeClass(chunkBytes);
    ColdMap map = sizeClass.withRoom.peekFirst();
    if (map == null) {
      while (maps.containsKey(nextMapNumber)) {
        nextMapNumber++;
      }
      map = new ColdMap(nextMapNumber++, chunkBytes, sizeClass.entries / 8);
      maps.put(map.number, map);
      sizeClass.withRoom.addFirst(map);
    }
    long holesBefore = map.holeBytes();
    map.write(id, length, other);
    holeBytes += map.holeBytes() - holesBefore;
    entryBytes += chunkBytes;
    sizeClass.entries++;
    if (map.isFull()) {
      sizeClass.withRoom.removeFirst();
    }
    return map;
  }

  private void discard(ColdMap map, long id) {
    SizeClass sizeClass = sizeClass(map.chunkBytes);
    if (map.isFull() && map != draining) {
      sizeClass.withRoom.addFirst(map);
    }
    map.remove(id);
    holeBytes += map.chunkBytes;
    entryBytes -= map.chunkBytes;
    sizeClass.entries--;
    if (map.size() == 0 && map != draining && map != spare) {
      if (spare != null && spare.size() == 0) {
        close(spare);
      }
      spare = map;
    }
  }

  /**
   * Does a change's share of draining. Most moves fill a hole, and so free as much as they copy.
   * Moving three times the bytes that change therefore gains on the removals.
   */
  private void compact(int changedBytes) {
    if (draining == null && holeBytes > FREE_HOLE_BYTES + entryBytes / 8) {
      draining = sparsestMap();
      sizeClass(draining.chunkBytes).withRoom.remove(draining);
    }
    ColdMap map = draining;
    if (map == null) {
      return;
    }
    drainCredit += 3L * changedBytes;
    if (map.size() > 0 && drainCredit >= Math.max(MIN_DRAIN_BYTES, map.chunkBytes)) {
      long paidFor =
          Math.min(drainCredit, Math.max(MAX_DRAIN_BYTES, map.chunkBytes)) / map.chunkBytes;
      drainCredit = 0;
      drain(map, (int) Math.min(paidFor, Math.min(map.size(), MAX_DRAIN_ENTRIES)));
    }
    if (map.size() == 0) {
      draining = null;
      close(map);
    }
  }

  private ColdMap sparsestMap() {
    ColdMap sparsest = null;
    for (ColdMap map : maps.values()) {
      if (sparsest == null || map.holeShare() > sparsest.holeShare()) {
        sparsest = map;
      }
    }
    return requireNonNull(sparsest);
  }

  private void drain(ColdMap map, int count) {
    try {
      map.listIds(drainedIds, count);
      for (int i = 0; i < count; i++) {
        long id = drainedIds[i];
        map.read(id, selected);
        indexOf(id).update(id, add(id, selected.capacity()).number);
        other.putBytes(0, selected, 0, selected.capacity());
        discard(map, id);
      }
    } catch (OutOfMemoryError e) {
      // The caller's change is made and must not fail. The next change tries the move again.
    }
  }

  private void close(ColdMap map) {
    assert map.size() == 0;
    deselect();
    sizeClass(map.chunkBytes).withRoom.remove(map);
    maps.remove(map.number);
    holeBytes -= map.holeBytes();
    if (map == spare) {
      spare = null;
    }
    map.close();
  }

  private SizeClass sizeClass(int chunkBytes) {
    return sizeClasses.computeIfAbsent(chunkBytes, unused -> new SizeClass());
  }

  private ColdIndex indexOf(long id) {
    ColdIndex index = indexes[shardOf(id)];
    if (index == null) {
      index = new ColdIndex(id & ~IN_SHARD_MASK, id | IN_SHARD_MASK);
      indexes[shardOf(id)] = index;
    }
    return index;
  }

  /** There are eight size classes to each doubling, and all are multiples of eight bytes. */
  private static int chunkBytesFor(int length) {
    int bytes = ColdMap.OVERHEAD_BYTES + length;
    int step = Math.max(Long.BYTES, Integer.highestOneBit(bytes) / 8);
    return (bytes + step - 1) & -step;
  }

  private static int valueAt(UnsafeBuffer entry) {
    return KEY_AT + entry.getShort(KEY_LENGTH_AT);
  }

  private static boolean isUpTo(ColdIndex index, long position, long lastId) {
    return position != ColdIndex.END && index.idAt(position) <= lastId;
  }

  private static boolean isRange(long firstHash, long lastHash) {
    return shardOf(firstHash) == shardOf(lastHash)
        && (firstHash & SERIAL_MASK) == 0
        && (lastHash & SERIAL_MASK) == SERIAL_MASK;
  }

  private static int shardOf(long hash) {
    return (int) (hash >>> SHARD_SHIFT);
  }
}
