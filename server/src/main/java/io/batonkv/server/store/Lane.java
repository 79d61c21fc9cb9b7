package io.batonkv.server.store;

import java.util.ArrayDeque;

/** One shard's part of the {@link Pipeline}. */
final class Lane {
  /** Those that the log has committed, and that wait for other copies or behind one that does. */
  final ArrayDeque<Write> waiting = new ArrayDeque<>(1);

  /** The index up to which the other copies have the shard's changes. */
  long replicated = Long.MAX_VALUE;

  /** The index of the last change that the table has. */
  long applied;

  /** The shard's writes anywhere in the pipeline. */
  int writes;

  /** Grows when the worker resigns the shard, which ends the wait for other copies. */
  long reign;

  boolean mayFinish(Write write) {
    return !write.isOwnChange() || write.reign != reign || write.change.index() <= replicated;
  }
}
