package io.batonkv.transport.rdma;

import static io.batonkv.transport.link.RegionMemory.BLOCK_BYTES;

import io.batonkv.transport.link.RegionMemory;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.zip.CRC32C;

/**
 * What one link knows of the keys that let it READ a node's region. The node pins its region an
 * <i>extent</i> at a time as it grows, and lists each in a {@link RegionKeyTable}. The handshake
 * brings the entries that exist, and the link READs later ones from that table when it needs them.
 *
 * <pre>
 *  handshake:  | region's limit (8) | table's address (8) | table's key (4) | entries ...
 *  entry:      | extent's address (8) | extent's key (4) | CRC32C of both (4) |
 * </pre>
 *
 * <p>The first 64 extents are one block each. After that each doubling of the region has 32, until
 * they are as long as a piece. So the node pins at most a block or a 32nd ahead of need.
 */
final class RegionKeys {
  /** For a node's end of a link, which has no region to READ. */
  static final RegionKeys NONE = new RegionKeys(0, 0, 0);

  static final int HEADER_BYTES = 2 * Long.BYTES + Integer.BYTES;
  static final int ENTRY_BYTES = 16;

  private static final int CHECKSUM_AT = 12;
  private static final int EXTENTS_PER_DOUBLING = 32;
  private static final int MAX_SHIFT =
      Integer.numberOfTrailingZeros(RegionMemory.PIECE_BYTES / BLOCK_BYTES);
  private static final int MAX_ENTRIES_PER_READ = 128;

  final int tableKey;

  private final long limit;
  private final long tableAddress;

  /** For each extent, its address less its offset in the region. */
  private long[] bases = {};

  private int[] keys = {};

  private RegionKeys(long limit, long tableAddress, int tableKey) {
    this.limit = limit;
    this.tableAddress = tableAddress;
    this.tableKey = tableKey;
  }

  static int extentOf(long offset) {
    long block = offset / BLOCK_BYTES;
    int doublings = Long.SIZE - Long.numberOfLeadingZeros(block / (2 * EXTENTS_PER_DOUBLING));
    int shift = Math.min(doublings, MAX_SHIFT);
    return shift * EXTENTS_PER_DOUBLING + (int) (block >>> shift);
  }

  static long startOf(int extent) {
    int shift = Math.min(Math.max(extent / EXTENTS_PER_DOUBLING - 1, 0), MAX_SHIFT);
    return ((long) (extent - shift * EXTENTS_PER_DOUBLING) << shift) * BLOCK_BYTES;
  }

  static void putEntry(ByteBuffer table, int extent, long address, int key) {
    int at = extent * ENTRY_BYTES;
    table.putLong(at, address).putInt(at + Long.BYTES, key);
    table.putInt(at + CHECKSUM_AT, checksum(table, at));
  }

  static RegionKeys decode(ByteBuffer in) throws ProtocolException {
    RegionKeys region = new RegionKeys(in.getLong(), in.getLong(), in.getInt());
    if (region.limit <= 0 || region.limit > RegionMemory.MAX_BYTES) {
      throw new ProtocolException("a malformed answer, of a region of " + region.limit + " bytes");
    }
    region.learn(in, in.position(), in.remaining());
    return region;
  }

  /** Whether a range lies within one extent whose key is known. */
  boolean covers(long offset, int length) {
    return offset >= 0
        && offset < limit
        && length <= limit - offset
        && extentOf(offset) < keys.length
        && offset + length <= startOf(extentOf(offset) + 1);
  }

  /** Whether the table has, or will have, a key for this offset that the link has not read. */
  boolean lacks(long offset) {
    return offset >= 0 && offset < limit && extentOf(offset) >= keys.length;
  }

  long addressOf(long offset) {
    return bases[extentOf(offset)] + offset;
  }

  int keyOf(long offset) {
    return keys[extentOf(offset)];
  }

  /** Where the node's table has the entries that follow the known ones. */
  long unreadAddress() {
    return tableAddress + (long) keys.length * ENTRY_BYTES;
  }

  int unreadBytes() {
    return Math.min(extentOf(limit - 1) + 1 - keys.length, MAX_ENTRIES_PER_READ) * ENTRY_BYTES;
  }

  /** Takes the entries that follow the known ones, up to the first that is unwritten or torn. */
  void learn(ByteBuffer entries, int from, int bytes) {
    int end = from;
    while (end + ENTRY_BYTES <= from + bytes
        && entries.getInt(end + CHECKSUM_AT) == checksum(entries, end)) {
      end += ENTRY_BYTES;
    }
    int extent = keys.length;
    keys = Arrays.copyOf(keys, extent + (end - from) / ENTRY_BYTES);
    bases = Arrays.copyOf(bases, keys.length);
    for (int at = from; at < end; at += ENTRY_BYTES, extent++) {
      bases[extent] = entries.getLong(at) - startOf(extent);
      keys[extent] = entries.getInt(at + Long.BYTES);
    }
  }

  /** That of an entry of zeros is not zero, so an unwritten entry fails its check. */
  private static int checksum(ByteBuffer entries, int at) {
    CRC32C crc = new CRC32C();
    crc.update(entries.slice(at, CHECKSUM_AT));
    return (int) crc.getValue();
  }
}
