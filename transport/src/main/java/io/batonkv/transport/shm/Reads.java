package io.batonkv.transport.shm;

import static java.util.Objects.requireNonNull;

import io.batonkv.transport.fabric.OneSided;
import io.batonkv.transport.fabric.Slice;
import io.batonkv.transport.loop.BufferPool;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import org.jspecify.annotations.Nullable;

/** One loop's READs: the slices that they are copied into, and the completions that are due. */
final class Reads {
  /** No slice is lent beyond this, which keeps the copies in the processor's cache. */
  private static final int BUDGET_BYTES = 512 << 10;

  /** A completion may post the next READ, so without a bound a poll might never end. */
  private static final int COMPLETIONS_PER_POLL = 256;

  private final BufferPool buffers;
  private final ArrayDeque<Copy> spare = new ArrayDeque<>();
  private final ArrayDeque<Copy> due = new ArrayDeque<>();
  private final ArrayDeque<MappedRegion> waiting = new ArrayDeque<>();
  private @Nullable MappedRegion served;
  private int lentBytes;

  Reads(BufferPool buffers) {
    this.buffers = buffers;
  }

  /** Null puts the taker in line. None passes those in line, or a busy link could starve them. */
  @Nullable Slice take(MappedRegion taker, int bytes) {
    if (lentBytes >= BUDGET_BYTES || !(waiting.isEmpty() || taker.equals(served))) {
      if (!taker.inLine) {
        taker.inLine = true;
        waiting.addLast(taker);
      }
      return null;
    }
    Copy copy = spare.isEmpty() ? new Copy() : spare.removeLast();
    copy.bytes = buffers.take(bytes);
    lentBytes += copy.bytes.capacity();
    return copy;
  }

  void release(Slice slice) {
    Copy copy = (Copy) slice;
    lentBytes -= copy.bytes().capacity();
    buffers.release(copy.bytes());
    copy.bytes = null;
    copy.link = null;
    copy.completion = null;
    spare.addLast(copy);
  }

  void post(Slice slice, ShmLink link, OneSided.Completion completion, long token) {
    Copy copy = (Copy) slice;
    copy.link = link;
    copy.completion = completion;
    copy.token = token;
    due.addLast(copy);
  }

  /** Delivers completions, and then lets waiting links post. Returns how many of both. */
  int complete() {
    int count = 0;
    for (; count < COMPLETIONS_PER_POLL && !due.isEmpty(); count++) {
      Copy copy = due.removeFirst();
      if (requireNonNull(copy.link).isClosed()) {
        release(copy);
      } else {
        requireNonNull(copy.completion).onComplete(copy, copy.token);
      }
    }
    for (; !waiting.isEmpty() && lentBytes < BUDGET_BYTES; count++) {
      MappedRegion next = waiting.removeFirst();
      next.inLine = false;
      served = next;
      next.link.onWritable();
      served = null;
    }
    return count;
  }

  /** Private memory, which no peer can name. */
  private static final class Copy implements Slice {
    @Nullable ByteBuffer bytes;
    @Nullable ShmLink link;
    OneSided.@Nullable Completion completion;
    long token;

    @Override
    public ByteBuffer bytes() {
      return requireNonNull(bytes);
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
