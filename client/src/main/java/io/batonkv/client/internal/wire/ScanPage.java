package io.batonkv.client.internal.wire;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.nio.ByteBuffer;
import java.util.Objects;

/**
 * The payload of a scan's reply. The cursor for the next page is the reply's number, a position
 * that only the node understands, together with the last key that was looked at there.
 *
 * <pre>
 *  page:   | last key's length (2) | last key | entry ...
 *  entry:  | key length (2) | value length (4) | version (8) | key | value |
 * </pre>
 */
public final class ScanPage {
  public static final long FIRST = 0;
  public static final long END = -1;

  private static final int ENTRY_HEADER_BYTES = 14;

  /** Gets a page's entries. */
  public interface Visitor {
    void onEntry(byte[] key, byte[] value, long version);
  }

  private ScanPage() {}

  public static int headerBytes(byte[] lastKey) {
    return Short.BYTES + lastKey.length;
  }

  public static int entryBytes(byte[] key, int valueLength) {
    return ENTRY_HEADER_BYTES + key.length + valueLength;
  }

  /** Returns the offset of the first entry. */
  public static int putHeader(ByteBuffer to, int at, byte[] lastKey) {
    to.putShort(at, (short) lastKey.length).put(at + Short.BYTES, lastKey);
    return at + headerBytes(lastKey);
  }

  /** Returns the offset at which the value goes. */
  public static int putEntry(ByteBuffer to, int at, byte[] key, int valueLength, long version) {
    to.putShort(at, (short) key.length).putInt(at + 2, valueLength).putLong(at + 6, version);
    to.put(at + ENTRY_HEADER_BYTES, key);
    return at + entryBytes(key, 0);
  }

  /**
   * Visits the entries, and returns the last key. Throws an unchecked exception if it is cut short.
   */
  public static byte[] read(ByteBuffer buffer, int offset, int length, Visitor visitor) {
    ByteBuffer page = buffer.slice(offset, length).order(LITTLE_ENDIAN);
    byte[] lastKey = take(page, page.getShort());
    while (page.hasRemaining()) {
      int keyLength = page.getShort();
      int valueLength = page.getInt();
      long version = page.getLong();
      visitor.onEntry(take(page, keyLength), take(page, valueLength), version);
    }
    return lastKey;
  }

  private static byte[] take(ByteBuffer page, int length) {
    Objects.checkFromIndexSize(page.position(), length, page.limit());
    byte[] bytes = new byte[length];
    page.get(bytes);
    return bytes;
  }
}
