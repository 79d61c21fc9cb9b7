package io.batonkv.server.engine;

import io.batonkv.protocol.region.Item;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.protocol.wire.Status;
import io.batonkv.server.log.Change;
import io.batonkv.server.log.Log;
import io.batonkv.server.log.LogRecord;
import io.batonkv.transport.link.Deferred;
import io.batonkv.transport.link.Loop;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/**
 * Takes writes to their commit. They go through the log in one order: append, flush at the end of
 * the pass, and its sync if there is one. Then each waits in its shard's {@link ShardQueue} for the
 * other copies, so a slow node holds up only its own shards. A reply with no change waits its turn
 * too, since it may speak of a change ahead of it.
 */
final class WritePipeline {
  private static final int MAX_WRITES = 8192;
  private static final int MAX_BYTES = 8 << 20;
  private static final int MAX_WAITING_BYTES = 32 << 20;

  private final Loop loop;
  private final Log log;
  private final WorkerState contents;
  private final Entries entries;
  private final Capacity capacity;
  private final WriteApplier applier;
  private final RefusalWatch refusalWatch;
  private final UncommittedChanges uncommitted = new UncommittedChanges();
  private final ShardQueue[] shardQueues = new ShardQueue[Shards.COUNT];
  private final ArrayDeque<PendingWrite> batch = new ArrayDeque<>();
  private final ArrayDeque<PendingWrite> flushed = new ArrayDeque<>();
  private final ArrayDeque<PendingWrite> spare = new ArrayDeque<>();
  private final Deferred flush = new Deferred(this::flush);
  private ReplicationHooks copies = ReplicationHooks.NONE;
  private long loggingBytes;
  private long waitingBytes;
  private int waitingWrites;
  private int deleteSurplus;
  private long changes;
  private long refusals;

  WritePipeline(
      Loop loop,
      Log log,
      WorkerState contents,
      Entries entries,
      Capacity capacity,
      WriteApplier applier) {
    this.loop = loop;
    this.log = log;
    this.contents = contents;
    this.entries = entries;
    this.capacity = capacity;
    this.applier = applier;
    refusalWatch = new RefusalWatch(loop, capacity, log, this::copies);
    for (int shard = 0; shard < Shards.COUNT; shard++) {
      shardQueues[shard] = new ShardQueue();
      shardQueues[shard].applied = contents.index(shard);
    }
  }

  void setCopies(ReplicationHooks copies) {
    this.copies = copies;
  }

  ReplicationHooks copies() {
    return copies;
  }

  RefusalWatch refusalWatch() {
    return refusalWatch;
  }

  ShardQueue shardQueue(int shard) {
    return shardQueues[shard];
  }

  /**
   * Counts only what waits for this worker's own log. Two nodes that each had no room for the
   * other's records, because their own awaited that other, would wait for ever.
   */
  boolean isFull() {
    return batch.size() + flushed.size() >= MAX_WRITES || loggingBytes >= MAX_BYTES;
  }

  /** Whether too much waits for other copies, and some of it is this shard's. */
  boolean isBacklogged(int shard) {
    return (waitingWrites >= 2 * MAX_WRITES || waitingBytes >= MAX_WAITING_BYTES)
        && !shardQueues[shard].waiting.isEmpty();
  }

  /** Of the changes that were decided here and are not yet committed, the deletes less the puts. */
  int deleteSurplus() {
    return deleteSurplus;
  }

  /** How many records have been appended, by which background work keeps pace. */
  long changes() {
    return changes;
  }

  /** How many flushes have failed. */
  long refusals() {
    return refusals;
  }

  /** The key's latest change that was decided here, and that the table does not have yet. */
  @Nullable Change pending(Item key, long keyHash) {
    return uncommitted.find(key, keyHash);
  }

  /**
   * Whether the entry that the table has selected for this key counts as gone. It does not if a put
   * was decided on it in time: that put may be a renewal, and the key was then never absent.
   */
  boolean hasLapsed(Item key) {
    if (!entries.hasExpired(contents.table().expiresAtMs())) {
      return false;
    }
    Change next = uncommitted.findOldest(key, key.keyHash());
    return next == null || next.isDelete();
  }

  /** Whether the table has every change up to a position of the log. */
  boolean hasApplied(long position) {
    for (int shard = 0; waitingWrites > 0 && shard < Shards.COUNT; shard++) {
      PendingWrite first = shardQueues[shard].waiting.peekFirst();
      if (first != null && first.position <= position) {
        return false;
      }
    }
    return flushed.isEmpty() || flushed.getFirst().position > position;
  }

  /** Takes the memory for a record. It may run out, so this comes before anything is altered. */
  ByteBuffer roomFor(int bytes) {
    return loop.buffers().take(bytes);
  }

  void giveBack(ByteBuffer room) {
    loop.buffers().release(room);
  }

  /** Queues a write with no record and no reply, for the caller to fill in. */
  PendingWrite add(int shard, PendingWrite.Kind kind) {
    PendingWrite write = spare.isEmpty() ? new PendingWrite() : spare.removeLast();
    write.shard = shard;
    write.kind = kind;
    write.bookmark.clear();
    write.term = shardQueues[shard].term;
    shardQueues[shard].writes++;
    batch.addLast(write);
    loop.defer(flush);
    return write;
  }

  /**
   * Logs the write's change or note, which lies in {@code room}, and moves the shard's position.
   */
  void append(PendingWrite write, LogRecord record, ByteBuffer room) {
    write.record = record;
    write.bytes = room;
    write.epochBefore = contents.epoch(write.shard);
    write.indexBefore = contents.index(write.shard);
    contents.advance(write.shard, record);
    if (write.isOwnChange()) {
      uncommitted.add(write);
      deleteSurplus += write.change.isDelete() ? 1 : -1;
    }
    loggingBytes += room.capacity();
    changes++;
    log.append(record);
  }

  void flush() {
    try {
      if (!batch.isEmpty()) {
        flushBatch();
      }
    } catch (OutOfMemoryError e) {
      throw halfMade(e);
    }
  }

  /** A link survives running out of memory, but a worker must not go on from half a write. */
  static IllegalStateException halfMade(OutOfMemoryError cause) {
    return new IllegalStateException("the heap ran out in mid-write; raise the JVM's -Xmx", cause);
  }

  private void flushBatch() {
    if (!log.flush()) {
      refusals++;
      batch.descendingIterator().forEachRemaining(this::refuse);
      refusalWatch.onRefused(batch.getFirst().shard, 0, 0);
      copies.onRefused();
    }
    long end = log.end();
    for (PendingWrite write = batch.poll(); write != null; write = batch.poll()) {
      write.position = end;
      flushed.addLast(write);
      if (write.record != null) {
        copies.onLogged(write.shard, write.record);
      }
    }
    commit();
  }

  /** Moves on what the log has committed, and returns how many writes that was. */
  int commit() {
    if (flushed.isEmpty()) {
      return 0;
    }
    long committed = log.committed();
    int count = 0;
    for (; !flushed.isEmpty() && flushed.getFirst().position <= committed; count++) {
      PendingWrite write = flushed.removeFirst();
      ShardQueue shardQueue = shardQueues[write.shard];
      loggingBytes -= bytesOf(write);
      if (shardQueue.waiting.isEmpty() && shardQueue.mayFinish(write)) {
        finish(write, shardQueue);
      } else {
        shardQueue.waiting.addLast(write);
        waitingWrites++;
        waitingBytes += bytesOf(write);
      }
    }
    return count;
  }

  /** Finishes what a change to the shard's queue has let through. */
  void release(int shard) {
    ShardQueue shardQueue = shardQueues[shard];
    while (!shardQueue.waiting.isEmpty() && shardQueue.mayFinish(shardQueue.waiting.getFirst())) {
      PendingWrite write = shardQueue.waiting.removeFirst();
      waitingWrites--;
      waitingBytes -= bytesOf(write);
      finish(write, shardQueue);
    }
  }

  private void finish(PendingWrite write, ShardQueue shardQueue) {
    applier.finish(write, shardQueue);
    dropRecord(write);
    write.target = null;
    write.result = null;
    shardQueue.writes--;
    spare.addLast(write);
    copies.onApplied(write.shard);
  }

  /** Undoes a write that the log did not take. Those after it have been undone. */
  private void refuse(PendingWrite write) {
    if (write.record != null) {
      contents.setLast(write.shard, write.epochBefore, write.indexBefore);
      capacity.add(write.isOwnChange() ? -write.growth : 0);
      loggingBytes -= bytesOf(write);
      dropRecord(write);
    }
    if (write.kind == PendingWrite.Kind.WRITE) {
      write.status = Status.FULL;
      write.number = Store.DISK_IS_FULL;
      write.noteLogged();
    }
  }

  private void dropRecord(PendingWrite write) {
    if (write.isOwnChange()) {
      uncommitted.remove(write);
      deleteSurplus -= write.change.isDelete() ? 1 : -1;
    }
    if (write.bytes != null) {
      giveBack(write.bytes);
      write.change.release();
    }
    write.record = null;
    write.bytes = null;
  }

  private static int bytesOf(PendingWrite write) {
    return write.bytes == null ? 0 : write.bytes.capacity();
  }
}
