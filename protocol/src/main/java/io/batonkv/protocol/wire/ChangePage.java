package io.batonkv.protocol.wire;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The payload of a reply to {@link Operation#WATCH} or {@link Operation#MARK}: the {@link ShardSet}
 * of those that must be asked of another worker, and then entries. A node keeps changes in this
 * form too.
 *
 * <pre>
 *  0      1       2            4              8          16        24       32
 *  | kind | shard | key length | value length | position | version | expiry | key | value
 * </pre>
 *
 * <p>A change has the {@link WatchPosition} that follows it. Its expiry is in cluster time, which
 * is ahead of the wall clock by the reply's number.
 */
public final class ChangePage {
  public static final int HEADER_BYTES = 32;

  /** What an entry says, in the order of the codes. Only the first three have a key. */
  public enum Kind {
    PUT,
    DELETE,

    /** The key has a new expiry. Only the history of the empty prefix has these. */
    TOUCH,

    /** The shard's changes end at this position. */
    END,

    /** The same, and a transaction that has yet to end holds some of the shard's keys. */
    LOCKED,

    /** The shard can log nothing, and so has no history. The position lasts until it does log. */
    FROZEN,

    FROZEN_LOCKED,

    /** Changes after the position that was asked for have been dropped, to make room. */
    BEHIND,

    /** The shard's history does not have the position that was asked for, and never had. */
    UNKNOWN,

    /** The prefix is new, and the node has as many in use as it can: the position says how many. */
    TOO_MANY_PREFIXES;

    public boolean isLocked() {
      return this == LOCKED || this == FROZEN_LOCKED;
    }

    public boolean isFrozen() {
      return this == FROZEN || this == FROZEN_LOCKED;
    }

    public boolean isChange() {
      return this == PUT || this == DELETE || this == TOUCH;
    }
  }

  private static final Kind[] KINDS = Kind.values();

  private ChangePage() {}

  public static int bytesFor(Item change) {
    return HEADER_BYTES + change.keyLength() + change.valueLength();
  }

  /** Writes an entry with no key at the buffer's position, and advances that. */
  public static void putMark(ByteBuffer to, Kind kind, int shard, long position) {
    putHeader(to, kind, shard, 0, 0).putLong(position).putLong(0).putLong(0);
  }

  /** Writes a change at the buffer's position, and advances that. */
  public static void putChange(ByteBuffer to, Kind kind, int shard, long position, Item change) {
    putHeader(to, kind, shard, change.keyLength(), change.valueLength());
    to.putLong(position).putLong(change.version()).putLong(change.expiresAtMs());
    change.copyKeyAndValue(to, to.position());
    to.position(to.position() + change.keyLength() + change.valueLength());
  }

  /** The kind of the entry at an offset, or null unless a whole one lies before {@code end}. */
  public static @Nullable Kind kindAt(ByteBuffer in, int at, int end) {
    int code = end - at < HEADER_BYTES ? -1 : in.get(at);
    if (code < 0 || code >= KINDS.length) {
      return null;
    }
    boolean sound =
        KINDS[code].isChange()
            ? Limits.isEntry(keyLength(in, at), valueLength(in, at))
            : keyLength(in, at) == 0 && valueLength(in, at) == 0;
    return sound && bytes(in, at) <= end - at ? KINDS[code] : null;
  }

  public static int bytes(ByteBuffer in, int at) {
    return HEADER_BYTES + keyLength(in, at) + valueLength(in, at);
  }

  public static int shard(ByteBuffer in, int at) {
    return Byte.toUnsignedInt(in.get(at + 1));
  }

  public static int keyLength(ByteBuffer in, int at) {
    return in.getShort(at + 2);
  }

  public static int valueLength(ByteBuffer in, int at) {
    return in.getInt(at + 4);
  }

  public static long position(ByteBuffer in, int at) {
    return in.getLong(at + 8);
  }

  public static long version(ByteBuffer in, int at) {
    return in.getLong(at + 16);
  }

  public static long expiresAtMs(ByteBuffer in, int at) {
    return in.getLong(at + 24);
  }

  @SuppressWarnings("EnumOrdinal") // The order is the code: new kinds go last.
  private static ByteBuffer putHeader(
      ByteBuffer to, Kind kind, int shard, int keyLength, int valueLength) {
    to.put((byte) kind.ordinal()).put((byte) shard);
    return to.putShort((short) keyLength).putInt(valueLength);
  }
}
