package io.batonkv.server.table;

import io.batonkv.protocol.region.Bucket;
import io.batonkv.protocol.region.RegionLayout;
import io.batonkv.protocol.region.ShardLayout;
import io.batonkv.protocol.wire.Item;
import io.batonkv.transport.link.RegionMemory;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Moves a shard to more buckets, or fewer, a few buckets at a time. A worker resizes one shard at
 * once.
 *
 * <pre>
 *  old buckets   |  unsealed  |  unsealed  |   in use   |   in use   |
 *                                          ^ frontier
 *  new buckets   | in use  | in use  | in use  |  not yet cleared    |
 * </pre>
 *
 * <p>Clients learn the new layout only when all keys have moved. Until then, a READ of a key behind
 * the frontier fails to verify, and the client asks the node. Records stay where they are.
 */
final class Resizer {
  /** A shard that grows by quarters moves under two buckets for each insert. */
  private static final int STEPS_PER_CHANGE = 4;

  private static final int STEPS_PER_POLL = 16;

  /** A shard has half as many to so many. They are few, since a client keeps the place of each. */
  private static final int USUAL_PAGES = 32;

  /** In a smaller page, too much would be left over behind the last bucket. */
  private static final int MIN_LEFTOVER_BYTES = 4096;

  private enum Phase {
    IDLE,
    TAKING_PAGES,
    MOVING
  }

  private final Table table;
  private final Region region;
  private final Promoter promoter;
  private final BlockAllocator blocks;
  private final Queue<ShardState> queue = new ArrayDeque<>();
  private final Bucket old = new Bucket();
  private final Item entry = new Item();
  private final KeyList coldKeys = new KeyList();

  // Of the shard at the head of the queue.
  private Phase phase = Phase.IDLE;
  private long[] pages = {};
  private int pagesTaken;
  private int pageBytes;
  private int bucketBytes;

  /** The new buckets below this position have been cleared. */
  private long cleared;

  Resizer(Table table, Region region, Promoter promoter) {
    this.table = table;
    this.region = region;
    this.promoter = promoter;
    blocks = new BlockAllocator(region);
  }

  /** An entry has come or gone. Resizing keeps pace with that, and hurries if shards wait. */
  void onChange(ShardState shard) {
    if (--shard.restingChanges < 0) {
      review(shard);
    }
    if (!queue.isEmpty()) {
      advance(STEPS_PER_CHANGE + queue.size() / 4);
    }
  }

  boolean poll() {
    boolean busy = !queue.isEmpty();
    advance(STEPS_PER_POLL);
    return busy;
  }

  /** Gives an empty shard this size before it returns, if the region has the memory ready. */
  void presize(ShardState shard, BucketArray size) {
    assert queue.isEmpty() && shard.load.entries == 0;
    if (size.bytes() > ShardLayout.MIN_PAGE_BYTES) {
      enqueue(shard);
      plan(shard, size);
      while (poll()) {}
    }
  }

  private void review(ShardState shard) {
    if (!shard.resizing && shard.load.wanted(shard.layout) != null) {
      enqueue(shard);
    }
  }

  private void enqueue(ShardState shard) {
    shard.resizing = true;
    queue.add(shard);
  }

  private void advance(int steps) {
    for (int i = 0; i < steps && !queue.isEmpty(); i++) {
      switch (phase) {
        case IDLE -> plan(queue.element(), queue.element().load.wanted(queue.element().layout));
        case TAKING_PAGES -> takePage(queue.element());
        case MOVING -> moveBucket(queue.element());
      }
    }
  }

  private void plan(ShardState shard, @Nullable BucketArray size) {
    if (size == null) {
      end(shard);
      return;
    }
    bucketBytes = size.bucketBytes();
    long bytes = size.bytes();
    pageBytes = pageBytesFor(bytes);
    pages = new long[(int) ((size.buckets() - 1) / (pageBytes / bucketBytes)) + 1];
    pagesTaken = 0;
    long growth = bytes - shard.layout.buckets() * shard.layout.bucketBytes();
    if (growth > 0 && blocks.usedBytes() + growth > region.maxBucketBytes()) {
      giveUp(shard);
    } else {
      phase = Phase.TAKING_PAGES;
    }
  }

  /** Smaller pages than usual serve if other shards have left many, which would else lie unused. */
  private int pageBytesFor(long bytes) {
    long even = 2 * Long.highestOneBit(bytes / USUAL_PAGES);
    int usual = (int) Math.max(ShardLayout.MIN_PAGE_BYTES, Math.min(even, region.chunkBytes));
    for (int page = Math.max(MIN_LEFTOVER_BYTES, usual / 4); page < usual; page *= 2) {
      if (blocks.freeBytesIn(page) >= bytes / 2) {
        return page;
      }
    }
    return usual;
  }

  private void takePage(ShardState shard) {
    if (region.isBehind()) {
      return;
    }
    long page = blocks.allocate(pageBytes);
    if (page == Region.NO_PLACE) {
      giveUp(shard);
      return;
    }
    pages[pagesTaken++] = page;
    if (pagesTaken == pages.length) {
      shard.load.onResize(bucketBytes);
      shard.next = shard.layout.successor(pageBytes, bucketBytes, pages);
      cleared = 0;
      phase = Phase.MOVING;
    }
  }

  /** The shard keeps its buckets, and what they cannot hold is cold. */
  private void giveUp(ShardState shard) {
    LongStream.of(pages).limit(pagesTaken).forEach(page -> blocks.free(page, pageBytes));
    shard.restingChanges = shard.load.entries / 8;
    end(shard);
  }

  private void moveBucket(ShardState shard) {
    long from = shard.frontier;
    long to = shard.layout.endOfBucket(from);
    long place = shard.layout.placeOf(from);
    old.wrap(
        region.memory().pieceAt(place),
        RegionMemory.withinPiece(place),
        shard.layout.bucketBytes());
    old.unseal();
    shard.frontier = to;
    for (; cleared < to; cleared = shard.next.endOfBucket(cleared)) {
      table.select(shard, cleared);
      table.bucket.clear();
    }
    for (int slot = old.first(); slot != Bucket.NO_SLOT; slot = old.next(slot)) {
      moveSlot(shard, slot);
    }
    for (long at = from; at < to; ) {
      table.select(shard, at);
      table.markComplete(at);
      at = shard.next.endOfBucket(at);
      // A bucket that has more keys to come is sealed in a later step.
      if (at <= to) {
        table.seal();
      }
    }
    if (!old.isComplete() && shard.load.hasColdThatFits() && !region.isFull()) {
      promoteCold(shard, from, to);
    }
    if (to == ShardLayout.POSITIONS) {
      finish(shard);
    }
  }

  private void moveSlot(ShardState shard, int slot) {
    boolean pointer = old.isPointer(slot);
    long position =
        pointer ? old.position(slot) : ShardLayout.positionOf(old.read(slot, entry).keyHash());
    table.select(shard, position);
    boolean becomesInline =
        pointer
            && table.mayBeDisplaced(old, slot)
            && table.fitsInline(table.read(old, slot, entry));
    if (!becomesInline
        && (pointer ? table.makeRoomForPointer() : old.sizeOf(slot) <= table.bucket.freeBytes())) {
      table.bucket.addCopy(old, slot);
      return;
    }
    if (!table.tryAdd(position, table.read(old, slot, entry))) {
      table.cold.put(entry.keyHash(), entry);
    }
    table.release(old, slot);
  }

  /** Brings back the entries that the old buckets had no room for. */
  private void promoteCold(ShardState shard, long from, long to) {
    coldKeys.clear();
    table.cold.forEach(
        ShardLayout.firstHashAt(shard.layout.shard(), from),
        ShardLayout.firstHashAt(shard.layout.shard(), to) - 1,
        (key, valueLength, expiresAtMs) -> coldKeys.add(key.keyHash(), key));
    while (coldKeys.next() && table.cold.find(coldKeys.keyHash(), coldKeys.key())) {
      promoter.promote(coldKeys.keyHash(), coldKeys.key(), false);
    }
  }

  private void finish(ShardState shard) {
    ShardLayout left = shard.layout;
    shard.layout = shard.next;
    shard.frontier = 0;
    region.layout().publish(shard.layout);
    left.pages()
        .filter(page -> page >= RegionLayout.FIRST_PAGES_BYTES)
        .forEach(page -> blocks.free(page, left.pageBytes()));
    end(shard);
    review(shard);
  }

  private void end(ShardState shard) {
    queue.remove();
    shard.resizing = false;
    phase = Phase.IDLE;
  }
}
