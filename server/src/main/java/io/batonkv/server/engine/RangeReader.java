package io.batonkv.server.engine;

import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.RangeQuery;
import io.batonkv.protocol.wire.Request;
import io.batonkv.protocol.wire.ScanPage;
import io.batonkv.protocol.wire.Shards;
import io.batonkv.protocol.wire.Status;
import io.batonkv.server.table.KeyList;
import io.batonkv.server.table.KeyTree;
import io.batonkv.server.table.Table;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Collections;
import java.util.List;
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
  private final OpenTransactions transactions;
  private final KeyLocks locks;
  private final OrderedIndex index;
  private final PageBuilder page;
  private final KeyList candidates = new KeyList();
  private final long[] hashes = new long[Table.MAX_PREFETCH];

  RangeReader(WorkerState contents, KeyLocks locks, OrderedIndex index, PageBuilder page) {
    table = contents.table();
    transactions = contents.transactions();
    this.locks = locks;
    this.index = index;
    this.page = page;
  }

  /**
   * {@code served} has the worker's shards, and at least one that the request names. Returns false,
   * with no reply, if the target has no room for the page yet.
   */
  boolean read(Request request, BitSet served, ReplyTarget target) {
    if (!index.ensureBegun()) {
      target.reply(
          index.makeRoom() ? Status.INDEXING : Status.NO_ROOM_FOR_INDEX, index.neededBytes(), 0);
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
    page.begin(/* withValues= */ true);
    byte[] stop = tree == null ? NO_KEY : fill(tree, query);
    byte[] mark = stop == null ? NO_KEY : stop;
    if (waitsAt(mark, query, target)) {
      return true;
    } else if (!target.admits(page.replyBytes(mark))) {
      target.reply(Status.REPLY_TOO_LARGE, 0, 0);
    } else if (target.hasRoomFor(page.replyBytes(mark))) {
      page.reply(target, stop == null ? ScanPage.END : ScanPage.FIRST, served, mark);
    } else {
      return false;
    }
    return true;
  }

  /**
   * Chooses the page's entries, short of any key that has an intent, whether or not the table has
   * that key. Returns the stop, or null if the page reaches the end of the range.
   */
  byte @Nullable [] fill(KeyTree tree, RangeQuery query) {
    byte[] locked = firstIntent(query);
    byte[] stop = gather(tree, locked == null ? query : query.before(locked));
    while (candidates.next()) {
      if (!page.offer(candidates.keyHash(), candidates.key())) {
        return candidates.key().keyBytes();
      }
    }
    return stop == null ? locked : stop;
  }

  /**
   * Whether the page stops at a locked key where it began. The request then gets its reply when the
   * lock ends. A page that has got anywhere is sent, since the client may need no more.
   */
  boolean waitsAt(byte[] stop, RangeQuery query, ReplyTarget target) {
    return stop.length > 0
        && Arrays.equals(query.start(), query.reverse() ? RangeQuery.after(stop) : stop)
        && !locks.admitsRead(Item.ofKey(stop).keyHash(), target);
  }

  private byte @Nullable [] firstIntent(RangeQuery query) {
    List<byte[]> keys = new ArrayList<>();
    transactions.forEachIntentKey(query.shards(), (keyHash, kind, key) -> keys.add(key.keyBytes()));
    keys.removeIf(key -> !query.contains(key, key.length));
    if (keys.isEmpty()) {
      return null;
    }
    return query.reverse()
        ? Collections.max(keys, Arrays::compareUnsigned)
        : Collections.min(keys, Arrays::compareUnsigned);
  }

  /** Lists keys before it looks any up, so that their buckets' cache misses overlap. */
  private byte @Nullable [] gather(KeyTree tree, RangeQuery query) {
    candidates.clear();
    int count = 0;
    int keyBytes = 0;
    byte[] stop = null;
    tree.seek(query.start(), query.reverse());
    for (int steps = 0; stop == null && tree.next(); steps++) {
      Item key = tree.key();
      if (!query.contains(key.keyBuffer().array(), key.keyLength())) {
        break;
      }
      long keyHash = key.keyHash();
      if (count == query.limit() || steps == MAX_STEPS || keyBytes > PageBuilder.MAX_BYTES) {
        stop = key.keyBytes();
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
}
