package io.batonkv.server.log;

import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Limits;
import io.batonkv.protocol.wire.Shards;
import java.nio.ByteBuffer;

/**
 * A view of one put, delete or touch. It holds the outcome and not the request, so applying it
 * needs no other state, and applying it twice does no harm.
 *
 * <pre>
 *  0      1            3       11      19        27       35       43         51       59
 *  | kind | key length | epoch | index | version | expiry | writer | sequence | result | key | value
 * </pre>
 *
 * <p>The epoch and index order it in its key's shard. The writer, unless zero, and sequence name
 * the request that made it, and the result is the number that was replied.
 */
public final class KeyChange extends LogRecord {
  /** What it does to its key. Only a put has a value. */
  public enum Kind {
    PUT(LogFormat.PUT),
    DELETE(LogFormat.DELETE),
    /** Sets the expiry of the entry that has this version. */
    TOUCH(LogFormat.TOUCH);

    private final byte code;

    Kind(byte code) {
      this.code = code;
    }
  }

  private static final int KEY_LENGTH = 1;
  private static final int EPOCH = 3;
  private static final int INDEX = 11;
  private static final int VERSION = 19;
  private static final int EXPIRES_AT_MS = 27;
  private static final int WRITER = 35;
  private static final int SEQUENCE = 43;
  private static final int RESULT = 51;
  private static final int KEY = 59;

  private final Item item = new Item();

  public static int bytesFor(int keyLength, int valueLength) {
    return KEY + keyLength + valueLength;
  }

  /** Writes one into a little-endian buffer. */
  public KeyChange encode(ByteBuffer to, int at, Kind kind, Item from) {
    to.put(at, kind.code);
    to.putShort(at + KEY_LENGTH, (short) from.keyLength());
    to.putLong(at + VERSION, from.version()).putLong(at + EXPIRES_AT_MS, from.expiresAtMs());
    from.copyKeyAndValue(to, at + KEY);
    return view(to, at, bytesFor(from.keyLength(), from.valueLength()));
  }

  public KeyChange order(long epoch, long index) {
    buffer.putLong(at + EPOCH, epoch).putLong(at + INDEX, index);
    return this;
  }

  public KeyChange origin(long writer, long sequence, long result) {
    buffer.putLong(at + WRITER, writer).putLong(at + SEQUENCE, sequence);
    buffer.putLong(at + RESULT, result);
    return this;
  }

  /** Makes it part of a merge or an erasure: no request's, and outside the order. */
  public KeyChange unordered() {
    return order(0, 0).origin(0, 0, 0);
  }

  @Override
  public int shard() {
    return Shards.of(item.keyHash());
  }

  @Override
  public boolean isOrdered() {
    return index() != 0;
  }

  @Override
  public boolean wrap(ByteBuffer buffer, int at, int bytes) {
    if (bytes <= KEY) {
      return false;
    }
    byte kind = buffer.get(at);
    int keyLength = buffer.getShort(at + KEY_LENGTH);
    int valueLength = bytes - KEY - keyLength;
    boolean valid =
        Limits.isEntry(keyLength, valueLength)
            && (kind == LogFormat.PUT
                || ((kind == LogFormat.DELETE || kind == LogFormat.TOUCH) && valueLength == 0));
    if (valid) {
      view(buffer, at, bytes);
    }
    return valid;
  }

  @Override
  public void release() {
    super.release();
    item.key(EMPTY, 0, 0).value(EMPTY, 0, 0);
  }

  /** The key, and unless this is a delete, the entry. */
  public Item item() {
    return item;
  }

  public Kind kind() {
    return buffer.get(at) == LogFormat.PUT ? Kind.PUT : isDelete() ? Kind.DELETE : Kind.TOUCH;
  }

  @Override
  public void forEachWrite(WriteVisitor visitor) {
    visitor.onWrite(item.keyHash(), kind(), item);
  }

  public boolean isDelete() {
    return buffer.get(at) == LogFormat.DELETE;
  }

  @Override
  public long epoch() {
    return buffer.getLong(at + EPOCH);
  }

  @Override
  public long index() {
    return buffer.getLong(at + INDEX);
  }

  public long writer() {
    return buffer.getLong(at + WRITER);
  }

  public long sequence() {
    return buffer.getLong(at + SEQUENCE);
  }

  public long result() {
    return buffer.getLong(at + RESULT);
  }

  private KeyChange view(ByteBuffer buffer, int at, int bytes) {
    this.buffer = buffer;
    this.at = at;
    this.bytes = bytes;
    int keyLength = buffer.getShort(at + KEY_LENGTH);
    item.key(buffer, at + KEY, keyLength)
        .value(buffer, at + KEY + keyLength, bytes - KEY - keyLength)
        .stamp(buffer.getLong(at + VERSION), buffer.getLong(at + EXPIRES_AT_MS));
    return this;
  }
}
