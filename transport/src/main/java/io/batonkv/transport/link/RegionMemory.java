package io.batonkv.transport.link;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The memory that a node lets authenticated clients READ, addressed by offset. It starts empty,
 * grows a block at a time up to its limit, and never shrinks or moves.
 *
 * <p>Its addresses come in pieces of 1 GiB, because a buffer cannot be longer than an {@code int}.
 * A piece costs only address space until its blocks are allocated.
 */
public final class RegionMemory implements AutoCloseable {
  public static final int PAGE_BYTES = 4096;

  /** One huge page. Nothing that is read or written in one go may straddle a multiple of this. */
  public static final int BLOCK_BYTES = 2 << 20;

  private static final int PIECE_SHIFT = 30;
  public static final int PIECE_BYTES = 1 << PIECE_SHIFT;
  public static final long MAX_BYTES = 1L << 40;

  /** Where the memory comes from. It is called under the region's lock. */
  public interface Backing {
    /** The addresses of a piece, which read as zero. Called at most once for each piece. */
    ByteBuffer map(long offset, int bytes) throws IOException;

    /** Fails if a region that holds {@code size} bytes may not take {@code more}. */
    default void requireRoom(long size, long more) throws IOException {}

    /** Makes a block resident, so that no access to it can fail. */
    default void allocate(long offset, ByteBuffer block) throws IOException {
      for (int at = 0; at < block.capacity(); at += PAGE_BYTES) {
        block.put(at, (byte) 0);
      }
    }

    void close();
  }

  /** A device that must pin the region's memory before clients can READ it. */
  public interface Pinner {
    /**
     * Pins at least the bytes below {@code end}, which it gets from {@link #allocatedRange}. It is
     * called under the region's lock, so it must wait for no other thread.
     */
    void pinUpTo(long end) throws IOException;
  }

  private final long limit;

  /** An element is stored before the {@link #size} that lets threads use it. */
  private final ByteBuffer[] pieces;

  private final List<Pinner> pinners = new ArrayList<>();

  /** Null in a client's view of a region, and after {@link #close}. */
  private @Nullable Backing backing;

  /** Ahead of the size by what a device has pinned in advance, or a failed growth has left. */
  private long allocated;

  private volatile long size;

  /** Private memory. The limit is a multiple of {@link #PAGE_BYTES}. */
  public RegionMemory(long limit) {
    this(limit, new PlainBacking());
  }

  public RegionMemory(long limit, Backing backing) {
    if (limit <= 0 || limit > MAX_BYTES || limit % PAGE_BYTES != 0) {
      throw new IllegalArgumentException("a region of up to " + limit + " bytes");
    }
    this.limit = limit;
    this.backing = backing;
    pieces = new ByteBuffer[pieceOf(limit - 1) + 1];
  }

  /** A client's view. It spans the limit, since a client reads only where the node points it. */
  RegionMemory(long limit, ByteBuffer[] pieces) {
    this.limit = limit;
    this.pieces = pieces;
    size = limit;
  }

  public static int pieceOf(long offset) {
    return (int) (offset >>> PIECE_SHIFT);
  }

  public static int withinPiece(long offset) {
    return (int) offset & (PIECE_BYTES - 1);
  }

  /** The most that it may grow to. */
  public long limit() {
    return limit;
  }

  /** The bytes below this are usable. Any thread may ask. */
  public long size() {
    return size;
  }

  /** Whether a range is usable, and lies within one piece. */
  public boolean holds(long offset, int length) {
    return offset >= 0
        && offset < size
        && length >= 0
        && length <= Math.min(size - offset, PIECE_BYTES - withinPiece(offset));
  }

  /** The little-endian piece that holds an offset. Threads share it, so access must be absolute. */
  public ByteBuffer pieceAt(long offset) {
    return pieces[pieceOf(offset)];
  }

  /**
   * Returns once at least so many bytes are usable: zeroed, resident, and pinned by every device.
   * Any thread may call it.
   *
   * @throws IOException with the numbers and the cure, if a limit is reached. The size is then
   *     unchanged, and a later call may succeed.
   */
  public void growTo(long bytes) throws IOException {
    if (bytes > limit) {
      throw new IOException(
          "the region cannot grow to "
              + bytes
              + " bytes, because its limit is "
              + limit
              + "; raise --region-size");
    }
    // Memory that is already there must not wait for another thread's growth.
    if (bytes > size) {
      grow(Math.min(limit, (bytes + BLOCK_BYTES - 1) & -BLOCK_BYTES));
    }
  }

  /**
   * Has a device pin all that exists, or else the first block, and from now on all that is added.
   */
  public synchronized void addPinner(Pinner pinner) throws IOException {
    pinner.pinUpTo(Math.max(size, 1));
    pinners.add(pinner);
  }

  /** On return the region is not calling that pinner, and will not call it again. */
  public synchronized void removePinner(Pinner pinner) {
    pinners.remove(pinner);
  }

  /** For a pinner: whole blocks within one piece, which may lie beyond the size. */
  public synchronized ByteBuffer allocatedRange(long from, long to) throws IOException {
    allocateUpTo(to);
    return pieceAt(from).slice(withinPiece(from), (int) (to - from));
  }

  /**
   * Gives the memory back at once. To touch a piece afterwards may crash the process. Harmless when
   * repeated.
   */
  @Override
  public synchronized void close() {
    if (backing != null) {
      size = 0;
      allocated = 0;
      Arrays.fill(pieces, null);
      backing.close();
      backing = null;
    }
  }

  private synchronized void grow(long end) throws IOException {
    if (end > size) {
      // Pinners go first, so that one that is at its limit leaves no memory allocated in vain.
      for (Pinner pinner : pinners) {
        pinner.pinUpTo(end);
      }
      allocateUpTo(end);
      size = end;
    }
  }

  private void allocateUpTo(long end) throws IOException {
    Backing source = backing;
    if (source == null) {
      throw new IOException("the region is closed");
    }
    if (allocated < end) {
      source.requireRoom(allocated, end - allocated);
    }
    while (allocated < end) {
      if (pieceAt(allocated) == null) {
        pieces[pieceOf(allocated)] =
            source
                .map(allocated, (int) Math.min(PIECE_BYTES, limit - allocated))
                .order(LITTLE_ENDIAN);
      }
      int bytes = (int) Math.min(BLOCK_BYTES, limit - allocated);
      source.allocate(allocated, pieceAt(allocated).slice(withinPiece(allocated), bytes));
      allocated += bytes;
    }
  }
}
