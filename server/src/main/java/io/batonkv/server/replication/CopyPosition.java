package io.batonkv.server.replication;

import io.batonkv.server.engine.Replica;
import io.batonkv.server.engine.ShardLog;
import io.batonkv.transport.rpc.Channel;
import java.nio.ByteBuffer;

/**
 * What a copy says of itself: its last record, how far it has applied, and the size of its table.
 *
 * @param applied an index, or {@link #PARTIAL}
 */
record CopyPosition(long epoch, long index, long applied, long entries) {
  /** A merge or an erasure has begun, so that only a whole merge can continue the copy. */
  static final long PARTIAL = -1;

  static final CopyPosition EMPTY = new CopyPosition(0, 0, 0, 0);

  static CopyPosition of(Replica replica, int shard) {
    ShardLog log = replica.log(shard);
    return new CopyPosition(
        log.epoch(),
        log.index(),
        log.isPartial() ? PARTIAL : log.applied(),
        replica.contents().table().size(shard));
  }

  static CopyPosition read(ByteBuffer body, int at) {
    return new CopyPosition(
        body.getLong(at), body.getLong(at + 8), body.getLong(at + 16), body.getLong(at + 24));
  }

  void send(Channel channel, int shard, long token) {
    int at = ReplicationMessage.POSITION.frame(channel, shard, token, 4 * Long.BYTES);
    channel.buffer().putLong(at, epoch).putLong(at + 8, index);
    channel.buffer().putLong(at + 16, applied).putLong(at + 24, entries);
  }

  boolean isAheadOf(CopyPosition other) {
    return epoch != other.epoch ? epoch > other.epoch : index > other.index;
  }

  /** Whether the copy is whole, and has the start of this log and nothing else. */
  boolean isPrefixOf(ShardLog log) {
    return applied != PARTIAL && log.has(epoch, index);
  }
}
