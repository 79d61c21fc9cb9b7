package io.batonkv.server.engine;

import io.batonkv.protocol.wire.Status;
import io.batonkv.server.log.Change;
import io.batonkv.server.log.ShardNote;

/** The last step of a {@link PendingWrite}: it takes effect, and is answered. */
final class WriteApplier {
  private final WorkerState contents;
  private final Entries entries;
  private final Capacity capacity;
  private final ServingState servingState;
  private final WorkerCounters counters;

  WriteApplier(
      WorkerState contents,
      Entries entries,
      Capacity capacity,
      ServingState servingState,
      WorkerCounters counters) {
    this.contents = contents;
    this.entries = entries;
    this.capacity = capacity;
    this.servingState = servingState;
    this.counters = counters;
  }

  void finish(PendingWrite write, ShardQueue shardQueue) {
    if (write.record instanceof ShardNote note) {
      contents.learn(note);
      shardQueue.applied = note.isPosition() ? note.index() : shardQueue.applied;
    } else if (write.record instanceof Change change) {
      apply(write, change);
      shardQueue.applied = change.isOrdered() ? change.index() : shardQueue.applied;
    }
    boolean resigned = write.term != shardQueue.term;
    settleResult(write, resigned);
    ReplyTarget target = write.target;
    if (target == null) {
      return;
    }
    // A change that too few copies have is in effect here, but must not be promised to last.
    boolean promises = write.record != null || write.kind == PendingWrite.Kind.REPEAT;
    if (resigned || (promises && servingState.hasTooFewCopies(write.shard))) {
      Status status = write.kind == PendingWrite.Kind.READ ? Status.MOVED : Status.INTERRUPTED;
      target.replyLater(write.ticket, status, servingState.mapVersion());
      return;
    }
    if (write.status == Status.FULL) {
      counters.add(WorkerCounters.Event.WRITES_REFUSED);
    }
    target.replyLater(write.ticket, write.status, write.number);
  }

  private void apply(PendingWrite write, Change change) {
    if (write.isOwnChange()) {
      entries.apply(change, write.keyHash, write.bookmark);
      return;
    }
    long before = Capacity.charge(contents.table());
    entries.apply(change, write.keyHash, write.bookmark);
    capacity.add(Capacity.charge(contents.table()) - before);
    contents.learn(write.shard, change);
  }

  private void settleResult(PendingWrite write, boolean resigned) {
    RetryTable.Result result = write.result;
    if (result == null) {
      return;
    }
    if (write.kind == PendingWrite.Kind.REPEAT) {
      Status first = result.sequence == write.sequence ? result.status : null;
      write.status = first != null ? first : Status.FORGOTTEN;
      write.number = first != null ? result.number : contents.results().forgotten();
    } else if (resigned && write.record == null) {
      // It was decided on changes that the next primary may not have.
      result.retract(write.sequence);
    } else {
      result.end(write.sequence, write.status, write.number);
    }
  }
}
