package io.batonkv.server.log;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Limits;
import io.batonkv.protocol.wire.Shards;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongConsumer;

/**
 * A view of one step of a transaction in one shard. A step that changes keys holds all of those
 * changes, so the log tells what happened to a key without looking back for a PREPARE.
 *
 * <pre>
 *  0      1       3       11      19        27       35         43            51     53
 *  | kind | shard | epoch | index | version | writer | sequence | transaction | home |
 *
 *  53                  55             57
 *  | participant count | forget count | participant ... | forgotten transaction (8) ... | write ...
 *
 *  participant:  | shard (2) | version of its intent (8) |
 *  write:        | key length (2) | value length (4), or -1 to delete | expiry (8) | key | value |
 * </pre>
 *
 * <p>All of its writes have its version. A transaction is named by its home shard and a number.
 */
public final class TransactionRecord extends LogRecord {
  /** In the order of their codes, from {@link LogFormat#FIRST_TRANSACTION}. */
  public enum Kind {
    /** Its writes are an <i>intent</i>, which its version names. They lock their keys. */
    PREPARE,
    /**
     * Its writes take effect, and the intent with its version, if there is one, ends. With
     * participants, it is also the <i>decision</i> that their intents are to be committed.
     */
    COMMIT,
    /** The intent with its version ends. */
    ABORT
  }

  /** An intent in another shard. */
  public record IntentName(int shard, long version) {}

  private static final Kind[] KINDS = Kind.values();
  private static final int SHARD = 1;
  private static final int EPOCH = 3;
  private static final int INDEX = 11;
  private static final int VERSION = 19;
  private static final int WRITER = 27;
  private static final int SEQUENCE = 35;
  private static final int TRANSACTION = 43;
  private static final int HOME = 51;
  private static final int PARTICIPANT_COUNT = 53;
  private static final int FORGET_COUNT = 55;
  private static final int HEADER_BYTES = 57;
  private static final int PARTICIPANT_BYTES = 10;
  private static final int WRITE_HEADER_BYTES = 14;
  private static final int DELETED = -1;

  private final Item item = new Item();

  public static int bytesForWrite(int keyLength, int valueLength) {
    return WRITE_HEADER_BYTES + keyLength + valueLength;
  }

  /**
   * Begins one in a buffer of its own, to which the caller then adds exactly so many bytes of
   * writes.
   *
   * @param forgotten earlier decisions of this shard, which all their participants have obeyed
   */
  @SuppressWarnings("EnumOrdinal") // The order is the code: new kinds go last.
  public static TransactionRecord begin(
      Kind kind,
      int shard,
      long version,
      List<IntentName> participants,
      long[] forgotten,
      int writeBytes) {
    int bytes =
        HEADER_BYTES
            + participants.size() * PARTICIPANT_BYTES
            + forgotten.length * Long.BYTES
            + writeBytes;
    ByteBuffer out = ByteBuffer.allocate(bytes).order(LITTLE_ENDIAN);
    out.put((byte) (LogFormat.FIRST_TRANSACTION + kind.ordinal())).putShort((short) shard);
    out.putLong(VERSION, version).position(PARTICIPANT_COUNT);
    out.putShort((short) participants.size()).putShort((short) forgotten.length);
    participants.forEach(each -> out.putShort((short) each.shard).putLong(each.version));
    for (long transaction : forgotten) {
      out.putLong(transaction);
    }
    return over(out);
  }

  /** A delete's item has no value. */
  public void addWrite(boolean delete, Item write) {
    buffer.putShort((short) write.keyLength()).putInt(delete ? DELETED : write.valueLength());
    write.copyKeyAndValue(buffer, buffer.putLong(write.expiresAtMs()).position());
    buffer.position(buffer.position() + write.keyLength() + write.valueLength());
  }

  /** Adds all the writes of another. */
  public void addWrites(TransactionRecord other) {
    buffer.put(other.buffer.slice(other.firstWrite(), other.writeBytes()));
  }

  public TransactionRecord name(int home, long transaction) {
    buffer.putShort(at + HOME, (short) home).putLong(at + TRANSACTION, transaction);
    return this;
  }

  /** The client's request, so that a retry of it finds its result. */
  public TransactionRecord origin(long writer, long sequence) {
    buffer.putLong(at + WRITER, writer).putLong(at + SEQUENCE, sequence);
    return this;
  }

  public TransactionRecord order(long epoch, long index) {
    buffer.putLong(at + EPOCH, epoch).putLong(at + INDEX, index);
    return this;
  }

  /** A copy if it is a PREPARE, which outlives the buffer that it is read from, and else itself. */
  public TransactionRecord toKeep() {
    return kind() == Kind.PREPARE ? copy() : this;
  }

  /** The same record in a buffer of its own. */
  public TransactionRecord copy() {
    ByteBuffer own = ByteBuffer.allocate(bytes).order(LITTLE_ENDIAN);
    copyTo(own, 0);
    return over(own);
  }

  @Override
  public boolean wrap(ByteBuffer buffer, int at, int bytes) {
    this.buffer = buffer;
    this.at = at;
    this.bytes = bytes;
    return bytes >= HEADER_BYTES
        && code() >= 0
        && code() < KINDS.length
        && shard() < Shards.COUNT
        && home() < Shards.COUNT
        && writeBytes() >= 0
        && hasValidParticipants()
        && hasValidWrites();
  }

  @Override
  public void release() {
    super.release();
    item.key(EMPTY, 0, 0).value(EMPTY, 0, 0);
  }

  public Kind kind() {
    return KINDS[code()];
  }

  @Override
  public boolean isOrdered() {
    return index() != 0;
  }

  @Override
  public int shard() {
    return unsignedShortAt(at + SHARD);
  }

  @Override
  public long epoch() {
    return buffer.getLong(at + EPOCH);
  }

  @Override
  public long index() {
    return buffer.getLong(at + INDEX);
  }

  public long version() {
    return buffer.getLong(at + VERSION);
  }

  /** Zero unless this is the record that answers a client. */
  public long writer() {
    return buffer.getLong(at + WRITER);
  }

  public long sequence() {
    return buffer.getLong(at + SEQUENCE);
  }

  public long transaction() {
    return buffer.getLong(at + TRANSACTION);
  }

  public int home() {
    return unsignedShortAt(at + HOME);
  }

  public boolean isDecision() {
    return participantCount() > 0;
  }

  public List<IntentName> participants() {
    List<IntentName> participants = new ArrayList<>(participantCount());
    for (int i = at + HEADER_BYTES; i < firstForgotten(); i += PARTICIPANT_BYTES) {
      participants.add(new IntentName(unsignedShortAt(i), buffer.getLong(i + Short.BYTES)));
    }
    return participants;
  }

  public void forEachForgotten(LongConsumer action) {
    for (int i = firstForgotten(); i < firstWrite(); i += Long.BYTES) {
      action.accept(buffer.getLong(i));
    }
  }

  public int writeBytes() {
    return at + bytes - firstWrite();
  }

  @Override
  public void forEachWrite(WriteVisitor visitor) {
    if (kind() == Kind.COMMIT) {
      forEachKey(visitor);
    }
  }

  /** Visits its writes, whether they take effect or are only intended. */
  public void forEachKey(WriteVisitor visitor) {
    for (int i = firstWrite(); i < at + bytes; ) {
      boolean delete = buffer.getInt(i + Short.BYTES) == DELETED;
      i = viewWrite(i);
      visitor.onWrite(item.keyHash(), delete ? KeyChange.Kind.DELETE : KeyChange.Kind.PUT, item);
    }
  }

  private static TransactionRecord over(ByteBuffer own) {
    TransactionRecord record = new TransactionRecord();
    record.buffer = own;
    record.bytes = own.capacity();
    return record;
  }

  /** Points the item at a write, and returns the offset after it. */
  private int viewWrite(int write) {
    int keyLength = buffer.getShort(write);
    int valueLength = Math.max(0, buffer.getInt(write + Short.BYTES));
    item.key(buffer, write + WRITE_HEADER_BYTES, keyLength)
        .value(buffer, write + WRITE_HEADER_BYTES + keyLength, valueLength)
        .stamp(version(), buffer.getLong(write + Short.BYTES + Integer.BYTES));
    return write + bytesForWrite(keyLength, valueLength);
  }

  private boolean hasValidParticipants() {
    for (int i = at + HEADER_BYTES; i < firstForgotten(); i += PARTICIPANT_BYTES) {
      if (unsignedShortAt(i) >= Shards.COUNT) {
        return false;
      }
    }
    return true;
  }

  private boolean hasValidWrites() {
    int end = at + bytes;
    for (int i = firstWrite(); i < end; ) {
      if (end - i < WRITE_HEADER_BYTES) {
        return false;
      }
      i = viewWrite(i);
      if (!Limits.isEntry(item.keyLength(), item.valueLength())
          || i > end
          || Shards.of(item.keyHash()) != shard()) {
        return false;
      }
    }
    return true;
  }

  private int code() {
    return buffer.get(at) - LogFormat.FIRST_TRANSACTION;
  }

  private int participantCount() {
    return unsignedShortAt(at + PARTICIPANT_COUNT);
  }

  private int firstForgotten() {
    return at + HEADER_BYTES + participantCount() * PARTICIPANT_BYTES;
  }

  private int firstWrite() {
    return firstForgotten() + unsignedShortAt(at + FORGET_COUNT) * Long.BYTES;
  }

  private int unsignedShortAt(int offset) {
    return Short.toUnsignedInt(buffer.getShort(offset));
  }
}
