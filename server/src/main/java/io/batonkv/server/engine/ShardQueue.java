package io.batonkv.server.engine;

import java.util.ArrayDeque;

/** One shard's part of the {@link WritePipeline}. */
final class ShardQueue {
  /** Those that the log has committed, and that wait for other copies or behind one that does. */
  final ArrayDeque<PendingWrite> waiting = new ArrayDeque<>(1);

  /** The index up to which the other copies have the shard's changes. */
  long replicated = Long.MAX_VALUE;

  /** The index of the last change that the table has. */
  long applied;

  /** The shard's writes anywhere in the pipeline. */
  int writes;

  /** Grows when the worker resigns the shard, which ends the wait for other copies. */
  long term;

  boolean mayFinish(PendingWrite write) {
    return !write.isOwnChange() || write.term != term || write.change.index() <= replicated;
  }
}
