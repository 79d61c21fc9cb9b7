package io.batonkv.server.replication;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.protocol.region.ShardLayout;
import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Limits;
import io.batonkv.server.engine.Replica;
import io.batonkv.server.log.KeyChange;
import io.batonkv.server.log.LogRecord;
import io.batonkv.server.probe.Probe;
import java.nio.ByteBuffer;

/**
 * A backup's side of a {@link ShardTransfer}. The primary's entries overwrite its own in place, and
 * a key is deleted only when the primary has sent all of its range without it. So a merge that is
 * cut short leaves every key with its old value or a newer one, and needs no room for two copies.
 */
final class ShardMerge {
  private final Replica replica;
  private final int shard;
  private final RangeKeys unsent = new RangeKeys();
  private final KeyChange delete = new KeyChange();
  private final ByteBuffer deleteBytes =
      ByteBuffer.allocate(KeyChange.bytesFor(Limits.MAX_KEY_BYTES, 0)).order(LITTLE_ENDIAN);
  private long rangeEnd;

  ShardMerge(Replica replica, int shard) {
    this.replica = replica;
    this.shard = shard;
  }

  /** Ends the last range and begins the next. Returns false if no range can end there. */
  boolean beginRange(long end) {
    if (end <= rangeEnd || end > ShardLayout.POSITIONS) {
      return false;
    }
    deleteUnsent();
    unsent.gather(replica.contents().table(), shard, rangeEnd, end);
    rangeEnd = end;
    return true;
  }

  /** A touch does not bring its key's value, so it does not count. */
  void onRecord(LogRecord record) {
    record.forEachWrite(
        (keyHash, kind, item) -> {
          if (kind != KeyChange.Kind.TOUCH) {
            unsent.remove(item);
          }
        });
  }

  /** Ends the last range. Returns whether the ranges have covered the shard. */
  boolean finish() {
    deleteUnsent();
    return rangeEnd == ShardLayout.POSITIONS;
  }

  private void deleteUnsent() {
    while (!unsent.isEmpty()) {
      Probe.KEY_DELETED_BY_MERGE.hit();
      Item key = unsent.take();
      replica.follow(
          delete.encode(deleteBytes, 0, KeyChange.Kind.DELETE, key).unordered(), key.keyHash());
    }
  }
}
