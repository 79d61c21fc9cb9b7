package io.batonkv.server.engine;

import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.protocol.wire.Status;
import io.batonkv.server.engine.PendingWrite.Kind;
import io.batonkv.server.log.HistoryRecord;
import io.batonkv.server.log.KeyChange;
import io.batonkv.server.log.ShardNote;
import io.batonkv.server.log.TransactionRecord;
import io.batonkv.server.probe.Probe;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * The first stage of the {@link WritePipeline}, for each source of writes: a client, an expiry or
 * an eviction, a transaction, and a primary. It finds the outcome, takes the room, encodes the
 * record in the {@link WriteRing}, and submits it.
 */
final class WriteIntake {
  private final WritePipeline pipeline;
  private final WorkerState contents;
  private final RetryTable retries;
  private final ServingState servingState;
  private final Capacity capacity;
  private final WorkerCounters counters;
  private final SpaceGate space;
  private final WriteRing ring;
  private final UncommittedChanges uncommitted;
  private final WriteDecider decider;

  WriteIntake(
      WritePipeline pipeline,
      WorkerState contents,
      ServingState servingState,
      StoreSettings settings,
      WorkerCounters counters,
      SpaceGate space,
      WriteRing ring,
      UncommittedChanges uncommitted) {
    this.pipeline = pipeline;
    this.contents = contents;
    this.servingState = servingState;
    this.counters = counters;
    this.space = space;
    this.ring = ring;
    this.uncommitted = uncommitted;
    retries = contents.results();
    capacity = settings.capacity();
    decider = new WriteDecider(contents, uncommitted, settings.clockMs());
  }

  /** Takes a client's write. Returns false, with no reply, if it must wait for room. */
  boolean write(Request request, long keyHash, ReplyTarget target) {
    long writer = request.writer();
    long sequence = request.sequence();
    RetryTable.Result known = retries.find(writer);
    RetryTable.Verdict verdict = retries.judge(known, sequence);
    if (verdict == RetryTable.Verdict.FORGOTTEN) {
      target.reply(Status.FORGOTTEN, retries.forgotten(), 0);
    } else if (verdict == RetryTable.Verdict.REPEAT) {
      pipeline.submit(repeat(Shards.of(keyHash), known, sequence), target);
    } else if (request.follows()
        && !retries.isLogged(request.earlierWriter(), request.earlierSequence())) {
      target.reply(Status.EARLY, 0, 0);
    } else {
      return decide(request, keyHash, retries.reserve(writer, known), target);
    }
    return true;
  }

  private PendingWrite repeat(int shard, RetryTable.@Nullable Result first, long sequence) {
    Probe.WRITE_REPEATED.hit();
    counters.add(WorkerCounters.Event.WRITES_REPEATED);
    PendingWrite write = pipeline.begin(Kind.REPEAT, shard);
    write.result = first;
    write.sequence = sequence;
    return write;
  }

  private boolean decide(
      Request request, long keyHash, RetryTable.Result result, ReplyTarget target) {
    select(request.buffer(), request.keyOffset(), request.keyLength(), keyHash);
    PendingWrite write = pipeline.begin(Kind.WRITE, Shards.of(keyHash));
    write.sequence = request.sequence();
    write.status = decider.decide(request);
    write.number = decider.number();
    if (write.status == Status.OK && !encode(write, keyHash, result.writer, write.sequence)) {
      if (space.isBlocked()) {
        return false;
      }
      write.status = Status.FULL;
      write.number = space.limit();
    }
    pipeline.uses.onUse(keyHash);
    retries.begin(result, write.sequence, write.shard);
    result.logged = write.record != null;
    write.result = result;
    pipeline.submit(write, target);
    pipeline.appendIfDue();
    return true;
  }

  /**
   * Says that a key whose entry has expired is absent, but only once the log says so too. Then no
   * reader and no later node can see the entry again, whatever their clocks say.
   */
  void reportExpired(Request request, long keyHash, ReplyTarget target) {
    select(request.buffer(), request.keyOffset(), request.keyLength(), keyHash);
    PendingWrite write = pipeline.begin(Kind.READ, Shards.of(keyHash));
    write.keyHash = keyHash;
    write.status = Status.ABSENT;
    pipeline.submit(write, target);
    pipeline.appendIfDue();
  }

  /** Deletes the entry of a key, in a shard that is served, if it has expired. */
  void expire(long keyHash, Item key) {
    select(key.keyBuffer(), key.keyOffset(), key.keyLength(), keyHash);
    pipeline.appendIfDue();
  }

  /**
   * Deletes the entry of a key that is present and not locked. Returns the room that that frees.
   */
  long evict(long keyHash, Item key) {
    decider.select(key.keyBuffer(), key.keyOffset(), key.keyLength(), keyHash);
    long freed =
        deleteSelected(
            keyHash,
            decider.hasExpired()
                ? WorkerCounters.Event.ENTRIES_EXPIRED
                : WorkerCounters.Event.ENTRIES_EVICTED);
    pipeline.appendIfDue();
    return freed;
  }

  /** Whether a client's commit has no outcome yet. If it has one, the answer is given that. */
  boolean isNew(int shard, long writer, long sequence, Answer answer) {
    RetryTable.Result known = retries.find(writer);
    RetryTable.Verdict verdict = retries.judge(known, sequence);
    if (verdict == RetryTable.Verdict.FORGOTTEN) {
      answer.accept(Status.FORGOTTEN, retries.forgotten());
    } else if (verdict == RetryTable.Verdict.REPEAT) {
      submitFor(answer, repeat(shard, known, sequence));
    }
    return verdict == RetryTable.Verdict.NEW;
  }

  /**
   * Takes a step of a transaction, whose keys the caller locks, if there is room for what it adds
   * to the {@link Capacity}. Otherwise it returns false, as {@link SpaceGate#take} does. Steps that
   * are taken one after another, with no {@link WritePipeline#appendIfDue} between them, reach the
   * log in that order, and if it refuses one, it refuses all that follow.
   */
  boolean take(TransactionRecord record, long growth, long wanted, Answer answer) {
    long writer = record.writer();
    RetryTable.Result result = writer == 0 ? null : retries.reserve(writer, retries.find(writer));
    LateReplies target = targetOf(answer);
    PendingWrite write = pipeline.begin(Kind.WRITE, record.shard());
    int at = ring.place(write, record.bytes());
    boolean prepares = record.kind() == TransactionRecord.Kind.PREPARE;
    // An intent's values are logged again when it commits.
    int diskBytes = prepares ? 2 * record.bytes() : record.bytes();
    if (growth > 0
        && !space.take(write.shard, growth, wanted, diskBytes, pipeline.bytesToAppend())) {
      ring.release(write);
      return false;
    }
    record.order(servingState.epoch(write.shard), contents.index(write.shard) + 1);
    write.record = record.copyTo(write.buffer, at, write.transaction);
    write.intent = prepares ? record : null;
    write.growth = growth;
    write.status = Status.OK;
    write.number = record.version();
    if (result != null) {
      write.sequence = record.sequence();
      write.result = result;
      retries.begin(result, write.sequence, write.shard);
    }
    if (growth > 0) {
      space.onRetryFitted();
    }
    pipeline.submit(write, null);
    write.target = target;
    return true;
  }

  /** Says why {@link #take} has just failed: a final {@link Status#FULL}, or else "not now". */
  void explainLackOfRoom(Answer answer) {
    if (space.isWorthRetrying()) {
      answer.accept(Status.MOVED, servingState.mapVersion());
    } else {
      counters.add(WorkerCounters.Event.WRITES_REFUSED);
      answer.accept(Status.FULL, space.limit());
    }
  }

  /** Answers OK with the number, once the changes to a key that have been decided are applied. */
  void afterChangesTo(long keyHash, long number, Answer answer) {
    if (uncommitted.hasAny(keyHash)) {
      PendingWrite write = pipeline.begin(Kind.READ, Shards.of(keyHash));
      write.status = Status.OK;
      write.number = number;
      submitFor(answer, write);
    } else {
      answer.accept(Status.OK, number);
    }
  }

  /** Takes a change that was not decided here. The limits on space do not bind it. */
  void follow(KeyChange change, long keyHash) {
    PendingWrite write = pipeline.begin(Kind.FOLLOWED, Shards.of(keyHash));
    if (change.writer() != 0) {
      retries.reserve(change.writer(), retries.find(change.writer()));
    }
    int at = ring.place(write, change.bytes());
    write.keyHash = keyHash;
    write.record = change.copyTo(write.buffer, at, write.change);
    counters.addFollowed();
    pipeline.submit(write, null);
    pipeline.appendIfDue();
  }

  void follow(TransactionRecord record) {
    PendingWrite write = pipeline.begin(Kind.FOLLOWED, record.shard());
    if (record.writer() != 0) {
      retries.reserve(record.writer(), retries.find(record.writer()));
    }
    TransactionRecord intent = intentOf(record);
    int at = ring.place(write, record.bytes());
    write.record = record.copyTo(write.buffer, at, write.transaction);
    write.intent = intent;
    counters.addFollowed();
    pipeline.submit(write, null);
    pipeline.appendIfDue();
  }

  void follow(HistoryRecord record) {
    PendingWrite write = pipeline.begin(Kind.FOLLOWED, record.shard());
    int at = ring.place(write, record.bytes());
    write.record = record.copyTo(write.buffer, at, write.history);
    pipeline.submit(write, null);
    pipeline.appendIfDue();
  }

  void follow(ShardNote note) {
    PendingWrite write = pipeline.begin(Kind.FOLLOWED, note.shard());
    int at = ring.place(write, note.bytes());
    write.record = note.copyTo(write.buffer, at, write.note);
    pipeline.submit(write, null);
    switch (note.kind()) {
      // These move the shard's position once they are logged, and the next record depends on that.
      case POSITION, CUT, MERGE -> pipeline.append();
      default -> pipeline.appendIfDue();
    }
  }

  static @Nullable TransactionRecord intentOf(TransactionRecord record) {
    return record.kind() == TransactionRecord.Kind.PREPARE ? record.copy() : null;
  }

  /** Returns the decider, with a key selected, after deleting its entry if that has expired. */
  WriteDecider select(ByteBuffer key, int offset, int length, long keyHash) {
    decider.select(key, offset, length, keyHash);
    if (decider.hasExpired()) {
      deleteSelected(keyHash, WorkerCounters.Event.ENTRIES_EXPIRED);
      decider.select(key, offset, length, keyHash);
    }
    return decider;
  }

  /** Returns the room that it frees. */
  private long deleteSelected(long keyHash, WorkerCounters.Event why) {
    PendingWrite write = pipeline.begin(Kind.WRITE, Shards.of(keyHash));
    write.status = decider.delete();
    write.number = 0;
    encode(write, keyHash, 0, 0);
    pipeline.submit(write, null);
    counters.add(why);
    return -write.growth;
  }

  /** Gives the write the decider's change, if there is room for it. A delete always has room. */
  private boolean encode(PendingWrite write, long keyHash, long writer, long sequence) {
    Item item = decider.item();
    int shard = write.shard;
    int bytes = KeyChange.bytesFor(item.keyLength(), item.valueLength());
    int at = ring.place(write, bytes);

    write.growth = decider.growth();
    long charge = Capacity.charge(item.keyLength(), item.valueLength());
    if (decider.kind() == KeyChange.Kind.DELETE) {
      capacity.add(write.growth);
    } else if (!space.take(
        shard,
        write.growth,
        charge > capacity.maxBytes() ? charge : write.growth,
        bytes,
        pipeline.bytesToAppend())) {
      ring.release(write);
      return false;
    }
    write.keyHash = keyHash;
    write.record =
        write
            .change
            .encode(write.buffer, at, decider.kind(), item)
            .order(servingState.epoch(shard), contents.index(shard) + 1)
            .origin(writer, sequence, write.number);
    return true;
  }

  private void submitFor(Answer answer, PendingWrite write) {
    LateReplies target = targetOf(answer);
    pipeline.submit(write, null);
    write.target = target;
  }

  private static LateReplies targetOf(Answer answer) {
    return (ticket, status, number) -> answer.accept(status, number);
  }
}
