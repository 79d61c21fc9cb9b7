package io.batonkv.server.engine;

import org.jspecify.annotations.Nullable;

/**
 * One shard's writes that the log has taken, oldest first. Each shard waits for its other copies by
 * itself, so a slow node holds up only its own.
 */
final class ShardQueue {
  final ShardLog log;
  @Nullable PendingWrite first;
  private @Nullable PendingWrite last;

  /** The index up to which enough of the other copies have the shard's records. */
  long replicated;

  /** The index up to which the log says that the records are committed. */
  long loggedCommit;

  /** The shard's writes at any stage. */
  int writes;

  /** What the changes that were decided here, and are not yet applied, add to the capacity. */
  long growth;

  ShardQueue(ShardLog log) {
    this.log = log;
    replicated = log.fence() == 0 ? Long.MAX_VALUE : log.applied();
    loggedCommit = log.applied();
  }

  void add(PendingWrite write) {
    write.nextInShard = null;
    if (last == null) {
      first = write;
    } else {
      last.nextInShard = write;
    }
    last = write;
  }

  /** Takes out the first write, if it is committed. */
  @Nullable PendingWrite pollCommitted() {
    PendingWrite write = first;
    if (write == null || !write.synced || (write.record != null && write.index > replicated)) {
      return null;
    }
    first = write.nextInShard;
    if (first == null) {
      last = null;
    }
    return write;
  }
}
