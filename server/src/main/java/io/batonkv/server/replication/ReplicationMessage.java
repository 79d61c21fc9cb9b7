package io.batonkv.server.replication;

import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.engine.ShardLog;
import io.batonkv.transport.rpc.Channel;
import java.net.ProtocolException;

/**
 * A frame between a primary and a backup. Its id is {@code token << 16 | shard << 8 | code}, and
 * its body is little-endian longs unless it is a record. The token is that of the {@link #PROBE}
 * with which the primary last began on the shard, or of its last {@link #SYNC}, so an answer to
 * anything earlier is ignored.
 *
 * <p>All the frames of one pass of the loop leave in one send, whichever shards they are of.
 */
enum ReplicationMessage {
  // From the primary.
  /**
   * Epoch, map version. Makes this link the shard's source, and asks for a fence and a position.
   */
  PROBE(2),
  /** The next record in the shard's order, or one of a merge. */
  RECORD(ReplicationMessage.ANY),
  /** Any number of {@link #pack packed} indexes, up to which their shards are committed. */
  COMMITS(ReplicationMessage.ANY),
  /** Epoch, index: the primary's last record that the backup may have. Asks for a position. */
  CUT(2),
  /** The shard's revision. Asks for a position, from a backup whose map is at least that new. */
  SYNC(1),
  /** The end of the next range of a merge, whose entries follow. It begins where the last ended. */
  RANGE(1),
  /** Asks for {@link #ROOM}. */
  PING(0),

  // From the backup.
  /** The four fields of a {@link CopyPosition}, once all up to there is on the disk. */
  POSITION(4),
  /** How many bytes of all the link's records are logged, apart from those that were refused. */
  ACK(1),
  /** This link is not the shard's source, and records of it may have been dropped. */
  REFUSED(0),
  /**
   * The bytes left under the node's limit on data, that limit, the bytes left on its disk, and for
   * eviction, what its entries take and should take.
   */
  ROOM(5),

  // Of transactions, which use the link between two workers whether or not it carries records.

  /** A {@link ShardMessage} for the shard's primary. The token names the call. */
  CALL(ReplicationMessage.ANY),
  /** Status, number: the answer to that. */
  ANSWER(2);

  private static final int ANY = -1;
  private static final ReplicationMessage[] ALL = values();

  private final int longs;

  ReplicationMessage(int longs) {
    this.longs = longs;
  }

  static ReplicationMessage of(long id, int bodyBytes) throws ProtocolException {
    int code = (int) id & 0xFF;
    if (code >= ALL.length
        || (ALL[code].longs != ANY && bodyBytes != ALL[code].longs * Long.BYTES)) {
      throw new ProtocolException(
          "a replication message of kind " + code + " and " + bodyBytes + " bytes");
    }
    return ALL[code];
  }

  static int shardOf(long id) {
    return (int) (id >>> 8) & 0xFF;
  }

  static long tokenOf(long id) {
    return id >>> 16;
  }

  /** {@link Shards#of} gives the shard back, and {@link #indexIn} the index. */
  static long pack(int shard, long index) {
    return (long) shard << (Long.SIZE - Shards.BITS) | index;
  }

  static long indexIn(long packed) {
    return packed & ShardLog.MAX_INDEX;
  }

  /** Begins the frame, and returns the offset in the channel's buffer at which its body goes. */
  @SuppressWarnings("EnumOrdinal") // The order is the code: new kinds go last.
  int frame(Channel channel, int shard, long token, int bodyBytes) {
    return channel.frame(token << 16 | (long) shard << 8 | ordinal(), bodyBytes);
  }

  /** Sends as many of the numbers as this kind has. */
  void send(Channel channel, int shard, long token, long first, long second) {
    int at = frame(channel, shard, token, longs * Long.BYTES);
    if (longs > 0) {
      channel.buffer().putLong(at, first);
    }
    if (longs > 1) {
      channel.buffer().putLong(at + Long.BYTES, second);
    }
  }
}
