package io.batonkv.server.log;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.protocol.wire.ChangePage;
import io.batonkv.protocol.wire.Limits;
import java.nio.ByteBuffer;

/**
 * A record about what one shard keeps for the watchers of one prefix.
 *
 * <pre>
 *  0      1       2               4       12      20       28         36
 *  | kind | shard | prefix length | epoch | index | now ms | position | until ms | prefix | changes
 * </pre>
 *
 * <p>An <i>order to keep</i> has a place in the shard's order, so that every copy keeps the same
 * changes. It prolongs a history that still lasts at its time, and otherwise starts one at its
 * position. A <i>piece</i> has no place. It is part of a history that is copied in a snapshot or a
 * merge: the {@link ChangePage} entries that follow its position.
 */
public final class HistoryRecord extends LogRecord {
  private static final int SHARD = 1;
  private static final int PREFIX_LENGTH = 2;
  private static final int EPOCH = 4;
  private static final int INDEX = 12;
  private static final int NOW_MS = 20;
  private static final int POSITION = 28;
  private static final int UNTIL_MS = 36;
  private static final int PREFIX = 44;

  public static int bytesFor(int prefixLength) {
    return PREFIX + prefixLength;
  }

  public static HistoryRecord piece(
      int shard, byte[] prefix, long position, long untilMs, ByteBuffer changes) {
    int start = bytesFor(prefix.length);
    HistoryRecord record = new HistoryRecord();
    record.bytes = start + changes.limit();
    record.buffer = ByteBuffer.allocate(record.bytes).order(LITTLE_ENDIAN);
    record.buffer.put(LogFormat.HISTORY).put((byte) shard).putShort((short) prefix.length);
    record.buffer.putLong(POSITION, position).putLong(UNTIL_MS, untilMs).put(PREFIX, prefix);
    record.buffer.put(start, changes, 0, changes.limit());
    return record;
  }

  public static HistoryRecord keep(
      int shard, byte[] prefix, long position, long nowMs, long untilMs) {
    HistoryRecord record = piece(shard, prefix, position, untilMs, EMPTY);
    record.buffer.putLong(NOW_MS, nowMs);
    return record;
  }

  public HistoryRecord order(long epoch, long index) {
    buffer.putLong(at + EPOCH, epoch).putLong(at + INDEX, index);
    return this;
  }

  @Override
  public boolean wrap(ByteBuffer buffer, int at, int bytes) {
    if (bytes < PREFIX || buffer.get(at) != LogFormat.HISTORY) {
      return false;
    }
    this.buffer = buffer;
    this.at = at;
    this.bytes = bytes;
    int next = at + bytesFor(prefixLength());
    while (next < at + bytes) {
      ChangePage.Kind kind = ChangePage.kindAt(buffer, next, at + bytes);
      if (kind == null || !kind.isChange() || ChangePage.shard(buffer, next) != shard()) {
        return false;
      }
      next += ChangePage.bytes(buffer, next);
    }
    return next == at + bytes && prefixLength() <= Limits.MAX_KEY_BYTES;
  }

  @Override
  public boolean isOrdered() {
    return index() != 0;
  }

  @Override
  public int shard() {
    return Byte.toUnsignedInt(buffer.get(at + SHARD));
  }

  @Override
  public long epoch() {
    return buffer.getLong(at + EPOCH);
  }

  @Override
  public long index() {
    return buffer.getLong(at + INDEX);
  }

  public long nowMs() {
    return buffer.getLong(at + NOW_MS);
  }

  public long position() {
    return buffer.getLong(at + POSITION);
  }

  public long untilMs() {
    return buffer.getLong(at + UNTIL_MS);
  }

  public byte[] prefix() {
    byte[] prefix = new byte[prefixLength()];
    buffer.get(at + PREFIX, prefix);
    return prefix;
  }

  public ByteBuffer changes() {
    int start = bytesFor(prefixLength());
    return buffer.slice(at + start, bytes - start).order(LITTLE_ENDIAN);
  }

  private int prefixLength() {
    return Short.toUnsignedInt(buffer.getShort(at + PREFIX_LENGTH));
  }
}
