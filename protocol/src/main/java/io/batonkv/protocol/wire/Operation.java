package io.batonkv.protocol.wire;

import java.net.ProtocolException;

/** What a request asks for. Each says what its {@link Request} and {@link Reply} fields mean. */
public enum Operation {
  /**
   * Replies with the version as its number and the value as its payload; or {@link Status#STRIPED}
   * if the argument is positive and the value is longer.
   */
  GET(1, false),
  /** The argument is a condition on the version. Replies with the new version. */
  PUT(2, true),
  /** The argument is a condition on the version. */
  DELETE(3, true),
  /**
   * The argument is added to a value in decimal ASCII. The time to live is for a new one. Replies
   * with the sum.
   */
  INCREMENT(4, true),
  /**
   * Has no key; the argument is the version of the region's layout that the client has, and the
   * value a {@link ReadReport} or nothing. Replies with a {@link LeaseGrant}. Its number is N if
   * reports are to name the key of one hit in N, and otherwise 0.
   */
  LEASE(5, false),
  /**
   * Has no key; the argument is the version that the client has, or 0. Replies with the cluster
   * map, which may be left out unless it is newer, and its version as the number.
   */
  MAP(6, false),
  /**
   * The key is a prefix, the argument a {@link ScanPage#positionOf position}, and the value a
   * {@link ShardSet} and then a {@link ScanMark}. Goes to the primary of the lowest shard. Replies
   * with the set of those that it has covered and a {@link ScanPage} of them.
   */
  SCAN(7, false),
  /**
   * Has no key; the argument is a client's {@link RailAdvice#report}. Replies with {@link
   * RailAdvice}. Only a link on a rail has a use for it.
   */
  RAILS(8, false),
  /**
   * Replies with a {@link Stripe} of the value if the entry still has the version in the argument,
   * and otherwise with {@link Status#CONFLICT}.
   */
  GET_STRIPE(9, false),
  /**
   * The value is a {@link Stripe} of one that a {@link Request#STAGED} PUT will write. The argument
   * names that value. Changes nothing, and the node need not keep it.
   */
  STAGE(10, false),
  /**
   * Has no key; the value is a {@link RangeQuery}. Goes to the primary of the lowest shard. Replies
   * with the {@link ShardSet} that its worker serves, and a {@link ScanPage} of the shards in both
   * sets. The page's mark is the first key that it does not cover, or empty if it covers none. The
   * number is {@link ScanPage#END} if it covers all that is left.
   */
  RANGE(11, false),
  /**
   * Gives the entry the time to live, or none, and leaves its value and version as they are. The
   * argument is a condition on the version.
   */
  EXPIRE(12, true),
  /**
   * Commits a transaction, whose {@link KeyAccess}es are the value, or replies {@link
   * Status#CONFLICT}. The primary of the key's shard coordinates it. The argument is its
   * <i>ticket</i>, the time at which it first began: of two that want a key, the lower ticket wins.
   */
  COMMIT(13, true),
  /**
   * Replies {@link Status#CONFLICT} unless the key is still as a transaction has {@linkplain
   * KeyAccess#seen seen} it, which is the argument. The value is a ticket, whose reservation ends,
   * and then the {@link KeyAccess#seenExpiry}.
   */
  VALIDATE(14, false),
  /**
   * Keeps other writers off the key for the time to live, for the ticket that is the argument.
   * Replies with a stamp of absence that holds for as long as that reservation does.
   */
  RESERVE(15, false),
  /**
   * The key is a prefix and the value a {@link ShardSet}. Has those shards keep the changes under
   * the prefix for the time to live, and replies with a {@link ChangePage} that marks where they
   * end, for each shard that has begun to. Unless the argument is 0, the worker then takes no new
   * writes for so many ms.
   */
  MARK(16, false),
  /**
   * As {@link #MARK}, with a {@link WatchPosition} for each shard behind the set. Replies with the
   * changes after those. If there are none, it waits for one, for the argument in ms.
   */
  WATCH(17, false);

  private static final Operation[] ALL = values();

  final byte code;
  private final boolean write;

  Operation(int code, boolean write) {
    this.code = (byte) code;
    this.write = write;
  }

  /** Whether doing it twice could differ from doing it once. */
  public boolean isWrite() {
    return write;
  }

  public boolean isStripe() {
    return this == GET_STRIPE || this == STAGE;
  }

  /**
   * Whether its value begins with a {@link ShardSet}, the lowest of which decides where it goes.
   */
  public boolean readsShards() {
    return this == SCAN || this == RANGE || awaitsChanges();
  }

  /** Whether a node that is well may take long to reply. */
  public boolean awaitsChanges() {
    return this == MARK || this == WATCH;
  }

  /** Whether it goes to the worker, and the node, that has its key. */
  public boolean isKeyed() {
    return this == GET || write || isStripe() || this == VALIDATE || this == RESERVE;
  }

  /** False for a code that names no operation. */
  static boolean isWrite(byte code) {
    return code >= 1 && code <= ALL.length && ALL[code - 1].write;
  }

  static Operation of(byte code) throws ProtocolException {
    if (code < 1 || code > ALL.length) {
      throw new ProtocolException("a request with the unknown operation " + code);
    }
    return ALL[code - 1];
  }
}
