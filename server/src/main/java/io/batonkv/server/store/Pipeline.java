package io.batonkv.server.store;

import io.batonkv.client.internal.region.Item;
import io.batonkv.client.internal.wire.Shards;
import io.batonkv.client.internal.wire.Status;
import io.batonkv.server.log.Change;
import io.batonkv.server.log.Log;
import io.batonkv.transport.loop.Deferred;
import io.batonkv.transport.loop.Loop;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/**
 * Takes decided writes through the log, in order: append, flush at the end of the pass, and once
 * they are committed, apply and reply. A reply with no change waits its turn too, since it may
 * speak of a change ahead of it.
 */
final class Pipeline {
  private static final int MAX_WRITES = 8192;
  private static final int MAX_BYTES = 8 << 20;

  private final Loop loop;
  private final Log log;
  private final Contents contents;
  private final Entries entries;
  private final Capacity capacity;
  private final long epoch;
  private final Tally tally;
  private final Overlay overlay = new Overlay();
  private final ArrayDeque<Write> batch = new ArrayDeque<>();
  private final ArrayDeque<Write> flushed = new ArrayDeque<>();
  private final ArrayDeque<Write> spare = new ArrayDeque<>();
  private final Deferred flush = new Deferred(this::flush);
  private long pendingBytes;
  private long changes;
  private long refusals;

  Pipeline(
      Loop loop,
      Log log,
      Contents contents,
      Entries entries,
      Capacity capacity,
      long epoch,
      Tally tally) {
    this.loop = loop;
    this.log = log;
    this.contents = contents;
    this.entries = entries;
    this.capacity = capacity;
    this.epoch = epoch;
    this.tally = tally;
  }

  boolean isFull() {
    return batch.size() + flushed.size() >= MAX_WRITES || pendingBytes >= MAX_BYTES;
  }

  /** How many have been appended, by which background work keeps pace. */
  long changes() {
    return changes;
  }

  /** The key's latest change that the table does not have yet. */
  @Nullable Change pending(Item key, long keyHash) {
    return overlay.find(key, keyHash);
  }

  /**
   * Whether the entry that the table has selected for this key counts as gone. It does not if a put
   * was decided on it in time: that put may be a renewal, and the key was then never absent.
   */
  boolean hasLapsed(Item key) {
    if (!entries.hasExpired(contents.table().expiresAtMs())) {
      return false;
    }
    Change next = overlay.findOldest(key, key.keyHash());
    return next == null || next.isDelete();
  }

  /** How many flushes have failed. */
  long refusals() {
    return refusals;
  }

  /** Whether the table has every change up to a position of the log. */
  boolean hasApplied(long position) {
    return flushed.isEmpty() || flushed.getFirst().position > position;
  }

  /** Queues a write with no change and no reply, for the caller to fill in. */
  Write add() {
    Write write = spare.isEmpty() ? new Write() : spare.removeLast();
    batch.addLast(write);
    loop.defer(flush);
    return write;
  }

  /** Takes the memory for a change. It may run out, so this comes before anything is altered. */
  ByteBuffer roomFor(int keyLength, int valueLength) {
    return loop.buffers().take(Change.bytesFor(keyLength, valueLength));
  }

  void giveBack(ByteBuffer room) {
    loop.buffers().release(room);
  }

  /**
   * Queues a change that the caller is to complete with its origin and then {@link #append}. The
   * capacity has its growth already.
   */
  Write add(ByteBuffer room, boolean delete, Item item, long keyHash, long growth) {
    Write write = add();
    int shard = Shards.of(keyHash);
    write.bytes = room;
    write.keyHash = keyHash;
    write.growth = growth;
    write.epochBefore = contents.epoch(shard);
    contents.setLast(shard, epoch, contents.index(shard) + 1);
    write.change.encode(room, delete, item).order(epoch, contents.index(shard));
    overlay.add(write);
    pendingBytes += room.capacity();
    changes++;
    return write;
  }

  void append(Write write) {
    log.append(write.change);
  }

  void flush() {
    if (batch.isEmpty()) {
      return;
    }
    if (!log.flush()) {
      refusals++;
      batch.descendingIterator().forEachRemaining(this::refuse);
    }
    long end = log.end();
    for (Write write = batch.poll(); write != null; write = batch.poll()) {
      write.position = end;
      flushed.addLast(write);
    }
    commit();
  }

  /** Applies and answers what the log has committed, and returns how many writes that was. */
  int commit() {
    if (flushed.isEmpty()) {
      return 0;
    }
    long committed = log.committed();
    int count = 0;
    for (; !flushed.isEmpty() && flushed.getFirst().position <= committed; count++) {
      Write write = flushed.removeFirst();
      if (write.bytes != null) {
        entries.apply(write.change, write.keyHash);
        dropChange(write, write.bytes);
      }
      answer(write);
      write.clear();
      spare.addLast(write);
    }
    return count;
  }

  /** Undoes a write that the log did not take. Those after it have been undone. */
  private void refuse(Write write) {
    if (write.bytes != null) {
      contents.setLast(Shards.of(write.keyHash), write.epochBefore, write.change.index() - 1);
      capacity.add(-write.growth);
      dropChange(write, write.bytes);
    }
    if (write.kind == Write.Kind.WRITE) {
      write.status = Status.FULL;
      write.number = Store.DISK_IS_FULL;
    }
  }

  private void dropChange(Write write, ByteBuffer bytes) {
    overlay.remove(write);
    pendingBytes -= bytes.capacity();
    giveBack(bytes);
    write.change.release();
    write.bytes = null;
  }

  private void answer(Write write) {
    Results.Result result = write.result;
    if (result != null && write.kind == Write.Kind.REPEAT) {
      Status first = result.sequence == write.sequence ? result.status : null;
      write.status = first != null ? first : Status.FORGOTTEN;
      write.number = first != null ? result.number : contents.results().forgotten();
    } else if (result != null) {
      result.end(write.sequence, write.status, write.number);
    }
    if (write.target != null) {
      if (write.status == Status.FULL) {
        tally.add(Tally.Event.WRITES_REFUSED);
      }
      write.target.replyLater(write.ticket, write.status, write.number);
    }
  }
}
