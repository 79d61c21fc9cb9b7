package io.batonkv.server.replication;

import io.batonkv.server.log.LogRecord;
import io.batonkv.transport.rpc.Channel;
import java.net.ProtocolException;

/**
 * A frame between a primary and a backup. Its id is {@code token << 16 | shard << 8 | code}, and
 * its body is little-endian longs unless it is a record. The token is that of the {@link #PROBE}
 * with which the primary last began on the shard, so an answer to anything earlier is ignored.
 */
enum ReplicationMessage {
  // From the primary.
  /** Epoch, map version. Asks for the backup's position, and makes this link the shard's source. */
  PROBE(2),
  /** A change: the next in the shard's order, or an entry of a copy. */
  CHANGE(ReplicationMessage.RECORD),
  NOTE(ReplicationMessage.RECORD),
  /** Asks the backup to delete what it has of the shard. */
  WIPE(0),
  /** Asks it to make what it has durable. */
  SYNC(0),
  /** Index. No copy in sync can need the changes up to there. */
  TRIM(1),
  /** Asks for {@link #ROOM}. Its shard is ignored. */
  PING(0),

  // From the backup.
  /** Epoch, index. Answers a probe or a wipe. */
  POSITION(2),
  /** Index. Its log has committed the changes up to there. */
  APPLIED(1),
  SYNCED(0),
  /** This link is not the shard's source. */
  REFUSED(0),
  /** The bytes left under the node's limit on data, that limit, and the bytes left on its disk. */
  ROOM(3);

  private static final int RECORD = -1;
  private static final ReplicationMessage[] ALL = values();

  private final int longs;

  ReplicationMessage(int longs) {
    this.longs = longs;
  }

  static ReplicationMessage of(long id, int bodyBytes) throws ProtocolException {
    int code = (int) id & 0xFF;
    if (code >= ALL.length
        || (ALL[code].longs != RECORD && bodyBytes != ALL[code].longs * Long.BYTES)) {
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

  void send(Channel channel, int shard, long token, LogRecord record) {
    int at = frame(channel, shard, token, record.bytes());
    record.copyTo(channel.buffer(), at);
  }
}
