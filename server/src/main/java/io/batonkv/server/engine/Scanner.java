package io.batonkv.server.engine;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.protocol.wire.Hash;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.ScanPage;
import io.batonkv.protocol.wire.ShardSet;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.protocol.wire.Status;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.List;

/**
 * Answers one page of a scan. Keys go in an order in which no write moves them, so none is missed
 * or comes twice.
 *
 * <p>That order is by {@link ScanPage#positionOf position}, which is the same on every node. A
 * table picks a segment by the low bits of a key's hash, and those are the high bits of its
 * position, so each segment is one range of positions, however many there are.
 */
public final class Scanner {
  private static final byte[] NO_KEY = {};
  private static final int POSITION_BITS = Long.SIZE - 1;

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
  private final WritePipeline pipeline;
  private final ServingState servingState;
  private final int worker;
  private final int workers;

  Scanner(Table table, WritePipeline pipeline, ServingState servingState, int worker, int workers) {
    this.table = table;
    this.pipeline = pipeline;
    this.servingState = servingState;
    this.worker = worker;
    this.workers = workers;
  }

  /** The worker that is to answer a scan. */
  public static int workerOf(Request request, int workers) {
    return WorkerState.ownerOf(ShardSet.lowest(request.buffer(), request.valueOffset()), workers);
  }

  void scan(Request request, ReplyTarget target) {
    byte[] prefix = copy(request, request.keyOffset(), request.keyLength());
    ScanPageBuilder page = new ScanPageBuilder(table, pipeline);
    BitSet shards = ShardSet.read(request.buffer(), request.valueOffset());
    shards.and(servedShards());
    if (shards.isEmpty()) {
      target.reply(Status.MOVED, servingState.mapVersion(), 0);
      return;
    }
    byte[] lastKey =
        copy(
            request,
            request.valueOffset() + ShardSet.BYTES,
            request.valueLength() - ShardSet.BYTES);
    Cursor next = fill(page, shards, prefix, new Cursor(request.argument(), lastKey));
    int at = target.reply(Status.OK, next.position, ShardSet.BYTES + page.bytes(next.key));
    page.put(target.buffer(), ShardSet.put(target.buffer(), at, shards), next.key);
  }

  /** Returns the cursor behind the page. */
  private Cursor fill(ScanPageBuilder page, BitSet shards, byte[] prefix, Cursor from) {
    int shift = POSITION_BITS - Integer.numberOfTrailingZeros(table.segments());
    long range = from.position >>> shift;
    long end = Math.min(table.segments(), range + page.maxSegments());
    Cursor last = from;
    for (; range < end; range++) {
      int segment = (int) Long.reverse(range << shift << 1);
      for (Cursor each : keysAfter(from, segment, shards, prefix)) {
        if (!page.offer(each.key)) {
          return last;
        }
        last = each;
      }
    }
    return new Cursor(end == table.segments() ? ScanPage.END : end << shift, NO_KEY);
  }

  private List<Cursor> keysAfter(Cursor from, int segment, BitSet shards, byte[] prefix) {
    List<Cursor> found = new ArrayList<>();
    for (byte[] key : table.keys(segment, prefix)) {
      long hash = Hash.ofKey(ByteBuffer.wrap(key).order(LITTLE_ENDIAN), 0, key.length);
      Cursor cursor = new Cursor(ScanPage.positionOf(hash), key);
      if (shards.get(Shards.of(hash)) && cursor.compareTo(from) > 0) {
        found.add(cursor);
      }
    }
    found.sort(null);
    return found;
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

  private static byte[] copy(Request request, int offset, int length) {
    byte[] bytes = new byte[length];
    request.buffer().get(offset, bytes);
    return bytes;
  }
}
