package io.batonkv.server.engine;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import net.openhft.posix.PosixAPI;

/**
 * One worker's entries. {@link #find} selects a key, and the calls after it act on that key until
 * the next one. None of them allocates.
 *
 * <p>Buffers may be heap or direct. Access to them is absolute and moves no position or limit.
 * Expiry is only a stored number: the table reads no clock.
 */
public final class Table implements AutoCloseable {
  /** The most keys for one {@link #prefetch}. */
  public static final int MAX_PREFETCH = 32;

  static final int MAX_KEY_BYTES = 1024;
  static final int MAX_VALUE_BYTES = 16 << 20;

  private enum Selection {
    NONE,
    ABSENT,
    /** Present, and {@code stored} points at its head. */
    LOCATED,
    /** Present, but its head may have moved. Most writes are not read back, so look on demand. */
    MOVED
  }

  private final TableMemory memory;
  private final ByteMap heads;
  private final Prefetcher prefetcher;
  private final Blocks blocks;
  private final ExpiryHints hints;
  private final Head stored;
  private final Head staged;
  private final AtomicLong size = new AtomicLong();
  private long bytes;
  private Selection selection = Selection.NONE;
  private int keyLength;

  private Table(TableMemory memory, long shareBytes) {
    this.memory = memory;
    heads = new ByteMap(memory, Geometry.forHeads(shareBytes), MAX_KEY_BYTES, Head.MAX_BYTES);
    prefetcher = heads.newPrefetcher();
    blocks = new Blocks(memory, Geometry.forBlocks(shareBytes));
    hints = new ExpiryHints(memory, heads.segments());
    stored = new Head(heads.stored());
    staged = new Head(heads.staged());
  }

  /**
   * Creates one of a node's {@code tableCount} tables, empty and shaped for its even share of
   * {@code maxBytes}. That is no limit: beyond its share a table only gets slower.
   *
   * @throws IllegalStateException if the system refuses the address space
   */
  public static Table create(long maxBytes, int tableCount) {
    try {
      NativeStub.load();
    } catch (IOException e) {
      throw new IllegalStateException(e.getMessage(), e);
    }
    return create(maxBytes, tableCount, PosixAPI.posix());
  }

  static Table create(long maxBytes, int tableCount, PosixAPI posix) {
    if (maxBytes <= 0 || tableCount <= 0) {
      throw new IllegalArgumentException(
          "cannot share "
              + maxBytes
              + " bytes among "
              + tableCount
              + " tables; both must be positive");
    }
    TableMemory memory = new TableMemory(posix);
    try {
      return new Table(memory, maxBytes / tableCount);
    } catch (RuntimeException | Error e) {
      memory.close();
      throw e;
    }
  }

  /**
   * Creates a table from what {@link #save} wrote, and reads no byte beyond that.
   *
   * @throws IOException if the image is damaged, cut short, or of another version or shape
   * @throws IllegalStateException if the system refuses memory
   */
  public static Table load(InputStream in, long maxBytes, int tableCount) throws IOException {
    return load(in, maxBytes, tableCount, PosixAPI.posix());
  }

  static Table load(InputStream in, long maxBytes, int tableCount, PosixAPI posix)
      throws IOException {
    Table table = create(maxBytes, tableCount, posix);
    try {
      table.fill(new ImageReader(in));
      return table;
    } catch (IOException | RuntimeException | Error e) {
      table.close();
      throw e;
    }
  }

  /**
   * Writes an image of the memory in use, in large pieces. Neither flushes nor closes the stream.
   */
  public void save(OutputStream out) throws IOException {
    checkOpen();
    ImageWriter image = new ImageWriter(out);
    fingerprint().save(image);
    image.putLong(size());
    image.putLong(bytes);
    hints.save(image);
    heads.save(image);
    blocks.save(image);
    image.endFrame();
  }

  /** Selects a key and says whether it has an entry. The key is copied. */
  public boolean find(ByteBuffer key, int keyOffset, int keyLength) {
    selection = Selection.NONE;
    if (keyLength < 1 || keyLength > MAX_KEY_BYTES) {
      throw new IllegalArgumentException(
          "the key has " + keyLength + " bytes; use 1 to " + MAX_KEY_BYTES);
    }
    heads.select(key, keyOffset, keyLength);
    this.keyLength = keyLength;
    boolean found = heads.locate();
    selection = found ? Selection.LOCATED : Selection.ABSENT;
    return found;
  }

  /** Says that the keys with these XXH64 hashes are about to be looked for. */
  public void prefetch(long[] keyHashes, int count) {
    prefetcher.prefetch(keyHashes, count);
  }

  /** Notes where the selected key's entry is. */
  public void mark(Bookmark bookmark) {
    head();
    bookmark.headAddress = heads.stored().addressOffset();
    bookmark.headLength = heads.stored().capacity();
    bookmark.segment = heads.selectedSegment();
    bookmark.moves = heads.moves(bookmark.segment);
  }

  /** As {@link #find}. The bookmark must be clear or of this key, however old. */
  public boolean find(ByteBuffer key, int keyOffset, int keyLength, Bookmark bookmark) {
    if (bookmark.headAddress == Bookmark.NOWHERE
        || bookmark.moves != heads.moves(bookmark.segment)) {
      return find(key, keyOffset, keyLength);
    }
    selectAt(key, keyOffset, keyLength, bookmark.headAddress, bookmark.headLength);
    return true;
  }

  public long version() {
    return head().version();
  }

  /** Zero means never. */
  public long expiresAtMs() {
    return head().expiresAtMs();
  }

  public int valueLength() {
    return head().valueLength();
  }

  /** Copies the {@link #valueLength} bytes of the value. */
  public void copyValue(ByteBuffer to, int offset) {
    Head head = head();
    Objects.checkFromIndexSize(offset, head.valueLength(), to.capacity());
    blocks.read(head.firstBlock(), Head.blocksFor(head.valueLength()), to, offset);
    head.copyTail(to, offset);
  }

  /** Copies a part of the value that begins with a block, and ends with one or with the value. */
  public void copyValue(int from, int length, ByteBuffer to, int offset) {
    Head head = head();
    Objects.checkFromIndexSize(from, length, head.valueLength());
    Objects.checkFromIndexSize(offset, length, to.capacity());
    int skipped = from / Blocks.BLOCK_BYTES;
    int count = Math.min(length / Blocks.BLOCK_BYTES, Head.blocksFor(head.valueLength()) - skipped);
    blocks.read(head.firstBlock() + skipped, count, to, offset);
    if (from + length == head.valueLength()) {
      head.copyTail(to, offset - from);
    }
  }

  /**
   * Gives the selected key this entry.
   *
   * @throws IllegalStateException if the system refuses memory; the old entry is then intact
   */
  public void put(long version, long expiresAtMs, ByteBuffer value, int offset, int length) {
    if (length > MAX_VALUE_BYTES) {
      throw new IllegalArgumentException(
          "the value has " + length + " bytes; use at most " + MAX_VALUE_BYTES);
    }
    Objects.checkFromIndexSize(offset, length, value.capacity());
    boolean present = isPresent();
    if (present && head().valueLength() == length) {
      long firstBlock = stored.firstBlock();
      blocks.overwrite(firstBlock, Head.blocksFor(length), value, offset);
      stored.write(version, expiresAtMs, firstBlock, value, offset, length);
    } else {
      store(present, version, expiresAtMs, value, offset, length);
    }
    if (expiresAtMs > 0) {
      hints.lower(heads.selectedSegment(), expiresAtMs);
    }
  }

  /** Removes the selected key's entry, if it has one. */
  public void remove() {
    if (!isPresent()) {
      return;
    }
    int length = head().valueLength();
    blocks.remove(stored.firstBlock(), Head.blocksFor(length));
    heads.remove();
    selection = Selection.ABSENT;
    addToSize(-1);
    bytes -= keyLength + length;
  }

  /** The number of entries. Any thread may ask. */
  public long size() {
    return size.getOpaque();
  }

  /** The sum of the lengths of all keys and values. */
  public long bytes() {
    return bytes;
  }

  /** A power of two. A key is in the one that the low bits of its XXH64 hash name. */
  public int segments() {
    return heads.segments();
  }

  /**
   * The segment's keys that start with {@code prefix}, in no order. A key never changes segment.
   * The selected key stays selected.
   */
  public List<byte[]> keys(int segment, byte[] prefix) {
    Objects.checkIndex(segment, segments());
    List<byte[]> keys = new ArrayList<>();
    SegmentReader reader = heads.newReader();
    reader.open(segment);
    for (StoredEntry entry = reader.next(); entry != null; entry = reader.next()) {
      byte[] key = new byte[entry.keyLength()];
      entry.copyKey(key, 0);
      if (startsWith(key, prefix)) {
        keys.add(key);
      }
    }
    return keys;
  }

  /** Starts a walk over all entries. */
  public TableWalk walk() {
    return new TableWalk(this, heads, null);
  }

  /** Starts a walk over the entries with {@code 0 < expiresAtMs <= nowMs}. It removes none. */
  public TableWalk walkExpired(long nowMs) {
    return new TableWalk(this, heads, new TableWalk.Expired(hints, nowMs));
  }

  /**
   * A time before which no entry expires, or {@link Long#MAX_VALUE}. An expiry that is removed or
   * overwritten still counts until a {@link #walkExpired} for that time or later has started on its
   * segment, so the walk after the removals is the one that raises this.
   */
  public long earliestExpiryMs() {
    checkOpen();
    return hints.earliestMs();
  }

  /** Gives all memory back to the system. */
  @Override
  public void close() {
    selection = Selection.NONE;
    try (memory;
        blocks) {
      heads.close();
    }
  }

  void checkOpen() {
    memory.checkOpen();
  }

  /** Does what {@link #find} does, for a key whose head is known to be at {@code headAddress}. */
  void selectAt(ByteBuffer key, int keyOffset, int keyLength, long headAddress, int headLength) {
    heads.select(key, keyOffset, keyLength);
    heads.locateAt(headAddress, headLength);
    this.keyLength = keyLength;
    selection = Selection.LOCATED;
  }

  private void fill(ImageReader image) throws IOException {
    fingerprint().check(image);
    addToSize(image.getLong());
    bytes = image.getLong();
    hints.load(image);
    heads.load(image);
    blocks.load(image);
    image.expectEndOfFrame();
  }

  private Fingerprint fingerprint() {
    return new Fingerprint(heads.layout(), blocks.layout());
  }

  /** New blocks, then the head, then the old blocks: a failure at any step keeps the old entry. */
  private void store(
      boolean present, long version, long expiresAtMs, ByteBuffer value, int offset, int length) {
    long oldFirstBlock = present ? stored.firstBlock() : 0;
    int oldLength = present ? stored.valueLength() : 0;
    long firstBlock = blocks.write(value, offset, Head.blocksFor(length));
    staged.write(version, expiresAtMs, firstBlock, value, offset, length);
    try {
      if (present) {
        selection = Selection.MOVED;
        heads.replace(Head.bytesFor(length));
      } else {
        heads.insert(Head.bytesFor(length));
        selection = Selection.MOVED;
        addToSize(1);
        bytes += keyLength;
      }
    } catch (IllegalStateException e) {
      blocks.remove(firstBlock, Head.blocksFor(length));
      throw e;
    }
    blocks.remove(oldFirstBlock, Head.blocksFor(oldLength));
    bytes += length - oldLength;
  }

  private boolean isPresent() {
    if (selection == Selection.NONE) {
      throw new IllegalStateException("no key is selected; call find first");
    }
    return selection != Selection.ABSENT;
  }

  private Head head() {
    if (selection != Selection.LOCATED) {
      if (!isPresent() || !heads.locate()) {
        throw new IllegalStateException("the selected key has no entry; check what find returns");
      }
      selection = Selection.LOCATED;
    }
    return stored;
  }

  /** There is one writer, and readers want only a recent count, so nothing needs ordering. */
  private void addToSize(long entries) {
    size.setOpaque(size.getPlain() + entries);
  }

  private static boolean startsWith(byte[] key, byte[] prefix) {
    return key.length >= prefix.length
        && Arrays.equals(key, 0, prefix.length, prefix, 0, prefix.length);
  }
}
