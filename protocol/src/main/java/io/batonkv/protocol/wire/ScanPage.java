package io.batonkv.protocol.wire;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.net.ProtocolException;
import java.nio.ByteBuffer;

/**
 * A page of a scan or a range. Its mark, with the reply's number, says where the next page begins.
 *
 * <pre>
 *  page:   | mark's length (2) | mark | entry ...
 *  entry:  | key length (2) | value length (4) | version (8) | expiry ms (8) | key | value |
 * </pre>
 */
public final class ScanPage {
  public static final long FIRST = 0;
  public static final long END = -1;

  private static final int ENTRY_HEADER_BYTES = 22;

  /** Gets a page's entries. */
  public interface Visitor {
    /** The expiry is 0 if there is none. */
    void onEntry(byte[] key, byte[] value, long version, long expiresAtMs);
  }

  private ScanPage() {}

  /** A shard's keys are scanned in this order, and then by their bytes. It is never negative. */
  public static long positionOf(long keyHash) {
    return keyHash << Shards.BITS >>> 1;
  }

  public static int headerBytes(byte[] mark) {
    return Short.BYTES + mark.length;
  }

  public static int entryBytes(int keyLength, int valueLength) {
    return ENTRY_HEADER_BYTES + keyLength + valueLength;
  }

  /** Returns the offset of the first entry. */
  public static int putHeader(ByteBuffer to, int at, byte[] mark) {
    to.putShort(at, (short) mark.length).put(at + Short.BYTES, mark);
    return at + headerBytes(mark);
  }

  /** Returns the offset at which the key and then the value go. */
  public static int putEntry(
      ByteBuffer to, int at, int keyLength, int valueLength, long version, long expiresAtMs) {
    to.putShort(at, (short) keyLength).putInt(at + 2, valueLength).putLong(at + 6, version);
    to.putLong(at + 14, expiresAtMs);
    return at + ENTRY_HEADER_BYTES;
  }

  /** Visits the entries, and returns the mark. */
  public static byte[] read(ByteBuffer buffer, int offset, int length, Visitor visitor)
      throws ProtocolException {
    ByteBuffer page = buffer.slice(offset, length).order(LITTLE_ENDIAN);
    byte[] mark = take(page, having(page, Short.BYTES).getShort(), 0, ScanMark.MAX_BYTES);
    while (page.hasRemaining()) {
      int keyLength = having(page, ENTRY_HEADER_BYTES).getShort();
      int valueLength = page.getInt();
      long version = page.getLong();
      long expiresAtMs = page.getLong();
      byte[] key = take(page, keyLength, 1, Limits.MAX_KEY_BYTES);
      byte[] value = take(page, valueLength, 0, Limits.MAX_VALUE_BYTES);
      visitor.onEntry(key, value, version, expiresAtMs);
    }
    return mark;
  }

  private static byte[] take(ByteBuffer page, int length, int min, int max)
      throws ProtocolException {
    if (length < min || length > max) {
      throw new ProtocolException("a scan's page with a length of " + length);
    }
    having(page, length);
    byte[] bytes = new byte[length];
    page.get(bytes);
    return bytes;
  }

  private static ByteBuffer having(ByteBuffer page, int bytes) throws ProtocolException {
    if (page.remaining() < bytes) {
      throw new ProtocolException("a scan's page that is cut short at " + page.limit() + " bytes");
    }
    return page;
  }
}
