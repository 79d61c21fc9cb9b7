package io.batonkv.server.table;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.batonkv.protocol.region.Bucket;
import io.batonkv.protocol.region.RegionLayout;
import io.batonkv.transport.link.RegionMemory;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A node's region: the memory that holds its tables, and that clients READ. It grows with the data,
 * and lends itself to the workers in <i>chunks</i> of one size. Thread-safe.
 */
public final class Region {
  static final long NO_PLACE = -1;

  private static final Logger LOG = LoggerFactory.getLogger(Region.class);
  private static final int MIN_CHUNK_BYTES = 4096;
  private static final int MIN_CHUNKS_PER_WORKER = 16;
  private static final long RETRY_NS = SECONDS.toNanos(5);

  /** It keeps this part of its size, or three chunks, ready beyond what is in use. */
  private static final int AHEAD_DIVISOR = 64;

  /**
   * How a region is used. Clients need not be told.
   *
   * @param bucketPercent the part of its limit past which buckets do not grow
   * @param inlineBytes the largest slot that holds an entry whole
   */
  public record Shape(int bucketPercent, int inlineBytes) {
    public static final Shape DEFAULT = new Shape(90, Bucket.MAX_INLINE_BYTES);
  }

  final int chunkBytes;
  final int inlineBytes;

  private final int workers;
  private final RegionMemory memory;
  private final RegionLayout layout;
  private final long maxBucketBytes;
  private final Queue<Long> returned = new PriorityQueue<>();
  private final AtomicBoolean growing = new AtomicBoolean();
  private @Nullable Executor background;

  /** No chunk from here on has ever been lent. */
  private volatile long top;

  /** The last request for a chunk failed, and so would the next until {@link #retryAtNs}. */
  private volatile boolean full;

  private volatile long retryAtNs;
  private boolean warned;

  /** Each of the workers must make its {@link Table} before the region is read. */
  public Region(RegionMemory memory, Shape shape, int workers, long nonce) {
    this.memory = memory;
    this.workers = workers;
    layout = new RegionLayout(nonce);
    inlineBytes = shape.inlineBytes();
    maxBucketBytes = memory.limit() / 100 * shape.bucketPercent() / workers;
    long share = Long.highestOneBit(memory.limit() / workers / MIN_CHUNKS_PER_WORKER);
    chunkBytes = (int) Math.max(MIN_CHUNK_BYTES, Math.min(share, RegionMemory.BLOCK_BYTES));
    top = Math.max(RegionLayout.FIRST_PAGES_BYTES, chunkBytes);
    try {
      memory.growTo(RegionLayout.FIRST_PAGES_BYTES);
    } catch (IOException e) {
      throw new UncheckedIOException(e.getMessage(), e);
    }
  }

  /** A limit under which entries of any size fit, when their charges add up to {@code maxData}. */
  public static long limitFor(long maxData) {
    return Math.min(RegionLayout.MAX_BYTES, 3 * maxData + (64 << 20));
  }

  public int workers() {
    return workers;
  }

  public RegionMemory memory() {
    return memory;
  }

  public RegionLayout layout() {
    return layout;
  }

  /** From now on memory is made ready ahead of need, there, so that no worker waits for it. */
  public synchronized void growOn(Executor executor) {
    background = executor;
  }

  /** Takes the memory for buckets of these sizes now. Returns false if it cannot have them all. */
  public boolean reserve(List<BucketArray> sizes) {
    long bytes = sizes.stream().mapToLong(BucketArray::bytes).sum();
    try {
      if (bytes <= maxBucketBytes * workers) {
        memory.growTo(bytes);
      }
    } catch (IOException e) {
      LOG.debug("the region cannot have the size that it had", e);
    }
    return bytes <= memory.size();
  }

  /** What the buckets of one worker may grow to. */
  long maxBucketBytes() {
    return maxBucketBytes;
  }

  /** Whether {@link #takeChunk} is sure to fail. */
  boolean isFull() {
    return full && System.nanoTime() - retryAtNs < 0;
  }

  /** Whether more memory is being made ready, and what is ready should be left for records. */
  boolean isBehind() {
    return growing.get() && top + 2L * chunkBytes > memory.size();
  }

  /** Returns the place of a chunk, in which nothing is sealed, or {@link #NO_PLACE}. */
  long takeChunk() {
    try {
      long place;
      // Not under the lock, since other workers must not wait for the memory too.
      while ((place = takeReadyChunk()) == NO_PLACE) {
        memory.growTo(top + chunkBytes);
      }
      return place;
    } catch (IOException e) {
      return onFull(e);
    }
  }

  synchronized void returnChunk(long place) {
    returned.add(place);
    full = false;
  }

  private synchronized long takeReadyChunk() {
    if (!returned.isEmpty()) {
      return returned.remove();
    }
    long place = top;
    if (place + chunkBytes > memory.size()) {
      return NO_PLACE;
    }
    top = place + chunkBytes;
    growAhead();
    return place;
  }

  /** Returns a chunk if one has come meanwhile. */
  private synchronized long onFull(IOException cause) {
    long place = takeReadyChunk();
    if (place != NO_PLACE) {
      return place;
    }
    retryAtNs = System.nanoTime() + RETRY_NS;
    full = true;
    if (!warned) {
      warned = true;
      LOG.warn(
          "the region is full, so the entries that it lacks are served by RPC: {}",
          cause.getMessage());
    }
    return NO_PLACE;
  }

  private void growAhead() {
    long wanted = Math.min(memory.limit(), top + Math.max(3L * chunkBytes, top / AHEAD_DIVISOR));
    if (background != null && wanted > memory.size() && growing.compareAndSet(false, true)) {
      background.execute(() -> growTo(wanted));
    }
  }

  /** In steps, so that a worker which cannot wait for all of it gets its turn. */
  private void growTo(long bytes) {
    try {
      while (memory.size() < bytes) {
        memory.growTo(Math.min(bytes, memory.size() + chunkBytes));
      }
    } catch (IOException e) {
      LOG.debug("the region cannot grow ahead of need", e);
    } finally {
      growing.set(false);
    }
  }
}
