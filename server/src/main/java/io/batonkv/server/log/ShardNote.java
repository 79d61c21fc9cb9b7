package io.batonkv.server.log;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.protocol.wire.Shards;
import java.nio.ByteBuffer;

/**
 * A record about a shard that is not a change to a key. A shard that is wiped, or copied from its
 * primary, needs these.
 *
 * <pre>
 *  0      1       3        11         19             27                   35
 *  | kind | shard | epoch  | index    | last version | forgotten sequence |   the shard's position
 *  | kind | shard | writer | sequence | result       | 0                  |   a write that was done
 * </pre>
 */
public final class ShardNote extends LogRecord {
  public static final int BYTES = 35;

  /** The epoch of a shard of which the node has only a part. It is lower than any other. */
  public static final long INCOMPLETE = -1;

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
    return fill(LogFormat.POSITION, shard, epoch, index, lastVersion, forgotten);
  }

  public ShardNote result(int shard, long writer, long sequence, long result) {
    return fill(LogFormat.RESULT, shard, writer, sequence, result, 0);
  }

  @Override
  public boolean wrap(ByteBuffer buffer, int at, int bytes) {
    this.buffer = buffer;
    this.at = at;
    this.bytes = bytes;
    return bytes == BYTES
        && (isPosition() || buffer.get(at) == LogFormat.RESULT)
        && shard() < Shards.COUNT;
  }

  public boolean isPosition() {
    return buffer.get(at) == LogFormat.POSITION;
  }

  public int shard() {
    return Short.toUnsignedInt(buffer.getShort(at + SHARD));
  }

  public long epoch() {
    return field(0);
  }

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

  private long field(int number) {
    return buffer.getLong(at + FIELDS + number * Long.BYTES);
  }

  private ShardNote fill(byte kind, int shard, long a, long b, long c, long d) {
    buffer.clear().put(kind).putShort((short) shard).putLong(a).putLong(b).putLong(c).putLong(d);
    return this;
  }
}
