package io.batonkv.server.engine;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.protocol.region.Item;
import io.batonkv.protocol.region.ShardLayout;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.ScanPage;
import io.batonkv.protocol.wire.ShardSet;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.protocol.wire.Status;
import io.batonkv.server.table.Table;
import io.batonkv.server.time.ExpiryClock;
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
 */
public final class Scanner {
  private static final byte[] NO_KEY = {};
  private static final int MAX_PAGE_BYTES = 256 << 10;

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
  private final WritePipeline pipeline;
  private final KeyLocks locks;
  private final ServingState servingState;
  private final int worker;
  private final int workers;
  private final ExpiryClock clock;
  private final Item item = new Item();

  // The entries of the page that is being made.
  private final List<byte[]> keys = new ArrayList<>();
  private int entryBytes;

  Scanner(
      WorkerState contents,
      WritePipeline pipeline,
      KeyLocks locks,
      ServingState servingState,
      int worker,
      StoreSettings settings) {
    table = contents.table();
    transactions = contents.transactions();
    this.locks = locks;
    this.pipeline = pipeline;
    this.servingState = servingState;
    this.worker = worker;
    workers = settings.workers();
    clock = settings.clock();
  }

  /** The worker that is to answer a scan or a range. */
  public static int workerOf(Request request, int workers) {
    return WorkerState.ownerOf(ShardSet.lowest(request.buffer(), request.valueOffset()), workers);
  }

  void scan(Request request, ReplyTarget target) {
    BitSet shards = ShardSet.read(request.buffer(), request.valueOffset());
    shards.and(servedShards());
    if (shards.isEmpty()) {
      target.reply(Status.MOVED, servingState.mapVersion(), 0);
      return;
    }
    byte[] prefix = copy(request.buffer(), request.keyOffset(), request.keyLength());
    int lastKeyBytes = request.valueLength() - ShardSet.BYTES;
    byte[] lastKey = copy(request.buffer(), request.valueOffset() + ShardSet.BYTES, lastKeyBytes);
    keys.clear();
    entryBytes = 0;
    Cursor from = new Cursor(request.argument(), lastKey);
    Cursor locked = firstIntent(shards, prefix, from);
    Cursor next = fill(shards, prefix, from, locked);
    if (locked != null
        && next.equals(from)
        && !locks.admitsRead(itemOf(locked.key).keyHash(), target)) {
      return;
    }

    int bytes = ShardSet.BYTES + ScanPage.headerBytes(next.key) + entryBytes;
    int at = target.reply(Status.OK, next.position, bytes);
    ByteBuffer out = target.buffer();
    at = ScanPage.putHeader(out, ShardSet.put(out, at, shards), next.key);
    for (byte[] key : keys) {
      // Not tested for expiry again: an entry that expired just now has already been counted in.
      find(key);
      at =
          ScanPage.putEntry(
              out,
              at,
              key.length,
              table.valueLength(),
              table.version(),
              clock.toWallMs(table.expiresAtMs()));
      out.put(at, key);
      at += key.length;
      table.copyValue(out, at);
      at += table.valueLength();
    }
    keys.clear();
  }

  /**
   * The first key to come that has an intent. Its transaction may have committed, so the table may
   * lack the key, or have its old value.
   */
  private @Nullable Cursor firstIntent(BitSet shards, byte[] prefix, Cursor from) {
    List<Cursor> found = new ArrayList<>();
    shards.stream()
        .forEach(
            shard ->
                transactions
                    .intents(shard)
                    .forEach(
                        intent ->
                            intent.forEachKey(
                                (keyHash, kind, key) ->
                                    addIfPrefixed(found, prefix, keyHash, key))));
    return found.stream()
        .filter(each -> each.compareTo(from) > 0)
        .min(Cursor::compareTo)
        .orElse(null);
  }

  /** Chooses the page's entries, short of any locked key, and returns the cursor behind them. */
  private Cursor fill(BitSet shards, byte[] prefix, Cursor from, @Nullable Cursor locked) {
    long held = shards.stream().mapToLong(table::size).sum();
    long width = ShardLayout.POSITIONS / (1 + held / KEYS_PER_RANGE) + 1;
    long start = from.position >>> LOW_BITS;
    long end = Math.min(ShardLayout.POSITIONS, start + RANGES_PER_PAGE * width);
    Cursor last = from;
    for (; start < end; start += width) {
      for (Cursor each : keysIn(shards, start, Math.min(end, start + width), prefix)) {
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

  private List<Cursor> keysIn(BitSet shards, long from, long to, byte[] prefix) {
    List<Cursor> found = new ArrayList<>();
    Table.Visitor gather =
        (keyHash, key, expiresAtMs) -> addIfPrefixed(found, prefix, keyHash, key);
    shards.stream().forEach(shard -> table.forEach(shard, from, to, gather));
    found.sort(null);
    return found;
  }

  /**
   * Takes the key's entry, if it is live. False if there is no room, which the first always has.
   */
  private boolean offer(byte[] key) {
    find(key);
    if (pipeline.hasLapsed(item)) {
      return true;
    }
    int more = ScanPage.entryBytes(key.length, table.valueLength());
    if (entryBytes > 0 && entryBytes + more > MAX_PAGE_BYTES) {
      return false;
    }
    keys.add(key);
    entryBytes += more;
    return true;
  }

  private static void addIfPrefixed(List<Cursor> found, byte[] prefix, long keyHash, Item key) {
    byte[] bytes = copy(key.keyBuffer(), key.keyOffset(), key.keyLength());
    int common = Math.min(prefix.length, bytes.length);
    if (Arrays.equals(bytes, 0, common, prefix, 0, prefix.length)) {
      found.add(new Cursor(ScanPage.positionOf(keyHash), bytes));
    }
  }

  private Item itemOf(byte[] key) {
    return item.key(ByteBuffer.wrap(key).order(LITTLE_ENDIAN), 0, key.length);
  }

  private void find(byte[] key) {
    boolean found = table.find(itemOf(key).keyHash(), item);
    assert found : "the table changed while a page was made";
  }

  /** The table may hold others too, as their backup. */
  private BitSet servedShards() {
    BitSet served = new BitSet(Shards.COUNT);
    for (int shard = 0; shard < Shards.COUNT; shard++) {
      served.set(
          shard, WorkerState.ownerOf(shard, workers) == worker && servingState.serves(shard));
    }
    return served;
  }

  private static byte[] copy(ByteBuffer from, int offset, int length) {
    byte[] bytes = new byte[length];
    from.get(offset, bytes);
    return bytes;
  }
}
