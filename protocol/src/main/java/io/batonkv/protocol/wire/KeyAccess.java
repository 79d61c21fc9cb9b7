package io.batonkv.protocol.wire;

import java.net.ProtocolException;
import java.nio.ByteBuffer;

/**
 * A cursor over what a transaction did to each of its keys, which is the value of a {@link
 * Operation#COMMIT}. The accesses lie end to end, in the order of their shards.
 *
 * <pre>
 *  0      1            3              7      15    23            31
 *  | kind | key length | value length | seen | ttl | seen expiry | key ... | value ...
 * </pre>
 *
 * <p><i>Seen</i> is the version that the transaction read, or a negative {@linkplain Status#ABSENT
 * stamp of absence}, or {@link #UNREAD}. The <i>ttl</i> is in ms, or 0 for none, or else minus the
 * time of the expiry. A change to the expiry alone is a conflict only if the transaction gives the
 * one that it has seen. So is an absent key that has come and gone, whose expiry is then 0. Both
 * times are by the wall clock.
 */
public final class KeyAccess {
  public static final long UNREAD = 0;
  public static final long ANY_EXPIRY = -1;

  /** In the year 4199. */
  private static final long MAX_EXPIRY_MS = 1L << 46;

  private static final int HEADER_BYTES = 31;

  /** The most that all of one transaction's accesses take. */
  static final int MAX_BYTES =
      Limits.MAX_TRANSACTION_BYTES + Limits.MAX_TRANSACTION_KEYS * HEADER_BYTES;

  /** In the order of their codes. */
  public enum Kind {
    READ,
    PUT,
    DELETE
  }

  private static final Kind[] KINDS = Kind.values();

  private final ByteBuffer buffer;
  private int start;
  private int end;
  private long keyHash;

  /** Starts before the first access in the buffer, which has nothing else from 0 to its limit. */
  public KeyAccess(ByteBuffer buffer) {
    this.buffer = buffer;
  }

  public static int bytesFor(int keyLength, int valueLength) {
    return HEADER_BYTES + keyLength + valueLength;
  }

  /** Writes one at the buffer's position, and advances that. */
  @SuppressWarnings("EnumOrdinal") // The order is the code.
  public static void put(
      ByteBuffer to, Kind kind, byte[] key, byte[] value, long seen, long seenExpiry, long ttlMs) {
    to.put((byte) kind.ordinal()).putShort((short) key.length).putInt(value.length);
    to.putLong(seen).putLong(ttlMs).putLong(seenExpiry).put(key).put(value);
  }

  /** Checks every field against its limit, so it comes before a cursor over bytes from a peer. */
  public static void checkAll(ByteBuffer buffer) throws ProtocolException {
    KeyAccess access = new KeyAccess(buffer);
    int shard = 0;
    for (int count = 1; access.end < buffer.limit(); count++) {
      if (count > Limits.MAX_TRANSACTION_KEYS
          || !access.hasValidNext()
          || !access.next()
          || access.shard() < shard) {
        throw new ProtocolException("a transaction that is malformed at its key " + count);
      }
      shard = access.shard();
    }
  }

  /** Moves to the next access, unless there is none. */
  public boolean next() {
    if (end == buffer.limit()) {
      return false;
    }
    start = end;
    end = start + bytesFor(keyLength(), valueLength());
    keyHash = Hash.ofKey(buffer, keyOffset(), keyLength());
    return true;
  }

  public Kind kind() {
    return KINDS[buffer.get(start)];
  }

  public boolean isWrite() {
    return kind() != Kind.READ;
  }

  public long seen() {
    return buffer.getLong(start + 7);
  }

  public long ttlMs() {
    return buffer.getLong(start + 15);
  }

  public long seenExpiry() {
    return buffer.getLong(start + 23);
  }

  public boolean mustHaveStayedAbsent() {
    return seen() < 0 && seenExpiry() != ANY_EXPIRY;
  }

  public long keyHash() {
    return keyHash;
  }

  public int shard() {
    return Shards.of(keyHash);
  }

  public ByteBuffer buffer() {
    return buffer;
  }

  public int keyOffset() {
    return start + HEADER_BYTES;
  }

  public int keyLength() {
    return buffer.getShort(start + 1);
  }

  /** The value follows the key. */
  public int valueLength() {
    return buffer.getInt(start + 3);
  }

  /** The offset of this access. */
  public int start() {
    return start;
  }

  private boolean hasValidNext() {
    start = end;
    int rest = buffer.limit() - start;
    return rest >= HEADER_BYTES
        && Byte.toUnsignedInt(buffer.get(start)) < KINDS.length
        && Limits.isEntry(keyLength(), valueLength())
        && (kind() == Kind.PUT || valueLength() == 0)
        && bytesFor(keyLength(), valueLength()) <= rest
        && ttlMs() >= -MAX_EXPIRY_MS
        && ttlMs() <= Limits.MAX_TTL_MS;
  }
}
