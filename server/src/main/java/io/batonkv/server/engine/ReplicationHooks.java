package io.batonkv.server.engine;

import io.batonkv.server.log.LogRecord;

/** The other copies of a worker's shards, as its store sees them. It is told in mid-step. */
public interface ReplicationHooks {
  /** What {@link #lackOfRoom} returns when there is no lack. */
  long ROOM = -1;

  /** For a node that is alone. */
  ReplicationHooks NONE =
      new ReplicationHooks() {
        @Override
        public long lackOfRoom(int shard, long growth, int bytes) {
          return ROOM;
        }

        @Override
        public long roomLagNs() {
          return 0;
        }

        @Override
        public void reserve(int shard, int bytes) {}

        @Override
        public void onLogged(int shard, LogRecord record) {}

        @Override
        public void onApplied(int shard) {}

        @Override
        public void onRefused() {}
      };

  /** The number of a {@link Status#FULL} reply, if a copy has no room for a change. */
  long lackOfRoom(int shard, long growth, int bytes);

  /** How long it may be until {@link #lackOfRoom} knows of room that a copy has gained. */
  long roomLagNs();

  /**
   * Takes the memory that {@link #onLogged} will need for an ordered change of this size. With a
   * minus, says that the change will not be logged after all.
   */
  void reserve(int shard, int bytes);

  /** The log has taken a record, and will not give it back. */
  void onLogged(int shard, LogRecord record);

  /** One of the shard's writes has left the pipeline. */
  void onApplied(int shard);

  /** The log did not take some records, and they and all that came after them are undone. */
  void onRefused();
}
