package io.batonkv.server.engine;

import io.batonkv.protocol.region.Item;
import io.batonkv.protocol.wire.Operation;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.protocol.wire.Status;
import io.batonkv.server.log.Change;
import io.batonkv.server.log.Log;
import java.nio.ByteBuffer;

/**
 * Decides each write against the {@link LatestEntry} state of its key, and hands it to the
 * pipeline.
 */
final class WriteDecider {
  private static final ByteBuffer EMPTY = ByteBuffer.allocate(0);

  private final WorkerState contents;
  private final RetryTable results;
  private final Entries entries;
  private final WritePipeline pipeline;
  private final ServingState servingState;
  private final Log log;
  private final Capacity capacity;
  private final WorkerCounters counters;
  private final SpaceWait spaceWait;
  private final LatestEntry latest;
  private final Decimal counter = new Decimal();

  /** The selected key, and then its new entry. */
  private final Item item = new Item();

  private long keyHash;
  private int shard;

  // The decision: the reply, and if that is OK, what the change adds to the capacity.
  private long number;
  private long growth;

  /** Set if the decision is that there is no room. */
  private Refusal.Cause lack = Refusal.Cause.STORE;

  WriteDecider(
      WorkerState contents,
      Entries entries,
      WritePipeline pipeline,
      ServingState servingState,
      Log log,
      Capacity capacity,
      SpaceWait spaceWait,
      WorkerCounters counters) {
    this.contents = contents;
    this.entries = entries;
    this.pipeline = pipeline;
    this.servingState = servingState;
    this.log = log;
    this.capacity = capacity;
    this.spaceWait = spaceWait;
    this.counters = counters;
    results = contents.results();
    latest = new LatestEntry(contents, pipeline);
  }

  /** Returns false, with no reply, if the write must wait for room that is on its way. */
  boolean write(Request request, long keyHash, ReplyTarget target) {
    long writer = request.writer();
    long sequence = request.sequence();
    RetryTable.Verdict verdict = results.judge(writer, sequence);
    if (verdict == RetryTable.Verdict.FORGOTTEN) {
      target.reply(Status.FORGOTTEN, results.forgotten(), 0);
      return true;
    }
    if (verdict == RetryTable.Verdict.NEW
        && request.follows()
        && !results.isLogged(request.earlierWriter(), request.earlierSequence())) {
      target.reply(Status.EARLY, 0, 0);
      return true;
    }
    int valueBytes = Math.max(request.valueLength(), Decimal.MAX_BYTES);
    ByteBuffer room = pipeline.roomFor(Change.bytesFor(request.keyLength(), valueBytes));
    try {
      PendingWrite write;
      if (verdict == RetryTable.Verdict.REPEAT) {
        counters.add(WorkerCounters.Event.WRITES_REPEATED);
        write = pipeline.add(Shards.of(keyHash), PendingWrite.Kind.REPEAT);
        write.result = results.find(writer);
      } else {
        expire(request.buffer(), request.keyOffset(), request.keyLength(), keyHash);
        Status status = decide(request);
        if (status == Status.FULL) {
          if (spaceWait.holdsBack(lack, pipeline.copies())) {
            pipeline.giveBack(room);
            return false;
          }
          pipeline.refusalWatch().onRefused(shard, growth, changeBytes());
        }
        write = queue(status, PendingWrite.Kind.WRITE);
        if (write.status == Status.OK) {
          log(write, room, request.operation() == Operation.DELETE, writer, sequence);
        }
        write.result = results.begin(writer, sequence, shard);
        write.noteLogged();
      }
      if (write.bytes == null) {
        pipeline.giveBack(room);
      }
      write.sequence = sequence;
      replyTo(write, target);
      return true;
    } catch (OutOfMemoryError e) {
      throw WritePipeline.halfMade(e);
    }
  }

  /**
   * Says that a key whose entry has expired is absent, but only once the log says so too. Then no
   * reader and no later node can see the entry again, whatever their clocks say.
   */
  void reportExpired(Request request, long keyHash, ReplyTarget target) {
    expire(request.buffer(), request.keyOffset(), request.keyLength(), keyHash);
    replyTo(queue(Status.ABSENT, PendingWrite.Kind.READ), target);
  }

  /** Selects a key of a shard that is open, after deleting its entry if that has expired. */
  void expire(ByteBuffer key, int offset, int length, long keyHash) {
    this.keyHash = keyHash;
    shard = Shards.of(keyHash);
    number = 0;
    latest.select(item.key(key, offset, length), keyHash);
    if (entries.hasExpired(latest.expiresAtMs())) {
      ByteBuffer room = pipeline.roomFor(Change.bytesFor(length, 0));
      try {
        log(queue(delete(), PendingWrite.Kind.WRITE), room, true, 0, 0);
      } catch (OutOfMemoryError e) {
        throw WritePipeline.halfMade(e);
      }
      counters.add(WorkerCounters.Event.ENTRIES_EXPIRED);
      latest.select(item, keyHash);
    }
  }

  private Status decide(Request request) {
    if (request.operation() == Operation.INCREMENT) {
      return increment(request.argument());
    }
    boolean delete = request.operation() == Operation.DELETE;
    if (delete && !latest.isPresent()) {
      return Status.ABSENT;
    }
    if (request.argument() != Request.ANY_VERSION && request.argument() != latest.version()) {
      return Status.CONFLICT;
    }
    if (delete) {
      return delete();
    }
    number = contents.nextVersion();
    item.value(request.buffer(), request.valueOffset(), request.valueLength())
        .stamp(number, request.ttlMs() == 0 ? 0 : entries.nowMs() + 1 + request.ttlMs());
    return admit();
  }

  private Status increment(long delta) {
    if (latest.isPresent() && !latest.readInto(counter)) {
      return Status.NOT_A_NUMBER;
    }
    try {
      number = Math.addExact(latest.isPresent() ? counter.value() : 0, delta);
    } catch (ArithmeticException e) {
      return Status.OVERFLOW;
    }
    int start = counter.format(number);
    item.value(counter.digits(), start, Decimal.MAX_BYTES - start)
        .stamp(contents.nextVersion(), latest.expiresAtMs());
    return admit();
  }

  /** Takes the room for the new entry, which the other copies must have too. */
  private Status admit() {
    growth = Capacity.charge(item.keyLength(), item.valueLength()) - latest.charge();
    long limitOfCopy = pipeline.copies().lackOfRoom(shard, growth, changeBytes());
    if (limitOfCopy != ReplicationHooks.ROOM) {
      return full(Refusal.Cause.COPY, limitOfCopy);
    }
    if (!capacity.tryAdd(growth)) {
      return full(Refusal.Cause.STORE, capacity.maxBytes());
    }
    // Asked last, so that the disk is judged with the new entry counted among the live ones.
    if (!log.hasRoomFor(changeBytes())) {
      capacity.add(-growth);
      return full(Refusal.Cause.DISK, Store.DISK_IS_FULL);
    }
    if (growth > 0) {
      spaceWait.onGrown();
      pipeline.refusalWatch().onGrown();
    }
    return Status.OK;
  }

  private int changeBytes() {
    return Change.bytesFor(item.keyLength(), item.valueLength());
  }

  private Status full(Refusal.Cause cause, long limit) {
    lack = cause;
    number = limit;
    return Status.FULL;
  }

  private Status delete() {
    item.value(EMPTY, 0, 0).stamp(0, 0);
    growth = -latest.charge();
    capacity.add(growth);
    return Status.OK;
  }

  private PendingWrite queue(Status status, PendingWrite.Kind kind) {
    PendingWrite write = pipeline.add(shard, kind);
    write.status = status;
    write.number = number;
    return write;
  }

  private void log(
      PendingWrite write, ByteBuffer room, boolean delete, long writer, long sequence) {
    write.keyHash = keyHash;
    write.growth = growth;
    latest.mark(write.bookmark);
    write
        .change
        .encode(room, delete, item)
        .order(servingState.epoch(shard), contents.index(shard) + 1)
        .origin(writer, sequence, number);
    pipeline.append(write, write.change, room);
  }

  private static void replyTo(PendingWrite write, ReplyTarget target) {
    write.target = target;
    write.ticket = target.postpone();
  }
}
