package io.batonkv.transport.link;

import static java.nio.channels.FileChannel.MapMode.READ_ONLY;

import java.io.IOException;
import java.nio.channels.FileChannel;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicIntegerArray;

/**
 * A client's read-only mapping of a node's region. Any thread may load from it between {@link
 * #enter} and {@link #leave}. After {@link #close} it is unmapped by whichever thread leaves last,
 * so no load finds its page gone and nobody waits.
 */
public final class RegionMapping implements AutoCloseable {
  private static final int STRIPES = 64;

  /** Each count has a pair of cache lines, so that readers on different cores do not meet. */
  private static final int STRIDE = 128 / Integer.BYTES;

  private final OffHeap pages = OffHeap.open();
  private final RegionMemory memory;
  private final AtomicIntegerArray readers = new AtomicIntegerArray((STRIPES + 1) * STRIDE);
  private final AtomicBoolean unmapped = new AtomicBoolean();
  private volatile boolean closed;

  public RegionMapping(FileChannel file, long size) throws IOException {
    try {
      memory = RegionMemory.map(size, (offset, bytes) -> pages.map(file, READ_ONLY, offset, bytes));
    } catch (IOException e) {
      pages.close();
      throw e;
    }
  }

  /** For a thread that has entered, or that runs an open link to the region's node. */
  public RegionMemory memory() {
    return memory;
  }

  /** Returns false if the mapping is closed. Otherwise the same thread must {@link #leave}. */
  public boolean enter() {
    // A reader counts itself and then looks at the flag, and close() sets the flag and then looks
    // at the counts, so at least one of the two sees the other.
    readers.incrementAndGet(ownStripe());
    if (closed) {
      leave();
      return false;
    }
    return true;
  }

  public void leave() {
    readers.decrementAndGet(ownStripe());
    if (closed) {
      unmapIfUnread();
    }
  }

  @Override
  public void close() {
    closed = true;
    unmapIfUnread();
  }

  private void unmapIfUnread() {
    for (int stripe = 1; stripe <= STRIPES; stripe++) {
      if (readers.get(stripe * STRIDE) > 0) {
        return;
      }
    }
    if (unmapped.compareAndSet(false, true)) {
      pages.close();
    }
  }

  /** The first stripe is left empty, because it shares a cache line with the array's length. */
  private static int ownStripe() {
    return (1 + ((int) Thread.currentThread().getId() & (STRIPES - 1))) * STRIDE;
  }
}
