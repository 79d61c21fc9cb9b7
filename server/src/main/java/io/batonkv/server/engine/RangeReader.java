package io.batonkv.server.engine;

import io.batonkv.protocol.region.Item;
import io.batonkv.protocol.wire.RangeQuery;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.ScanPage;
import io.batonkv.protocol.wire.ShardSet;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.protocol.wire.Status;
import io.batonkv.server.table.KeyList;
import io.batonkv.server.table.KeyTree;
import io.batonkv.server.table.Table;
import java.util.Arrays;
import java.util.BitSet;
import org.jspecify.annotations.Nullable;

/**
 * Answers one page of a range, from the worker's {@link OrderedIndex}. A page is made in one step,
 * and ends at a <i>stop</i>: the first key that it does not cover. A key means the same on every
 * node, so the client may go on from there wherever the shards have moved.
 */
final class RangeReader {
  private static final byte[] NO_KEY = {};

  /** Bounds how long a page keeps the worker, when most keys are of shards that are not wanted. */
  private static final int MAX_STEPS = 8 * RangeQuery.MAX_ENTRIES;

  private final Table table;
  private final OrderedIndex index;
  private final PageBuilder page;
  private final KeyList candidates = new KeyList();
  private final long[] hashes = new long[Table.MAX_PREFETCH];

  RangeReader(Table table, OrderedIndex index, PageBuilder page) {
    this.table = table;
    this.index = index;
    this.page = page;
  }

  /**
   * {@code served} has the worker's shards, and at least one that the request names. Returns false,
   * with no reply, if the target has no room for the page yet.
   */
  boolean read(Request request, BitSet served, ReplyTarget target) {
    if (!index.ensureBegun()) {
      target.reply(Status.NO_ROOM_FOR_INDEX, index.charge(), 0);
      return true;
    }
    RangeQuery query =
        RangeQuery.read(request.buffer(), request.valueOffset(), request.valueLength());
    int asked = query.shards().cardinality();
    query.shards().and(served);
    KeyTree tree = index.tree();
    if (tree == null && query.shards().cardinality() == asked) {
      target.reply(Status.INDEXING, 0, 0);
      return true;
    }
    // An empty page tells the client of the shards that are elsewhere, whose builds can then begin.
    page.clear();
    byte[] stop = tree == null ? NO_KEY : fill(tree, query);
    byte[] header = stop == null ? NO_KEY : stop;
    int bytes = ShardSet.BYTES + ScanPage.headerBytes(header) + page.bytes();
    if (!target.admits(bytes)) {
      target.reply(Status.REPLY_TOO_LARGE, 0, 0);
    } else if (target.hasRoomFor(bytes)) {
      int at = target.reply(Status.OK, stop == null ? ScanPage.END : ScanPage.FIRST, bytes);
      at = ShardSet.put(target.buffer(), at, served);
      page.writeTo(target.buffer(), ScanPage.putHeader(target.buffer(), at, header));
    } else {
      return false;
    }
    return true;
  }

  /** Chooses the page's entries. Returns its stop, or null if it reaches the end of the range. */
  byte @Nullable [] fill(KeyTree tree, RangeQuery query) {
    byte[] stop = gather(tree, query);
    while (candidates.next()) {
      if (!page.offer(candidates.keyHash(), candidates.key())) {
        return copy(candidates.key());
      }
    }
    return stop;
  }

  /** Lists keys before it looks any up, so that their buckets' cache misses overlap. */
  private byte @Nullable [] gather(KeyTree tree, RangeQuery query) {
    candidates.clear();
    int count = 0;
    int keyBytes = 0;
    byte[] stop = null;
    tree.seek(query.start(), query.reverse());
    for (int steps = 0; stop == null && tree.next() && isWithin(tree.key(), query); steps++) {
      Item key = tree.key();
      long keyHash = key.keyHash();
      if (count == query.limit() || steps == MAX_STEPS || keyBytes > PageBuilder.MAX_BYTES) {
        stop = copy(key);
      } else if (query.shards().get(Shards.of(keyHash))) {
        candidates.add(keyHash, key);
        keyBytes += key.keyLength();
        hashes[count++ % hashes.length] = keyHash;
        if (count % hashes.length == 0) {
          table.prefetch(hashes, hashes.length);
        }
      }
    }
    table.prefetch(hashes, count % hashes.length);
    return stop;
  }

  /** For a key that is not before the range's start. */
  private static boolean isWithin(Item key, RangeQuery query) {
    byte[] end = query.reverse() ? query.from() : query.to();
    int order =
        Arrays.compareUnsigned(key.keyBuffer().array(), 0, key.keyLength(), end, 0, end.length);
    return query.reverse() ? order >= 0 : order < 0 || end.length == 0;
  }

  private static byte[] copy(Item key) {
    byte[] bytes = new byte[key.keyLength()];
    key.keyBuffer().get(key.keyOffset(), bytes);
    return bytes;
  }
}
