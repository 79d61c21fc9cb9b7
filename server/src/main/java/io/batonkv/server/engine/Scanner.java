package io.batonkv.server.engine;

import io.batonkv.protocol.region.ShardLayout;
import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.RangeQuery;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.ScanMark;
import io.batonkv.protocol.wire.ScanPage;
import io.batonkv.protocol.wire.ShardSet;
import io.batonkv.server.table.KeyTree;
import io.batonkv.server.table.Table;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Answers one page of a scan. Keys go in an order in which no write moves them, so none is missed
 * or comes twice. That order is by {@link ScanPage#positionOf position}, which is the same on every
 * node, and is the order of the table's buckets.
 *
 * <p>A scan with a prefix goes in key order instead, for as long as it meets only workers that have
 * an {@link OrderedIndex}. A worker without one takes the keys that are left by position, and the
 * scan then stays with that order: see {@link ScanMark}.
 */
public final class Scanner {
  private static final byte[] NO_KEY = {};
  private static final Cursor START = new Cursor(ScanPage.FIRST, NO_KEY);

  /** A scan's position has this many bits below those of the table's. */
  private static final int LOW_BITS = Integer.SIZE - 1;

  // These bound how long a page keeps the worker from its other requests.
  private static final int KEYS_PER_RANGE = 1024;
  private static final int RANGES_PER_PAGE = 4;

  @SuppressWarnings("ArrayRecordComponent") // Only ordered, which goes by the bytes.
  private record Cursor(long position, byte[] key) implements Comparable<Cursor> {
    @Override
    public int compareTo(Cursor other) {
      return position != other.position
          ? Long.compare(position, other.position)
          : Arrays.compareUnsigned(key, other.key);
    }
  }

  private final Table table;
  private final OpenTransactions transactions;
  private final KeyLocks locks;
  private final OrderedIndex index;
  private final RangeReader ranges;
  private final PageBuilder page;

  Scanner(
      WorkerState contents,
      KeyLocks locks,
      OrderedIndex index,
      RangeReader ranges,
      PageBuilder page) {
    table = contents.table();
    transactions = contents.transactions();
    this.locks = locks;
    this.index = index;
    this.ranges = ranges;
    this.page = page;
  }

  /** The worker that is to answer a scan or a range. */
  public static int workerOf(Request request, int workers) {
    return WorkerState.ownerOf(ShardSet.lowest(request.buffer(), request.valueOffset()), workers);
  }

  /** {@code served} has the worker's shards, and at least one that the request names. */
  void scan(Request request, BitSet served, ReplyTarget target) {
    ByteBuffer in = request.buffer();
    BitSet shards = ShardSet.read(in, request.valueOffset());
    shards.and(served);
    byte[] prefix = new Item().key(in, request.keyOffset(), request.keyLength()).keyBytes();
    ScanMark mark =
        ScanMark.read(
            in, request.valueOffset() + ShardSet.BYTES, request.valueLength() - ShardSet.BYTES);
    byte[] floor = Arrays.compareUnsigned(mark.floor(), prefix) > 0 ? mark.floor() : prefix;
    RangeQuery keys =
        new RangeQuery(
            shards, floor, RangeQuery.afterPrefix(prefix), false, RangeQuery.MAX_ENTRIES);
    Cursor from = new Cursor(request.argument(), mark.lastKey());
    KeyTree tree = request.wantsKeysOnly() ? null : index.tree();
    page.begin(!request.wantsKeysOnly());
    // Without a prefix every bucket is wanted, and to walk them in order is quicker.
    if (tree != null && prefix.length > 0 && from.compareTo(START) == 0) {
      scanByKey(tree, keys, target);
    } else {
      scanByPosition(keys, from, target);
    }
  }

  private void scanByKey(KeyTree tree, RangeQuery keys, ReplyTarget target) {
    byte[] stop = ranges.fill(tree, keys);
    if (stop == null) {
      page.reply(target, ScanPage.END, keys.shards(), NO_KEY);
    } else if (!ranges.waitsAt(stop, keys, target)) {
      page.reply(target, ScanPage.FIRST, keys.shards(), new ScanMark(stop, NO_KEY).encode());
    }
  }

  private void scanByPosition(RangeQuery keys, Cursor from, ReplyTarget target) {
    Cursor locked = firstIntent(keys, from);
    Cursor next = fill(keys, from, locked);
    if (locked == null
        || !next.equals(from)
        || locks.admitsRead(Item.ofKey(locked.key).keyHash(), target)) {
      page.reply(
          target, next.position, keys.shards(), new ScanMark(keys.from(), next.key).encode());
    }
  }

  private @Nullable Cursor firstIntent(RangeQuery keys, Cursor from) {
    List<Cursor> found = new ArrayList<>();
    transactions.forEachIntentKey(
        keys.shards(), (keyHash, kind, key) -> addIfWanted(found, keys, keyHash, key));
    return found.stream()
        .filter(each -> each.compareTo(from) > 0)
        .min(Cursor::compareTo)
        .orElse(null);
  }

  /** Chooses the page's entries, short of any locked key, and returns the cursor behind them. */
  private Cursor fill(RangeQuery keys, Cursor from, @Nullable Cursor locked) {
    long held = keys.shards().stream().mapToLong(table::size).sum();
    long width = ShardLayout.POSITIONS / (1 + held / KEYS_PER_RANGE) + 1;
    long start = from.position >>> LOW_BITS;
    long end = Math.min(ShardLayout.POSITIONS, start + RANGES_PER_PAGE * width);
    Cursor last = from;
    for (; start < end; start += width) {
      for (Cursor each : keysIn(keys, start, Math.min(end, start + width))) {
        if (each.compareTo(from) > 0) {
          if ((locked != null && each.compareTo(locked) >= 0) || !offer(each.key)) {
            return last;
          }
          last = each;
        }
      }
    }
    if (locked != null && locked.position >>> LOW_BITS < end) {
      return last;
    }
    return new Cursor(end == ShardLayout.POSITIONS ? ScanPage.END : end << LOW_BITS, NO_KEY);
  }

  private List<Cursor> keysIn(RangeQuery keys, long from, long to) {
    List<Cursor> found = new ArrayList<>();
    Table.Visitor gather = (keyHash, key, expiresAtMs) -> addIfWanted(found, keys, keyHash, key);
    keys.shards().stream().forEach(shard -> table.forEach(shard, from, to, gather));
    found.sort(null);
    return found;
  }

  private boolean offer(byte[] key) {
    Item item = Item.ofKey(key);
    return page.offer(item.keyHash(), item);
  }

  private static void addIfWanted(List<Cursor> found, RangeQuery keys, long keyHash, Item key) {
    byte[] bytes = key.keyBytes();
    if (keys.contains(bytes, bytes.length)) {
      found.add(new Cursor(ScanPage.positionOf(keyHash), bytes));
    }
  }
}
