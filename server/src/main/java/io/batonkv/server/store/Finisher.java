package io.batonkv.server.store;

import io.batonkv.client.internal.wire.Status;
import io.batonkv.server.log.Change;
import io.batonkv.server.log.Note;

/** The last step of a {@link Write}: it takes effect, and is answered. */
final class Finisher {
  private final Contents contents;
  private final Entries entries;
  private final Capacity capacity;
  private final Authority authority;
  private final Tally tally;

  Finisher(
      Contents contents, Entries entries, Capacity capacity, Authority authority, Tally tally) {
    this.contents = contents;
    this.entries = entries;
    this.capacity = capacity;
    this.authority = authority;
    this.tally = tally;
  }

  void finish(Write write, Lane lane) {
    if (write.record instanceof Note note) {
      contents.learn(note);
      lane.applied = note.isPosition() ? note.index() : lane.applied;
    } else if (write.record instanceof Change change) {
      apply(write, change);
      lane.applied = change.isOrdered() ? change.index() : lane.applied;
    }
    boolean resigned = write.reign != lane.reign;
    settleResult(write, resigned);
    ReplyTarget target = write.target;
    if (target == null) {
      return;
    }
    // A change that too few copies have is in effect here, but must not be promised to last.
    boolean promises = write.record != null || write.kind == Write.Kind.REPEAT;
    if (resigned || (promises && authority.hasTooFewCopies(write.shard))) {
      Status status = write.kind == Write.Kind.READ ? Status.MOVED : Status.INTERRUPTED;
      target.replyLater(write.ticket, status, authority.mapVersion());
      return;
    }
    if (write.status == Status.FULL) {
      tally.add(Tally.Event.WRITES_REFUSED);
    }
    target.replyLater(write.ticket, write.status, write.number);
  }

  private void apply(Write write, Change change) {
    if (write.isOwnChange()) {
      entries.apply(change, write.keyHash, write.bookmark);
      return;
    }
    long before = Capacity.charge(contents.table());
    entries.apply(change, write.keyHash, write.bookmark);
    capacity.add(Capacity.charge(contents.table()) - before);
    contents.learn(write.shard, change);
  }

  private void settleResult(Write write, boolean resigned) {
    Results.Result result = write.result;
    if (result == null) {
      return;
    }
    if (write.kind == Write.Kind.REPEAT) {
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
