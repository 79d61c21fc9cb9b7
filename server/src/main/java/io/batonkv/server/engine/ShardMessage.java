package io.batonkv.server.engine;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.protocol.wire.KeyAccess;
import io.batonkv.server.log.TransactionRecord;
import java.net.ProtocolException;
import java.nio.ByteBuffer;

/**
 * What a transaction's coordinator and its other shards say to each other. It goes to the shard's
 * primary, which gives one {@link Answer}. Any status that is not named below means "not now".
 *
 * <pre>
 *  0      1      2             10       18       22
 *  | kind | home | transaction | number | charge | {@link KeyAccess} ...
 * </pre>
 *
 * @param charge what all the puts of the transaction count for in the {@link Capacity}. A cache
 *     makes that much room at once, since a step cannot wait for room while the others keep theirs.
 * @param accesses those of the shard, from 0 to the limit. Nobody changes them.
 */
public record ShardMessage(
    Kind kind,
    int shard,
    int home,
    long transaction,
    long number,
    int charge,
    ByteBuffer accesses) {
  /** In the order of their codes. */
  public enum Kind {
    /**
     * Checks and locks the written keys for the ticket that is the number. OK comes with the
     * version of the intent, once that is committed. CONFLICT and FULL are final.
     */
    PREPARE,
    /** OK if the keys that were only read are unchanged and unlocked, and otherwise CONFLICT. */
    VALIDATE,
    /** The number is the version of an intent. OK says that it has ended, now or earlier. */
    COMMIT,
    ABORT,
    /** To the home shard: ABSENT says that the transaction has not committed, and never will. */
    INQUIRE
  }

  private static final Kind[] KINDS = Kind.values();
  private static final ByteBuffer NO_ACCESSES = ByteBuffer.allocate(0);
  private static final int HEADER_BYTES = 22;

  static ShardMessage resolve(TransactionRecord.IntentName intent, boolean commit) {
    return new ShardMessage(
        commit ? Kind.COMMIT : Kind.ABORT, intent.shard(), 0, 0, intent.version(), 0, NO_ACCESSES);
  }

  static ShardMessage inquire(int home, long transaction) {
    return new ShardMessage(Kind.INQUIRE, home, home, transaction, 0, 0, NO_ACCESSES);
  }

  /** The message is valid for as long as the bytes are. */
  public static ShardMessage decode(int shard, ByteBuffer in, int at, int bytes)
      throws ProtocolException {
    if (bytes < HEADER_BYTES || Byte.toUnsignedInt(in.get(at)) >= KINDS.length) {
      throw new ProtocolException("a malformed step of a transaction, of " + bytes + " bytes");
    }
    ByteBuffer accesses = in.slice(at + HEADER_BYTES, bytes - HEADER_BYTES).order(LITTLE_ENDIAN);
    KeyAccess.checkAll(accesses);
    for (KeyAccess access = new KeyAccess(accesses); access.next(); ) {
      if (access.shard() != shard) {
        throw new ProtocolException("a key of shard " + access.shard() + " for shard " + shard);
      }
    }
    return new ShardMessage(
        KINDS[in.get(at)],
        shard,
        Byte.toUnsignedInt(in.get(at + 1)),
        in.getLong(at + 2),
        in.getLong(at + 10),
        in.getInt(at + 18),
        accesses);
  }

  public int bytes() {
    return HEADER_BYTES + accesses.limit();
  }

  @SuppressWarnings("EnumOrdinal") // The order is the code.
  public void encode(ByteBuffer out, int at) {
    out.put(at, (byte) kind.ordinal()).put(at + 1, (byte) home);
    out.putLong(at + 2, transaction).putLong(at + 10, number).putInt(at + 18, charge);
    out.put(at + HEADER_BYTES, accesses, 0, accesses.limit());
  }
}
