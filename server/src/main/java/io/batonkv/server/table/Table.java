package io.batonkv.server.table;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;

/**
 * One worker's entries. {@link #find} selects a key, and the calls after it act on that key until
 * the next one. None of them allocates.
 *
 * <p>Buffers may be heap or direct. Access to them is absolute and moves no position or limit.
 * Expiry is only a stored number: the table reads no clock.
 */
public final class Table implements AutoCloseable {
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

  private final Capacity capacity;
  private final ScratchMap heads;
  private final Blocks blocks;
  private final Head stored;
  private final Head staged;
  private final AtomicLong size = new AtomicLong();
  private long chargedBytes;
  private Selection selection = Selection.NONE;
  private int keyLength;

  private Table(Capacity capacity, ScratchMap heads, Blocks blocks) {
    this.capacity = capacity;
    this.heads = heads;
    this.blocks = blocks;
    stored = new Head(heads.stored());
    staged = new Head(heads.staged());
  }

  /**
   * Creates table {@code index} of a node's {@code tableCount}, empty, in new files in {@code
   * directory}. Any one table can hold all that {@code capacity} admits.
   */
  public static Table create(Path directory, int index, int tableCount, Capacity capacity)
      throws IOException {
    Objects.checkIndex(index, tableCount);
    return create(
        directory,
        index,
        capacity,
        Geometry.forHeads(capacity.maxBytes(), tableCount),
        Geometry.forBlocks(capacity.maxBytes(), tableCount));
  }

  static Table create(
      Path directory, int index, Capacity capacity, Geometry forHeads, Geometry forBlocks)
      throws IOException {
    Path headsFile = directory.resolve("table-" + index + ".heads");
    Path blocksFile = directory.resolve("table-" + index + ".blocks");
    ScratchMap heads = new ScratchMap(headsFile, forHeads, MAX_KEY_BYTES, Head.MAX_BYTES);
    try {
      return new Table(capacity, heads, new Blocks(blocksFile, forBlocks));
    } catch (IOException | RuntimeException e) {
      heads.close();
      throw e;
    }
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

  /**
   * Gives the selected key this entry.
   *
   * @return false when there is no room, and then the old entry is untouched
   */
  public boolean put(long version, long expiresAtMs, ByteBuffer value, int offset, int length) {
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
      return true;
    }

    long growth = present ? length - stored.valueLength() : Capacity.charge(keyLength, length);
    if (growth > 0 && !capacity.tryReserve(growth)) {
      return false;
    }
    if (!store(present, version, expiresAtMs, value, offset, length)) {
      capacity.release(Math.max(growth, 0));
      return false;
    }
    if (growth < 0) {
      capacity.release(-growth);
    }
    chargedBytes += growth;
    return true;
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
    long charge = Capacity.charge(keyLength, length);
    chargedBytes -= charge;
    capacity.release(charge);
  }

  /** The number of entries. Any thread may ask. */
  public long size() {
    return size.getOpaque();
  }

  public int segments() {
    return heads.segments();
  }

  /**
   * The segment's keys that start with {@code prefix} and sort after {@code after}, in unsigned
   * lexicographic order. A key never changes segment, so a segment and the last key seen make a
   * scan cursor that is stable under writes. The selected key stays selected.
   */
  public List<byte[]> keys(int segment, byte[] prefix, byte[] after) {
    Objects.checkIndex(segment, segments());
    List<byte[]> keys = new ArrayList<>();
    heads.forEachKey(
        segment,
        key -> {
          if (startsWith(key, prefix) && Arrays.compareUnsigned(key, after) > 0) {
            keys.add(key);
          }
        });
    keys.sort(Arrays::compareUnsigned);
    return keys;
  }

  /** Removes the files and gives the entries' charge back to the capacity. */
  @Override
  public void close() {
    selection = Selection.NONE;
    capacity.release(chargedBytes);
    chargedBytes = 0;
    try (blocks) {
      heads.close();
    } catch (IOException e) {
      throw new UncheckedIOException("cannot remove a table's scratch file: " + e, e);
    }
  }

  /** New blocks, then the head, then the old blocks: a failure at any step keeps the old entry. */
  private boolean store(
      boolean present, long version, long expiresAtMs, ByteBuffer value, int offset, int length) {
    long oldFirstBlock = present ? stored.firstBlock() : 0;
    int oldBlocks = present ? Head.blocksFor(stored.valueLength()) : 0;
    long firstBlock = blocks.write(value, offset, Head.blocksFor(length));
    if (firstBlock == Blocks.NO_ROOM) {
      return false;
    }
    staged.write(version, expiresAtMs, firstBlock, value, offset, length);
    int headBytes = Head.bytesFor(length);
    boolean written = present ? heads.replace(headBytes) : heads.insert(headBytes);
    if (present || written) {
      selection = Selection.MOVED;
    }
    if (!written) {
      blocks.remove(firstBlock, Head.blocksFor(length));
      return false;
    }
    blocks.remove(oldFirstBlock, oldBlocks);
    if (!present) {
      addToSize(1);
    }
    return true;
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
  private void addToSize(int entries) {
    size.setOpaque(size.getPlain() + entries);
  }

  private static boolean startsWith(byte[] key, byte[] prefix) {
    return key.length >= prefix.length
        && Arrays.equals(key, 0, prefix.length, prefix, 0, prefix.length);
  }
}
