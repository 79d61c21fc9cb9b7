package io.batonkv.server.engine;

import io.batonkv.server.log.LogRecord;

/** The other copies of a worker's shards, as its store sees them. It is told in mid-step. */
public interface ReplicationHooks {
  /** What {@link #lackOfRoom} returns when there is no lack. */
  long ROOM = -1;

  /** For a node that is alone, which is what the defaults describe. */
  ReplicationHooks NONE = new ReplicationHooks() {};

  /** The number of a {@link Status#FULL} reply, if a copy has no room for a change. */
  default long lackOfRoom(int shard, long growth, int bytes) {
    return ROOM;
  }

  /** How long it may be until {@link #lackOfRoom} knows of room that a copy has gained. */
  default long roomLagNs() {
    return 0;
  }

  /**
   * Sends a message to its shard's primary, and answers it once, now or later. Returns false
   * instead, having done nothing, if this node is that primary.
   */
  default boolean sendToPrimary(ShardMessage message, Answer answer) {
    return false;
  }

  /** The log has taken a record, and will not give it back. */
  default void onLogged(int shard, LogRecord record) {}

  /** An ordered record is committed, and the table has it. */
  default void onApplied(int shard, LogRecord record) {}

  /** The log did not take some records, and they and all that came after them are undone. */
  default void onRefused() {}
}
