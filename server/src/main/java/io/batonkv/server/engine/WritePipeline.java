package io.batonkv.server.engine;

import static java.util.Objects.requireNonNull;

import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.protocol.wire.Status;
import io.batonkv.server.engine.PendingWrite.Fifo;
import io.batonkv.server.engine.PendingWrite.Kind;
import io.batonkv.server.log.Frame;
import io.batonkv.server.log.KeyChange;
import io.batonkv.server.log.Log;
import io.batonkv.server.log.LogRecord;
import io.batonkv.server.log.ShardNote;
import io.batonkv.server.log.TransactionRecord;
import io.batonkv.server.probe.Probe;
import io.batonkv.server.stats.RequestMeter;
import io.batonkv.transport.link.BufferPool;
import io.batonkv.transport.link.Deferred;
import io.batonkv.transport.link.Loop;
import io.batonkv.transport.link.Timer;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.function.LongSupplier;
import java.util.function.ObjLongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * The one path of every write to a worker's shards. This file reads in the order of its stages:
 *
 * <pre>
 *   decide -> append -> commit -> apply -> answer
 * </pre>
 *
 * <p>A client's write, an expiry, a step of a transaction and a record from a primary differ only
 * in the first, which is the {@link WriteIntake}'s. A reply that changes nothing, such as a
 * conflict, takes the path too, since it may speak of a change ahead of it. The writes of one shard
 * never overtake each other.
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

  /** The log says what is committed after so many bytes, which bounds what a start holds back. */
  private static final int COMMIT_NOTE_BYTES = 512 << 10;

  /**
   * The most expiries and evictions that may await their commit, beyond one for each put that does.
   * A client's write queues behind them in the log and on the way to the backups, and is held back
   * or turned away if they fill the pipeline. The allowance for puts lets them keep pace with
   * clients.
   */
  static final int MAX_DELETES_IN_FLIGHT = 1024;

  private final Loop loop;
  private final Log log;
  private final WorkerState contents;
  private final LongSupplier clockMs;
  private final RetryTable retries;
  private final ServingState servingState;
  private final Capacity capacity;
  private final SpaceGate space;
  private final WorkerCounters counters;
  final RequestMeter meter;
  final UseCounter uses;
  private final WriteRing ring;
  final WriteIntake intake;
  private final UncommittedChanges uncommitted = new UncommittedChanges();
  private final Deferred flush = new Deferred(this::flush);
  private final ShardNote commitNote = ShardNote.blank();

  /** Writes are held for as long as it is scheduled. */
  private final Timer hold = new Timer(() -> {});

  private ReplicationHooks copies = ReplicationHooks.NONE;

  // A write leaves the first queue for both of the others, and leaves those in this order.
  final Fifo toAppend = new Fifo();
  private final Fifo toSync = new Fifo();
  private final ShardQueue[] shards = new ShardQueue[Shards.COUNT];

  /** The first of the writes that are not in use. */
  private @Nullable PendingWrite spare;

  private int bytesToAppend;
  private int loggingWrites;
  private long loggingBytes;
  private int writes;
  private int records;
  private long recordBytes;
  private long bytesSinceCommitNotes;

  // Those that were decided here and are synced, and wait for other copies.
  private int waitingWrites;
  private long waitingBytes;

  /** Of the changes that were decided here and are not yet committed, the deletes less the puts. */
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
    meter = new RequestMeter(loop, settings.stats());
    uses = new UseCounter(loop, contents.table(), settings);
    retries = contents.results();
    capacity = settings.capacity();
    space = new SpaceGate(loop, capacity, log, servingState, () -> copies, settings.clockMs());
    ring = new WriteRing(loop.buffers(), capacity.maxBytes());
    intake =
        new WriteIntake(this, contents, servingState, settings, counters, space, ring, uncommitted);
    for (int shard = 0; shard < Shards.COUNT; shard++) {
      shards[shard] = new ShardQueue(contents.log(shard));
      contents.forEachRecovered(shard, this::adopt);
      contents.setRecoveredTail(shard, null);
    }
  }

  /** Puts a record of a tail that the start has found where it was before: at the commit stage. */
  private void adopt(LogRecord record, long keyHash) {
    Probe.TAIL_RECOVERED.hit();
    PendingWrite write = new PendingWrite();
    write.stage = Stage.COMMIT;
    write.kind = Kind.FOLLOWED;
    write.shard = record.shard();
    write.keyHash = keyHash;
    write.record = record.showIn(write.viewFor(record));
    write.intent = record instanceof TransactionRecord step ? WriteIntake.intentOf(step) : null;
    write.index = record.index();
    write.synced = true;
    records++;
    recordBytes += record.bytes();
    writes++;
    shards[write.shard].writes++;
    shards[write.shard].add(write);
  }

  // Decide. The WriteIntake fills a write in between these two.

  /** Logs how far each shard is committed. Returns false if the disk refuses. */
  boolean logCommits() {
    bytesSinceCommitNotes = 0;
    long refusalsBefore = refusals;
    for (int shard = 0; shard < Shards.COUNT; shard++) {
      ShardQueue queue = shards[shard];
      if (queue.log.fence() > 0 && queue.log.applied() != queue.loggedCommit) {
        intake.follow(commitNote.commit(shard, queue.log.applied()));
      }
    }
    append();
    return refusals == refusalsBefore;
  }

  /** Returns a write to fill in. It stays a spare until {@link #submit}, so it may be abandoned. */
  PendingWrite begin(Kind kind, int shard) {
    loop.defer(flush);
    if (spare == null) {
      spare = new PendingWrite();
    }
    PendingWrite write = spare;
    write.kind = kind;
    write.shard = shard;
    return write;
  }

  /** Makes the decision final. Those that come later see the write, and are ordered behind it. */
  void submit(PendingWrite write, @Nullable ReplyTarget target) {
    advance(write, Stage.DECIDE, Stage.APPEND);
    spare = write.next;
    toAppend.add(write);
    loggingWrites++;
    ShardQueue queue = shards[write.shard];
    queue.writes++;
    writes++;
    write.synced = false;
    write.weight = 0;
    if (write.record != null) {
      if (write.record.isOrdered()) {
        write.index = write.record.index();
        queue.log.append(write.record);
      }
      // The weight is what the frame takes if it has to leave the ring.
      write.weight = BufferPool.capacityFor(write.frameBytes);
      loggingBytes += write.weight;
      bytesToAppend += write.frameBytes;
      records++;
      recordBytes += write.record.bytes();
      changes++;
    }

    if (write.isOwnChange()) {
      uncommitted.add(write);
      deleteSurplus += write.change.isDelete() ? 1 : -1;
      queue.growth += write.growth;
    }
    if (target != null) {
      write.ticket = target.postpone();
      write.target = target;
    }
    write.timed = target != null && write.kind != Kind.READ;
    if (write.timed) {
      meter.postpone(write);
    }
  }

  int bytesToAppend() {
    return bytesToAppend;
  }

  // Append.

  /** Takes all that has been decided as far as it can go. This ends each pass of the loop. */
  void flush() {
    if (bytesSinceCommitNotes >= COMMIT_NOTE_BYTES) {
      logCommits();
    }
    append();
    commit();
  }

  /** A pass may decide more than the ring holds. */
  void appendIfDue() {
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
    bytesSinceCommitNotes += to - from;
    long position = log.end();
    while (toAppend.first != end) {
      PendingWrite write = requireNonNull(toAppend.first);
      toAppend.remove(write);
      advance(write, Stage.APPEND, Stage.COMMIT);
      write.position = position;
      toSync.add(write);
      if (write.record != null) {
        onLogged(write, write.record);
      }
      shards[write.shard].add(write);
    }
  }

  /** A record outside its shard's order waits for no other copy, so it takes effect at once. */
  private void onLogged(PendingWrite write, LogRecord record) {
    copies.onLogged(write.shard, record);
    if (record.isOrdered()) {
      return;
    }
    if (record instanceof ShardNote note) {
      obey(note, shards[write.shard]);
    }
    apply(write, record);
  }

  /** Does to the shard's tail what {@link ShardReplay} does when it reads the note. */
  private void obey(ShardNote note, ShardQueue queue) {
    switch (note.kind()) {
      case COMMIT -> queue.loggedCommit = note.index();
      case CUT -> {
        for (PendingWrite write = queue.first; write != null; write = write.nextInShard) {
          if (write.record != null && write.index > note.index()) {
            dropRecord(write, write.record);
          }
        }
        queue.replicated = Math.min(queue.replicated, note.index());
      }
      case MERGE, POSITION -> {
        for (PendingWrite write = queue.first; write != null; write = write.nextInShard) {
          if (write.record != null) {
            apply(write, write.record);
          }
        }
        queue.replicated = 0;
        queue.loggedCommit = 0;
      }
      default -> {}
    }
    queue.log.take(note);
  }

  /** Undoes all that the log does not have, newest first. The replies go on, as refusals. */
  private void refuseAll() {
    ArrayDeque<PendingWrite> refused = new ArrayDeque<>();
    for (PendingWrite write = toAppend.first; write != null; write = write.next) {
      refused.push(write);
    }
    for (PendingWrite write : refused) {
      if (write.record != null) {
        if (write.record.isOrdered()) {
          shards[write.shard].log.cutAfter(write.index - 1);
        }
        capacity.add(write.isOwn() ? -write.growth : 0);
        dropRecord(write, write.record);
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
    long nowNs = loop.recentNs();

    int count = 0;
    for (PendingWrite write = toSync.first;
        write != null && write.position <= committed;
        write = toSync.first) {
      toSync.remove(write);
      loggingWrites--;
      loggingBytes -= write.weight;
      write.synced = true;
      write.onLogged(nowNs);
      countWaiting(write, 1);
      finishCommitted(shards[write.shard]);

      count++;
    }
    return count;
  }

  /** Enough of the other copies have the shard's records up to this index. */
  void setReplicated(int shard, long index) {
    shards[shard].replicated = index;
    finishCommitted(shards[shard]);
  }

  /**
   * Answers the shard's writes at once, and promises nothing of them. Their records stay as its
   * tail, for the next primary to commit or to cut.
   */
  void resign(int shard) {
    append();
    ShardQueue queue = shards[shard];
    queue.replicated = Math.min(queue.replicated, queue.log.index());
    for (PendingWrite write = queue.first; write != null; write = write.nextInShard) {
      if (write.kind == Kind.FOLLOWED) {
        continue;
      }
      if (write.isOwnChange()) {
        forgetOwnChange(write);
      }
      capacity.add(write.isOwn() ? -write.growth : 0);
      countWaiting(write, write.synced ? -1 : 0);
      answer(write, false, true);
      write.kind = Kind.FOLLOWED;
    }
  }

  private void countWaiting(PendingWrite write, int sign) {
    if (write.kind != Kind.FOLLOWED) {
      waitingWrites += sign;
      waitingBytes += (long) sign * write.weight;
    }
  }

  private void finishCommitted(ShardQueue queue) {
    for (PendingWrite write = queue.pollCommitted(); write != null; write = queue.pollCommitted()) {
      countWaiting(write, -1);
      advance(write, Stage.COMMIT, Stage.APPLY);
      if (write.timed && meter.wants(write) && write.target != null) {
        meter.finish(write, write.record instanceof KeyChange change ? change.item() : null);
      }
      boolean changed = write.record != null;
      if (write.record != null) {
        apply(write, write.record);
      }
      advance(write, Stage.APPLY, Stage.ANSWER);
      answer(write, changed, false);
      advance(write, Stage.ANSWER, Stage.DECIDE);
      write.next = spare;
      spare = write;
      queue.writes--;
      if (--writes == 0) {
        ring.rewind();
      }
    }
  }

  // Apply.

  private void apply(PendingWrite write, LogRecord record) {
    // What a record adds to the capacity is sure only now. One from a primary has taken nothing, a
    // transaction has taken room for all of its puts, and an ordered index may have begun since.
    long charged = contents.charge() + (write.isOwn() ? write.growth : 0);
    if (write.isOwnChange()) {
      contents.apply(write.keyHash, write.change);
    } else if (record instanceof ShardNote note) {
      contents.learn(note);
    } else if (record instanceof TransactionRecord step) {
      contents.applyWrites(step);
      contents.learn(write.intent != null ? write.intent : step);
    } else if (record instanceof KeyChange) {
      contents.apply(write.keyHash, write.change);
      contents.learn(write.shard, write.change);
    }
    capacity.add(contents.charge() - charged);
    contents.history().take(write.shard, record);
    if (record.isOrdered()) {
      ShardLog shardLog = shards[write.shard].log;
      assert write.index == shardLog.applied() + 1 : "a shard's records are applied out of order";
      shardLog.setApplied(write.index);
      copies.onApplied(write.shard, record);
    }
    dropRecord(write, record);
  }

  private void dropRecord(PendingWrite write, LogRecord record) {
    if (write.isOwnChange()) {
      forgetOwnChange(write);
    }
    records--;
    recordBytes -= record.bytes();
    write.record = null;
    write.intent = null;
    ring.release(write);
  }

  private void forgetOwnChange(PendingWrite write) {
    uncommitted.remove(write);
    deleteSurplus -= write.change.isDelete() ? 1 : -1;
    shards[write.shard].growth -= write.growth;
  }

  // Answer.

  private void answer(PendingWrite write, boolean changed, boolean resigned) {
    RetryTable.Result result = write.result;
    LateReplies target = write.target;
    write.result = null;
    write.target = null;

    if (result != null && write.kind == Kind.REPEAT) {
      Status first = result.sequence == write.sequence ? result.status : null;
      write.status = first != null ? first : Status.FORGOTTEN;
      write.number = first != null ? result.number : retries.forgotten();
    } else if (result != null && resigned) {
      // The next primary may not have it. If its change is committed, that brings the result back.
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
    if (write.kind == Kind.READ && write.status == Status.ABSENT) {
      write.number = contents.table().absence(write.keyHash);
    } else if (write.status == Status.FULL) {
      counters.add(WorkerCounters.Event.WRITES_REFUSED);
    }
    target.replyLater(write.ticket, write.status, write.number);
  }

  // What is under way, for those who must wait for it or keep pace with it.

  void setCopies(ReplicationHooks copies) {
    flush();
    this.copies = copies;
  }

  /** Whether the node is in no cluster, so that records are committed in the order of its log. */
  boolean isAlone() {
    return copies.equals(ReplicationHooks.NONE);
  }

  ReplicationHooks copies() {
    return copies;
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

  /**
   * Has new writes and expiries turned away for so long, in place of any earlier hold. Transactions
   * that are under way go on, so the worker's shards come to rest.
   */
  void hold(long forNs) {
    loop.schedule(hold, loop.nowNs() + forNs);
  }

  /** Whether a change that would begin here should be left for later. */
  boolean putsOff(int shard) {
    return hold.isScheduled() || isBacklogged(shard);
  }

  /**
   * Whether it is too full even for intents, of which one transaction may bring a great many at
   * once.
   */
  boolean isSwamped() {
    return loggingWrites >= 4 * MAX_WRITES || loggingBytes >= 8L * MAX_BYTES;
  }

  /** Whether the shard has writes that wait for other copies, and should be given no more. */
  boolean isBacklogged(int shard) {
    PendingWrite first = shards[shard].first;
    return first != null
        && first.synced
        && (waitingWrites >= MAX_WAITING_WRITES
            || waitingBytes >= MAX_WAITING_BYTES
            || servingState.hasTooFewCopies(shard));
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
    KeyChange next = uncommitted.findOldest(key, key.keyHash());
    return next == null || next.isDelete();
  }

  /** Visits the shard's records that are logged and not applied, each with its key's hash. */
  void forEachInTail(int shard, ObjLongConsumer<LogRecord> action) {
    for (PendingWrite write = shards[shard].first; write != null; write = write.nextInShard) {
      if (write.record != null) {
        action.accept(write.record, write.keyHash);
      }
    }
  }

  /** What the records that are not yet applied, and a member's fences, would take in a snapshot. */
  long tailBytes() {
    long fences = isAlone() ? 0 : Shards.COUNT;
    return recordBytes + fences * ShardNote.BYTES + (fences + records) * (Frame.HEADER_BYTES + 1);
  }

  /** Whether none of the shard's writes is under way. */
  boolean isSettled(int shard) {
    return shards[shard].writes == 0;
  }

  /** Whether there is room for a delete that no client has asked for. */
  boolean mayDelete() {
    return !isFull() && deleteSurplus < MAX_DELETES_IN_FLIGHT;
  }

  /** Whether a change to the key has been decided and not applied. */
  boolean isChanging(long keyHash) {
    return uncommitted.hasAny(keyHash);
  }

  /** What those of a shard add to its entries' charge. */
  long growthUnderWay(int shard) {
    return shards[shard].growth;
  }

  /** The sum of all the room that writes have taken here. */
  long addedBytes() {
    return space.addedBytes();
  }

  /** How many records there have been. */
  long changes() {
    return changes;
  }

  /** How often the log has refused records. */
  long refusals() {
    return refusals;
  }

  private static void advance(PendingWrite write, Stage from, Stage to) {
    assert write.stage == from : "a write goes from " + write.stage + " to " + to;
    write.stage = to;
  }
}
