package io.batonkv.transport.shm;

import static java.util.Objects.requireNonNull;

import io.batonkv.transport.link.BufferPool;
import io.batonkv.transport.link.OneSided;
import io.batonkv.transport.link.RegionMemory;
import io.batonkv.transport.link.Slice;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/**
 * One loop's READs. They are carried out a batch at a time, so that their cache misses overlap and
 * the few copies that exist at once stay in the cache.
 */
final class ShmReads {
  /** No slice is lent beyond this. */
  private static final int BUDGET_BYTES = 512 << 10;

  private static final int BATCH = 32;
  private static final int CACHE_LINE_BYTES = 64;
  private static final int TOUCHED_BYTES = 4 * CACHE_LINE_BYTES;

  /** A completion may post the next READ, so without a bound a poll might never end. */
  private static final int COMPLETIONS_PER_POLL = 256;

  private final BufferPool buffers;
  private final ArrayDeque<Copy> spare = new ArrayDeque<>();
  private final ArrayDeque<Copy> due = new ArrayDeque<>();
  private final ArrayDeque<MappedRegion> waiting = new ArrayDeque<>();
  private @Nullable MappedRegion served;
  private final Copy[] batch = new Copy[BATCH];
  private int lentBytes;

  /** Java has no prefetch, and drops a load whose result goes nowhere. */
  @SuppressWarnings("UnusedVariable")
  private long sink;

  ShmReads(BufferPool buffers) {
    this.buffers = buffers;
  }

  /**
   * Returns null, and queues the taker, if it must wait. No link overtakes those in the queue, or a
   * busy one could starve them.
   */
  @Nullable Slice take(MappedRegion taker, int bytes) {
    if (lentBytes >= BUDGET_BYTES || !(waiting.isEmpty() || taker.equals(served))) {
      if (!taker.queued) {
        taker.queued = true;
        waiting.addLast(taker);
      }
      return null;
    }
    Copy copy = spare.isEmpty() ? new Copy() : spare.removeLast();
    copy.size = bytes;
    lentBytes += bytes;
    return copy;
  }

  void release(Slice slice) {
    Copy copy = (Copy) slice;
    lentBytes -= copy.size;
    if (copy.bytes != null) {
      buffers.release(copy.bytes);
    }
    copy.bytes = null;
    copy.from = null;
    copy.completion = null;
    spare.addLast(copy);
  }

  /** The range must lie within the region, unless the link is closed. */
  void post(
      Slice slice,
      MappedRegion from,
      long offset,
      int length,
      OneSided.Completion completion,
      long token) {
    Copy copy = (Copy) slice;
    copy.from = from;
    copy.offset = offset;
    copy.length = length;
    copy.completion = completion;
    copy.token = token;
    due.addLast(copy);
  }

  /** Delivers completions, and then lets waiting links post. Returns how many of both. */
  int complete() {
    int count = 0;
    while (count < COMPLETIONS_PER_POLL && !due.isEmpty()) {
      count += completeBatch();
    }
    for (; !waiting.isEmpty() && lentBytes < BUDGET_BYTES; count++) {
      MappedRegion next = waiting.removeFirst();
      next.queued = false;
      served = next;
      next.link.onWritable();
      served = null;
    }
    return count;
  }

  private int completeBatch() {
    int count = 0;
    while (count < BATCH && !due.isEmpty()) {
      Copy copy = due.removeFirst();
      if (copy.from().link.isClosed()) {
        release(copy);
      } else {
        batch[count++] = copy;
      }
    }
    long sum = 0;
    for (int i = 0; count > 1 && i < count; i++) {
      sum += batch[i].touch();
    }
    sink = sum;
    for (int i = 0; i < count; i++) {
      Copy copy = batch[i];
      if (copy.from().link.isClosed()) {
        release(copy);
      } else {
        copy.fill();
        requireNonNull(copy.completion).onComplete(copy, copy.token);
      }
    }
    return count;
  }

  /** Private memory, which no peer can name. */
  private final class Copy implements Slice {
    @Nullable ByteBuffer bytes;
    @Nullable MappedRegion from;
    OneSided.@Nullable Completion completion;
    int size;
    long offset;
    int length;
    long token;

    MappedRegion from() {
      return requireNonNull(from);
    }

    /** Loads from the first cache lines. The processor fetches ahead in a longer copy by itself. */
    int touch() {
      int sum = 0;
      for (int i = 0; i < Math.min(length, TOUCHED_BYTES); i += CACHE_LINE_BYTES) {
        sum += from().memory.pieceAt(offset).get(RegionMemory.withinPiece(offset) + i);
      }
      return sum;
    }

    void fill() {
      bytes().put(0, from().memory.pieceAt(offset), RegionMemory.withinPiece(offset), length);
      // Orders the copy's loads before the clock's, by which its lease is then checked, and before
      // those of the next READ.
      VarHandle.acquireFence();
    }

    @Override
    public ByteBuffer bytes() {
      if (bytes == null) {
        bytes = buffers.take(size);
      }
      return bytes;
    }

    @Override
    public long address() {
      return 0;
    }

    @Override
    public int key() {
      return 0;
    }
  }
}
