package io.batonkv.server.log;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.protocol.wire.Shards;
import java.nio.ByteBuffer;

/**
 * A record about a shard that is not a change to a key.
 *
 * <pre>
 *  0      1       3        11         19             27                   35
 *  | kind | shard | epoch  | index    | last version | forgotten sequence |
 *  | kind | shard | writer | sequence | result       | 0                  |   a RESULT
 * </pre>
 */
public final class ShardNote extends LogRecord {
  public static final int BYTES = 35;

  /** The epoch of a shard that is being erased. It is lower than any other. */
  public static final long INCOMPLETE = -1;

  /** In the order of their codes, from {@link LogFormat#FIRST_NOTE}. Unused fields are zero. */
  public enum Kind {
    /** The shard's log starts again from this position, at the end of a merge or of an erasure. */
    POSITION,
    /** A write that was done, copied along with a shard. */
    RESULT,
    /** The copy follows no primary of an earlier epoch, and applies only what is committed. */
    FENCE,
    /** A primary's first record in its epoch. It takes an index, as a change does. */
    EPOCH,
    /** The records up to this index are committed. */
    COMMIT,
    /** The records after this index were never committed, and are void. */
    CUT,
    /** The primary's entries are about to be merged into the copy, which keeps its position. */
    MERGE
  }

  private static final Kind[] KINDS = Kind.values();
  private static final int SHARD = 1;
  private static final int FIELDS = 3;

  /** One with a buffer of its own, to be filled in. */
  public static ShardNote blank() {
    ShardNote note = new ShardNote();
    note.buffer = ByteBuffer.allocate(BYTES).order(LITTLE_ENDIAN);
    note.bytes = BYTES;
    return note;
  }

  public ShardNote position(int shard, long epoch, long index, long lastVersion, long forgotten) {
    return fill(Kind.POSITION, shard, epoch, index, lastVersion, forgotten);
  }

  public ShardNote result(int shard, long writer, long sequence, long result) {
    return fill(Kind.RESULT, shard, writer, sequence, result, 0);
  }

  public ShardNote fence(int shard, long epoch) {
    return fill(Kind.FENCE, shard, epoch, 0, 0, 0);
  }

  public ShardNote beginEpoch(int shard, long epoch, long index, long lastVersion) {
    return fill(Kind.EPOCH, shard, epoch, index, lastVersion, 0);
  }

  public ShardNote commit(int shard, long index) {
    return fill(Kind.COMMIT, shard, 0, index, 0, 0);
  }

  public ShardNote cut(int shard, long index) {
    return fill(Kind.CUT, shard, 0, index, 0, 0);
  }

  public ShardNote merge(int shard) {
    return fill(Kind.MERGE, shard, 0, 0, 0, 0);
  }

  @Override
  public boolean wrap(ByteBuffer buffer, int at, int bytes) {
    this.buffer = buffer;
    this.at = at;
    this.bytes = bytes;
    return bytes == BYTES && code() >= 0 && code() < KINDS.length && shard() < Shards.COUNT;
  }

  public Kind kind() {
    return KINDS[code()];
  }

  @Override
  public boolean isOrdered() {
    return kind() == Kind.EPOCH;
  }

  @Override
  public int shard() {
    return Short.toUnsignedInt(buffer.getShort(at + SHARD));
  }

  @Override
  public long epoch() {
    return field(0);
  }

  @Override
  public long index() {
    return field(1);
  }

  public long lastVersion() {
    return field(2);
  }

  public long forgotten() {
    return field(3);
  }

  public long writer() {
    return field(0);
  }

  public long sequence() {
    return field(1);
  }

  public long result() {
    return field(2);
  }

  private int code() {
    return buffer.get(at) - LogFormat.FIRST_NOTE;
  }

  private long field(int number) {
    return buffer.getLong(at + FIELDS + number * Long.BYTES);
  }

  @SuppressWarnings("EnumOrdinal") // The order is the code: new kinds go last.
  private ShardNote fill(Kind kind, int shard, long a, long b, long c, long d) {
    buffer.clear().put((byte) (LogFormat.FIRST_NOTE + kind.ordinal())).putShort((short) shard);
    buffer.putLong(a).putLong(b).putLong(c).putLong(d);
    return this;
  }
}
