package io.batonkv.server.engine;

import static java.util.Objects.requireNonNull;

import io.batonkv.protocol.region.Item;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.protocol.wire.Status;
import io.batonkv.server.engine.PendingWrite.Fifo;
import io.batonkv.server.engine.PendingWrite.Kind;
import io.batonkv.server.log.Change;
import io.batonkv.server.log.Log;
import io.batonkv.server.log.ShardNote;
import io.batonkv.server.probe.Probe;
import io.batonkv.transport.link.BufferPool;
import io.batonkv.transport.link.Deferred;
import io.batonkv.transport.link.Loop;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/**
 * The one path of every write to a worker's shards. This file reads in the order of its stages:
 *
 * <pre>
 *   decide -> append -> commit -> apply -> answer
 * </pre>
 *
 * <p>A client's write, an expiry and a record from a primary differ only in the first. A reply that
 * changes nothing, such as a conflict, takes the path too, since it may speak of a change ahead of
 * it. The writes of one shard never overtake each other.
 */
final class WritePipeline {
  /** What is to happen to a write next. */
  enum Stage {
    /**
     * Finds the outcome, takes all the room that it needs, and encodes its record in the {@link
     * WriteRing}. Only this stage may run out of memory, which then leaves everything as it was.
     */
    DECIDE,
    /** Writes the records of a pass to the log together. If the disk refuses, they are undone. */
    APPEND,
    /** Waits for the log's sync, if there is one, and for the other copies of the shard. */
    COMMIT,
    /** Changes the table, from when reads see the write. */
    APPLY,
    ANSWER
  }

  private static final int MAX_WRITES = 8192;
  private static final int MAX_BYTES = 8 << 20;
  private static final int MAX_WAITING_WRITES = 2 * MAX_WRITES;
  private static final int MAX_WAITING_BYTES = 32 << 20;

  /** Each shard waits for its other copies by itself, so a slow node holds up only its own. */
  private static final class ShardQueue {
    /** Those that the log has committed, and that wait for other copies or behind one that does. */
    final Fifo waiting = new Fifo();

    /** The index up to which the other copies have the shard's changes. */
    long replicated = Long.MAX_VALUE;

    /** The index of the last change that the table has. */
    long applied;

    /** The shard's writes at any stage. */
    int writes;

    /** Grows when the worker resigns the shard, which ends the wait for other copies. */
    long term;
  }

  private final Loop loop;
  private final Log log;
  private final WorkerState contents;
  private final LongSupplier clockMs;
  private final RetryTable retries;
  private final ServingState servingState;
  private final Capacity capacity;
  private final SpaceGate space;
  private final WorkerCounters counters;
  private final WriteRing ring;
  private final WriteDecider decider;
  private final UncommittedChanges uncommitted = new UncommittedChanges();
  private final Deferred flush = new Deferred(this::flush);
  private ReplicationHooks copies = ReplicationHooks.NONE;

  // A write goes through these queues in this order. It skips the last if it need not wait there.
  final Fifo toAppend = new Fifo();
  private final Fifo toSync = new Fifo();
  private final ShardQueue[] shards = new ShardQueue[Shards.COUNT];

  /** The first of the writes that are not in use. */
  private @Nullable PendingWrite spare;

  private int bytesToAppend;
  private int loggingWrites;
  private long loggingBytes;
  private int waitingWrites;
  private long waitingBytes;
  private int deleteSurplus;
  private long changes;
  private long refusals;

  WritePipeline(
      Loop loop,
      Log log,
      WorkerState contents,
      ServingState servingState,
      StoreSettings settings,
      WorkerCounters counters) {
    this.loop = loop;
    this.log = log;
    this.contents = contents;
    clockMs = settings.clockMs();
    this.servingState = servingState;
    this.counters = counters;
    retries = contents.results();
    capacity = settings.capacity();
    space = new SpaceGate(loop, capacity, log, () -> copies, settings.clockMs());
    ring = new WriteRing(loop.buffers(), capacity.maxBytes());
    decider = new WriteDecider(contents, uncommitted, settings.clockMs());
    for (int shard = 0; shard < Shards.COUNT; shard++) {
      shards[shard] = new ShardQueue();
      shards[shard].applied = contents.index(shard);
    }
  }

  // Decide.

  /** Takes a client's write. Returns false, with no reply, if it must wait for room. */
  boolean write(Request request, long keyHash, ReplyTarget target) {
    long writer = request.writer();
    long sequence = request.sequence();
    RetryTable.Result known = retries.find(writer);
    RetryTable.Verdict verdict = retries.judge(known, sequence);
    if (verdict == RetryTable.Verdict.FORGOTTEN) {
      target.reply(Status.FORGOTTEN, retries.forgotten(), 0);
    } else if (verdict == RetryTable.Verdict.REPEAT) {
      Probe.WRITE_REPEATED.hit();
      counters.add(WorkerCounters.Event.WRITES_REPEATED);
      PendingWrite write = begin(Kind.REPEAT, Shards.of(keyHash));
      write.result = known;
      write.sequence = sequence;
      submit(write, target);
    } else if (request.follows()
        && !retries.isLogged(request.earlierWriter(), request.earlierSequence())) {
      target.reply(Status.EARLY, 0, 0);
    } else {
      return decide(request, keyHash, retries.reserve(writer, known), target);
    }
    return true;
  }

  private boolean decide(
      Request request, long keyHash, RetryTable.Result result, ReplyTarget target) {
    select(request.buffer(), request.keyOffset(), request.keyLength(), keyHash);
    PendingWrite write = begin(Kind.WRITE, Shards.of(keyHash));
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
    retries.begin(result, write.sequence, write.shard);
    result.logged = write.record != null;
    write.result = result;
    submit(write, target);
    appendIfDue();
    return true;
  }

  /**
   * Says that a key whose entry has expired is absent, but only once the log says so too. Then no
   * reader and no later node can see the entry again, whatever their clocks say.
   */
  void reportExpired(Request request, long keyHash, ReplyTarget target) {
    select(request.buffer(), request.keyOffset(), request.keyLength(), keyHash);
    PendingWrite write = begin(Kind.READ, Shards.of(keyHash));
    write.status = Status.ABSENT;
    write.number = 0;
    submit(write, target);
    appendIfDue();
  }

  /** Deletes the entry of a key, in a shard that is served, if it has expired. */
  void expire(long keyHash, Item key) {
    select(key.keyBuffer(), key.keyOffset(), key.keyLength(), keyHash);
    appendIfDue();
  }

  /** Takes a change that was not decided here. The limits on space do not bind it. */
  void follow(Change change, long keyHash) {
    PendingWrite write = begin(Kind.FOLLOWED, Shards.of(keyHash));
    if (change.writer() != 0) {
      retries.reserve(change.writer(), retries.find(change.writer()));
    }
    int at = ring.place(write, change.bytes());
    if (change.isOrdered()) {
      copies.reserve(write.shard, change.bytes());
    }
    write.keyHash = keyHash;
    write.record = change.copyTo(write.buffer, at, write.change);
    submit(write, null);
    appendIfDue();
  }

  void follow(ShardNote note) {
    PendingWrite write = begin(Kind.FOLLOWED, note.shard());
    int at = ring.place(write, note.bytes());
    write.record = note.copyTo(write.buffer, at, write.note);
    submit(write, null);
  }

  /** Has the decider select a key, after deleting its entry if that has expired. */
  private void select(ByteBuffer key, int offset, int length, long keyHash) {
    decider.select(key, offset, length, keyHash);
    if (decider.hasExpired()) {
      PendingWrite write = begin(Kind.WRITE, Shards.of(keyHash));
      write.status = decider.delete();
      write.number = 0;
      encode(write, keyHash, 0, 0);
      submit(write, null);
      counters.add(WorkerCounters.Event.ENTRIES_EXPIRED);
      decider.select(key, offset, length, keyHash);
    }
  }

  /** Returns a write to fill in. It stays a spare until {@link #submit}, so it may be abandoned. */
  private PendingWrite begin(Kind kind, int shard) {
    loop.defer(flush);
    if (spare == null) {
      spare = new PendingWrite();
    }
    PendingWrite write = spare;
    write.kind = kind;
    write.shard = shard;
    return write;
  }

  /** Gives the write the decider's change, if there is room for it. A delete always has room. */
  private boolean encode(PendingWrite write, long keyHash, long writer, long sequence) {
    Item item = decider.item();
    int shard = write.shard;
    int bytes = Change.bytesFor(item.keyLength(), item.valueLength());
    int at = ring.place(write, bytes);
    copies.reserve(shard, bytes);
    write.growth = decider.growth();
    if (decider.isDelete()) {
      capacity.add(write.growth);
    } else if (!space.take(shard, write.growth, bytes, bytesToAppend)) {
      copies.reserve(shard, -bytes);
      ring.release(write);
      return false;
    }
    write.keyHash = keyHash;
    write.record =
        write
            .change
            .encode(write.buffer, at, decider.isDelete(), item)
            .order(servingState.epoch(shard), contents.index(shard) + 1)
            .origin(writer, sequence, write.number);
    return true;
  }

  /** Makes the decision final. Those that come later see the write, and are ordered behind it. */
  private void submit(PendingWrite write, @Nullable ReplyTarget target) {
    advance(write, Stage.DECIDE, Stage.APPEND);
    spare = write.next;
    toAppend.add(write);
    loggingWrites++;
    ShardQueue queue = shards[write.shard];
    queue.writes++;
    write.term = queue.term;
    if (write.record != null) {
      write.epochBefore = contents.epoch(write.shard);
      write.indexBefore = contents.index(write.shard);
      contents.advance(write.shard, write.record);
      bytesToAppend += write.frameBytes;
      loggingBytes += weightOf(write);
      changes++;
    }
    if (write.isOwnChange()) {
      uncommitted.add(write);
      deleteSurplus += write.change.isDelete() ? 1 : -1;
    }
    if (target != null) {
      write.ticket = target.postpone();
      write.target = target;
    }
  }

  // Append.

  /** Takes all that has been decided as far as it can go. This ends each pass of the loop. */
  void flush() {
    append();
    commit();
  }

  /** A pass may decide more than the ring holds. */
  private void appendIfDue() {
    if (bytesToAppend >= ring.batchBytes()) {
      append();
    }
  }

  /** Hands the log the frames that have been decided. It answers nobody. */
  void append() {
    while (toAppend.first != null) {
      appendAdjacent();
    }
  }

  /** Writes the first frames, as far as they lie end to end, which is nearly always all of them. */
  @SuppressWarnings("ReferenceEquality") // Buffers are equal by their contents.
  private void appendAdjacent() {
    ByteBuffer frames = null;
    int from = 0;
    int to = 0;
    PendingWrite end = toAppend.first;
    for (; end != null; end = end.next) {
      if (end.record == null) {
        continue;
      }
      if (frames == null) {
        frames = end.buffer;
        from = end.frameOffset;
      } else if (end.buffer != frames || end.frameOffset != to) {
        break;
      }
      to = end.frameOffset + end.frameBytes;
    }
    if (frames != null && !log.write(frames, from, to)) {
      refuseAll();
      return;
    }
    bytesToAppend -= to - from;
    long position = log.end();
    while (toAppend.first != end) {
      PendingWrite write = requireNonNull(toAppend.first);
      toAppend.remove(write);
      advance(write, Stage.APPEND, Stage.COMMIT);
      write.position = position;
      toSync.add(write);
      if (write.record != null) {
        copies.onLogged(write.shard, write.record);
      }
    }
  }

  /** Undoes all that the log does not have, newest first. The replies go on, as refusals. */
  private void refuseAll() {
    ArrayDeque<PendingWrite> refused = new ArrayDeque<>();
    for (PendingWrite write = toAppend.first; write != null; write = write.next) {
      refused.push(write);
    }
    for (PendingWrite write : refused) {
      if (write.record != null) {
        contents.setLast(write.shard, write.epochBefore, write.indexBefore);
        capacity.add(write.isOwnChange() ? -write.growth : 0);
        if (write.record instanceof Change change && change.isOrdered()) {
          copies.reserve(write.shard, -change.bytes());
        }
        loggingBytes -= weightOf(write);
        dropRecord(write);
      }
      if (write.kind == Kind.WRITE) {
        write.status = Status.FULL;
        write.number = Store.DISK_IS_FULL;
        if (write.result != null) {
          write.result.logged = false;
        }
      }
    }
    bytesToAppend = 0;
    refusals++;
    copies.onRefused();
    space.onRefused(refused.getLast().shard, 0, 0);
  }

  // Commit.

  /** Once in each pass of the loop. Returns how much it did. */
  int poll() {
    return commit() + (space.poll() ? 1 : 0);
  }

  /** Moves on the writes that the log has committed, and returns how many they were. */
  private int commit() {
    if (toSync.first == null) {
      return 0;
    }
    long committed = log.committed();
    int count = 0;
    for (PendingWrite write = toSync.first;
        write != null && write.position <= committed;
        write = toSync.first) {
      toSync.remove(write);
      loggingWrites--;
      loggingBytes -= weightOf(write);
      ShardQueue queue = shards[write.shard];
      if (queue.waiting.first == null && isReplicated(write, queue)) {
        finish(write, queue);
      } else {
        queue.waiting.add(write);
        waitingWrites++;
        waitingBytes += weightOf(write);
      }
      count++;
    }
    return count;
  }

  /** Enough of the other copies have the shard's changes up to this index. */
  void setReplicated(int shard, long index) {
    shards[shard].replicated = index;
    commitWaiting(shards[shard]);
  }

  /** The shard's writes wait for other copies no longer, and nothing is promised of them. */
  void resign(int shard) {
    shards[shard].term++;
    commitWaiting(shards[shard]);
  }

  private void commitWaiting(ShardQueue queue) {
    for (PendingWrite write = queue.waiting.first;
        write != null && isReplicated(write, queue);
        write = queue.waiting.first) {
      queue.waiting.remove(write);
      waitingWrites--;
      waitingBytes -= weightOf(write);
      finish(write, queue);
    }
  }

  private static boolean isReplicated(PendingWrite write, ShardQueue queue) {
    return !write.isOwnChange() || write.term != queue.term || write.indexBefore < queue.replicated;
  }

  private void finish(PendingWrite write, ShardQueue queue) {
    advance(write, Stage.COMMIT, Stage.APPLY);
    boolean changed = write.record != null;
    if (changed) {
      apply(write, queue);
      dropRecord(write);
    }
    advance(write, Stage.APPLY, Stage.ANSWER);
    answer(write, changed, write.term != queue.term);
    advance(write, Stage.ANSWER, Stage.DECIDE);
    write.next = spare;
    spare = write;
    queue.writes--;
    if (loggingWrites + waitingWrites == 0) {
      ring.rewind();
    }
    copies.onApplied(write.shard);
  }

  // Apply.

  private void apply(PendingWrite write, ShardQueue queue) {
    if (write.record instanceof ShardNote note) {
      contents.learn(note);
      queue.applied = note.isPosition() ? note.index() : queue.applied;
      return;
    }
    Change change = write.change;
    if (write.kind == Kind.FOLLOWED) {
      long before = Capacity.charge(contents.table());
      contents.apply(write.keyHash, change);
      capacity.add(Capacity.charge(contents.table()) - before);
      contents.learn(write.shard, change);
    } else {
      contents.apply(write.keyHash, change);
    }
    if (change.isOrdered()) {
      assert change.index() == queue.applied + 1 : "a shard's changes are applied out of order";
      queue.applied = change.index();
    }
  }

  private void dropRecord(PendingWrite write) {
    if (write.isOwnChange()) {
      uncommitted.remove(write);
      deleteSurplus -= write.change.isDelete() ? 1 : -1;
    }
    write.record = null;
    ring.release(write);
  }

  // Answer.

  private void answer(PendingWrite write, boolean changed, boolean resigned) {
    RetryTable.Result result = write.result;
    ReplyTarget target = write.target;
    write.result = null;
    write.target = null;
    if (result != null && write.kind == Kind.REPEAT) {
      Status first = result.sequence == write.sequence ? result.status : null;
      write.status = first != null ? first : Status.FORGOTTEN;
      write.number = first != null ? result.number : retries.forgotten();
    } else if (result != null && resigned && !changed) {
      // It was decided on changes that the next primary may not have.
      result.retract(write.sequence);
    } else if (result != null) {
      result.end(write.sequence, write.status, write.number);
    }
    if (target == null) {
      return;
    }
    // A change that too few copies have is in effect here, but must not be promised to last.
    boolean promises = changed || write.kind == Kind.REPEAT;
    if (resigned || (promises && servingState.hasTooFewCopies(write.shard))) {
      Status status = write.kind == Kind.READ ? Status.MOVED : Status.INTERRUPTED;
      target.replyLater(write.ticket, status, servingState.mapVersion());
      return;
    }
    if (write.status == Status.FULL) {
      counters.add(WorkerCounters.Event.WRITES_REFUSED);
    }
    target.replyLater(write.ticket, write.status, write.number);
  }

  // What is under way, for those who must wait for it or keep pace with it.

  void setCopies(ReplicationHooks copies) {
    flush();
    this.copies = copies;
  }

  /** Whether a client's write may be decided now. */
  boolean hasRoom() {
    return !isFull() && !space.isBlocked();
  }

  /**
   * Counts only what waits for this worker's own log. Two nodes that each had no room for the
   * other's records, because their own awaited that other, would wait for ever.
   */
  boolean isFull() {
    return loggingWrites >= MAX_WRITES || loggingBytes >= MAX_BYTES;
  }

  /** Whether too much waits for other copies, and some of it is this shard's. */
  boolean isBacklogged(int shard) {
    return (waitingWrites >= MAX_WAITING_WRITES || waitingBytes >= MAX_WAITING_BYTES)
        && shards[shard].waiting.first != null;
  }

  /**
   * Whether the entry that the table has selected for this key counts as gone. It does not if a put
   * was decided on it in time: that put may be a renewal, and the key was then never absent.
   */
  boolean hasLapsed(Item key) {
    long expiresAtMs = contents.table().expiresAtMs();
    if (expiresAtMs == 0 || expiresAtMs > clockMs.getAsLong()) {
      return false;
    }
    Change next = uncommitted.findOldest(key, key.keyHash());
    return next == null || next.isDelete();
  }

  /** Whether the table has every change up to a position that the log has reached. */
  boolean hasApplied(long position) {
    for (int shard = 0; waitingWrites > 0 && shard < Shards.COUNT; shard++) {
      PendingWrite first = shards[shard].waiting.first;
      if (first != null && first.position <= position) {
        return false;
      }
    }
    return toSync.first == null || toSync.first.position > position;
  }

  /** The index of the shard's last change that the table has. */
  long applied(int shard) {
    return shards[shard].applied;
  }

  /** Whether none of the shard's writes is under way. */
  boolean isSettled(int shard) {
    return shards[shard].writes == 0;
  }

  /** Of the changes that were decided here and are not yet committed, the deletes less the puts. */
  int deleteSurplus() {
    return deleteSurplus;
  }

  /** How many records there have been. */
  long changes() {
    return changes;
  }

  /** How often the log has refused records. */
  long refusals() {
    return refusals;
  }

  /** What the write's frame takes if it has to leave the ring. */
  private static int weightOf(PendingWrite write) {
    return write.record == null ? 0 : BufferPool.capacityFor(write.frameBytes);
  }

  private static void advance(PendingWrite write, Stage from, Stage to) {
    assert write.stage == from : "a write goes from " + write.stage + " to " + to;
    write.stage = to;
  }
}
