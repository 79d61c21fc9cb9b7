package io.batonkv.transport.link;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.channels.FileChannel.MapMode.READ_ONLY;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.channels.FileChannel.MapMode;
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

  public RegionMapping(FileChannel file, long limit) throws IOException {
    try {
      memory = new RegionMemory(limit, mapPieces(pages, file, READ_ONLY, limit));
    } catch (IOException e) {
      pages.close();
      throw e;
    }
  }

  /** The length of a region's file. The extra block is never allocated, and serves to align. */
  public static long fileBytes(long limit) {
    return limit + RegionMemory.BLOCK_BYTES;
  }

  /**
   * Maps all of a region's file, with each piece aligned so that it can be on huge pages.
   *
   * <p>Java cannot choose an address, but Linux puts a mapping at the top of a gap. So a trial
   * shows how much longer the real one must be to start on a block. If another thread maps
   * something between the two, the piece only gets small pages.
   */
  public static ByteBuffer[] mapPieces(OffHeap pages, FileChannel file, MapMode mode, long limit)
      throws IOException {
    ByteBuffer[] pieces = new ByteBuffer[RegionMemory.pieceOf(limit - 1) + 1];
    for (int i = 0; i < pieces.length; i++) {
      long offset = (long) i * RegionMemory.PIECE_BYTES;
      int bytes = (int) Math.min(RegionMemory.PIECE_BYTES, limit - offset);
      int skew;
      try (OffHeap trial = OffHeap.open()) {
        skew = trial.map(file, mode, offset, bytes).alignmentOffset(0, RegionMemory.BLOCK_BYTES);
      }
      pieces[i] = pages.map(file, mode, offset, bytes + skew).slice(0, bytes).order(LITTLE_ENDIAN);
    }
    return pieces;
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
