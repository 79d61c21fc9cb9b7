package io.batonkv.protocol.wire;

import java.net.ProtocolException;

/**
 * How a request ended. All but {@link #OK} and {@link #INTERRUPTED} mean that it changed nothing.
 */
public enum Status {
  OK(1),
  /**
   * After a GET, the number is a negative <i>stamp of absence</i>. If two GETs of a key have the
   * same stamp, the key did not come and go between them.
   */
  ABSENT(2),
  /** The version was not the one that the request named. */
  CONFLICT(3),
  /** The reply's number is the node's limit on data, in bytes, or 0 if its disk is full. */
  FULL(4),
  NOT_A_NUMBER(5),
  OVERFLOW(6),
  /** The reply would be large: ask again with {@link Request#LARGE_REPLY}. */
  REPLY_TOO_LARGE(7),
  /**
   * The node cannot tell whether it has seen this {@link Request#sequence} before. The reply's
   * number is a sequence above which it can.
   */
  FORGOTTEN(8),
  /**
   * The node does not serve the shard, or not just now, or not for so old a map. The reply's number
   * is the version of its own.
   */
  MOVED(9),
  /**
   * The node stopped serving the shard with the write under way, so it may take effect. Sending it
   * again will tell. The number is as for {@link #MOVED}.
   */
  INTERRUPTED(10),
  /** The shard has fewer copies in sync than writes need. The number is as for {@link #MOVED}. */
  TOO_FEW_COPIES(11),
  /**
   * The value is to be fetched in stripes. The number is its version, and the payload its length (4
   * bytes) and its expiry (8).
   */
  STRIPED(12),
  /** The node lacks some of a {@link Request#STAGED} value: send it whole. */
  UNSTAGED(13),
  /** The node has not logged the write that this one {@link Request#FOLLOWS}. */
  EARLY(14),
  /**
   * As {@link #OK}, for a GET of an entry that has an expiry. The expiry follows the value, in 8
   * bytes, which the many entries without one are spared.
   */
  EXPIRING(15),

  /** The node cannot take this request from a datagram just now: send it on the connection. */
  USE_CONNECTION(16),
  /** The worker is building the index that a range needs: ask again shortly. */
  INDEXING(17),
  /** That index does not fit the node's limit on data. The number is the bytes that it needs. */
  NO_ROOM_FOR_INDEX(18),
  /** A transaction has the key, and the node keeps the request no longer: send it again soon. */
  LOCKED(19),
  /** The request has waited for a transaction that had the key: send it again now. */
  UNLOCKED(20),
  /**
   * A shard of a transaction, which is the number, cannot take part just now: send it again soon.
   */
  UNPREPARED(21),
  /** The link's user may not do this. */
  DENIED(22);

  private static final Status[] ALL = values();

  private final byte code;

  Status(int code) {
    this.code = (byte) code;
  }

  public byte code() {
    return code;
  }

  public static Status of(byte code) throws ProtocolException {
    if (code < 1 || code > ALL.length) {
      throw new ProtocolException("a reply with the unknown status " + code);
    }
    return ALL[code - 1];
  }
}
