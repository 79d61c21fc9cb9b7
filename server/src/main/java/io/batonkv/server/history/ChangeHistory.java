package io.batonkv.server.history;

import io.batonkv.protocol.wire.ChangePage;
import io.batonkv.protocol.wire.Item;
import io.batonkv.protocol.wire.WatchPosition;
import io.batonkv.server.log.Frame;
import io.batonkv.server.log.HistoryRecord;
import io.batonkv.server.log.KeyChange;
import io.batonkv.server.log.LogRecord;
import io.batonkv.server.log.ShardNote;
import java.nio.ByteBuffer;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Set;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * All that one worker keeps for watches, within a limit that no watcher has a say in. The prefix
 * with the most gives up its oldest changes, so a busy prefix cannot crowd out a quiet one.
 */
public final class ChangeHistory {
  // A node keeps a quarter of --max-data, within these bounds and its share of the heap.
  private static final long MIN_NODE_BYTES = 64 << 20;
  private static final long MAX_NODE_BYTES = 256 << 20;
  private static final long HEAP_SHARE_BYTES = Runtime.getRuntime().maxMemory() / 8;

  /** A prefix takes about 12 KiB on a node, before it has any changes. */
  public static final int MAX_PREFIXES = (int) Math.min(4096, HEAP_SHARE_BYTES / (12 << 10));

  /** Room is made in steps of at most this size, so that few changes have to make any. */
  private static final long TRIM_BYTES = 256 << 10;

  /** Is told of what a waiting watcher may want. */
  public interface Listener {
    /** The bytes are one {@link ChangePage} entry. */
    default void onChange(PrefixHistory history, int shard, ByteBuffer buffer, int at, int bytes) {}

    /** The shard's history has been started or prolonged, or has missed a change. */
    default void onRevised(PrefixHistory history, int shard) {}
  }

  private final PrefixTable table = new PrefixTable();

  /** In the order in which they were last prolonged. */
  private final Set<PrefixHistory> prefixes = new LinkedHashSet<>();

  private final AtomicLong savedBytes = new AtomicLong();
  private Listener listener = new Listener() {};
  private boolean empty = true;
  private long maxBytes = MIN_NODE_BYTES;
  private long bytes;

  /**
   * The largest change so far, if that alone would push out those that watchers have yet to read.
   */
  private int oversizedBytes;

  private long prefixesAdded;

  /** Counts the changes that have been kept, and is the time by which they age. */
  private long tick;

  /** Sets the limit for one of so many workers, on a node with this {@code --max-data}. */
  public void limitFor(long maxData, int workers) {
    long wanted = Math.min(MAX_NODE_BYTES, Math.max(MIN_NODE_BYTES, maxData / 4));
    maxBytes = Math.min(wanted, HEAP_SHARE_BYTES) / workers;
  }

  public void setListener(Listener listener) {
    this.listener = listener;
  }

  public boolean isEmpty() {
    return empty;
  }

  /** What its changes take of the heap. */
  public long bytes() {
    return bytes;
  }

  /** About what it takes in a snapshot. Any thread may ask. */
  public long savedBytes() {
    return savedBytes.getOpaque();
  }

  public @Nullable PrefixHistory find(byte[] prefix) {
    return table.get(prefix);
  }

  /** The one that must go if a prefix is added, or null if there is room. */
  public @Nullable PrefixHistory nextToGo() {
    return prefixes.size() < MAX_PREFIXES ? null : prefixes.iterator().next();
  }

  /** Whether new prefixes have come so fast that this one should be prolonged, lest it be next. */
  public boolean isCrowded(PrefixHistory history) {
    return prefixesAdded - history.prolongedAt > MAX_PREFIXES / 2;
  }

  /** Finds or adds a prefix, which stays until that time. No shard keeps anything for it yet. */
  public PrefixHistory open(byte[] prefix, long untilMs) {
    PrefixHistory history = table.get(prefix);
    if (history == null) {
      PrefixHistory evicted = nextToGo();
      if (evicted != null) {
        remove(evicted);
      }
      history = new PrefixHistory(prefix);
      table.add(history);
      prefixesAdded++;
      empty = false;
    }
    prefixes.remove(history);
    prefixes.add(history);
    history.prolongedAt = prefixesAdded;
    history.untilMs = Math.max(history.untilMs, untilMs);
    return history;
  }

  /** Takes each record as it is applied, on any copy, and again as a start replays it. */
  public void take(int shard, LogRecord record) {
    if (record instanceof HistoryRecord own) {
      takeOwn(shard, own);
    } else if (!empty) {
      takeOther(shard, record);
    }
  }

  /** Forgets the prefixes that no shard was to keep beyond this time, unless they are in use. */
  public void forgetLapsed(long timeMs, Set<PrefixHistory> inUse) {
    prefixes.stream()
        .filter(each -> each.untilMs < timeMs && !inUse.contains(each))
        .toList()
        .forEach(this::remove);
  }

  /** Drops the oldest changes, until the rest take at most so many bytes. The latest stays. */
  public void trimTo(long wantedBytes) {
    for (long before = -1; bytes > wantedBytes && bytes != before; ) {
      before = bytes;
      PrefixHistory largest =
          Collections.max(prefixes, Comparator.comparingLong(each -> each.bytes));
      trim(largest, Math.max(largest.bytes / 2, largest.bytes - (bytes - wantedBytes)));
    }
  }

  List<PrefixHistory> prefixes() {
    return List.copyOf(prefixes);
  }

  private void takeOwn(int shard, HistoryRecord record) {
    PrefixHistory history = open(record.prefix(), record.untilMs());
    ShardHistory kept = history.shards[shard];
    if (kept == null
        || (record.isOrdered() ? kept.untilMs < record.nowMs() : kept.end() != record.position())) {
      kept = new ShardHistory(record.position());
      replace(history, shard, kept);
    }
    kept.untilMs = Math.max(kept.untilMs, record.untilMs());
    ByteBuffer changes = record.changes();
    long end = kept.end();
    for (int at = 0; at < changes.limit(); at += ChangePage.bytes(changes, at)) {
      end = ChangePage.position(changes, at);
    }
    ByteBuffer room = changes.hasRemaining() ? extend(history, kept, changes.limit(), end) : null;
    if (room != null) {
      room.put(changes);
    }
    listener.onRevised(history, shard);
    keepWithinLimit();
  }

  private void takeOther(int shard, LogRecord record) {
    if (record instanceof KeyChange change && change.isOrdered()) {
      // This spares the commonest record the hash of its key.
      keep(shard, change.kind(), change.item());
    } else if (record.isOrdered()) {
      record.forEachWrite((keyHash, kind, write) -> keep(shard, kind, write));
    } else if (record instanceof ShardNote note && breaksHistory(note)) {
      prefixes.forEach(history -> replace(history, shard, null));
    }
  }

  /**
   * A merge brings the primary's histories, and ends in a position with its last version. Any other
   * position is that of an erasure, or of a partial copy that has become the shard.
   */
  private static boolean breaksHistory(ShardNote note) {
    return note.kind() == ShardNote.Kind.MERGE
        || (note.kind() == ShardNote.Kind.POSITION && note.lastVersion() == 0);
  }

  private void keep(int shard, KeyChange.Kind kind, Item change) {
    for (PrefixHistory history =
            table.longestOf(change.keyBuffer(), change.keyOffset(), change.keyLength());
        history != null;
        history = history.parent) {
      ShardHistory kept = history.shards[shard];
      if (kept == null || (kind == KeyChange.Kind.TOUCH && history.prefix.length > 0)) {
        continue;
      }
      long position = WatchPosition.next(kept.end(), change.version(), change.expiresAtMs());
      int changeBytes = ChangePage.bytesFor(change);
      ByteBuffer room = extend(history, kept, changeBytes, position);
      if (room == null) {
        listener.onRevised(history, shard);
      } else {
        ChangePage.putChange(room, onPage(kind), shard, position, change);
        listener.onChange(history, shard, room, room.position() - changeBytes, changeBytes);
        keepWithinLimit();
      }
    }
  }

  private static ChangePage.Kind onPage(KeyChange.Kind kind) {
    return switch (kind) {
      case PUT -> ChangePage.Kind.PUT;
      case DELETE -> ChangePage.Kind.DELETE;
      case TOUCH -> ChangePage.Kind.TOUCH;
    };
  }

  /** Null if the heap is full. The write is committed by then, so it is the watchers who lose. */
  private @Nullable ByteBuffer extend(
      PrefixHistory history, ShardHistory kept, int changeBytes, long position) {
    if (changeBytes > maxBytes / 4) {
      oversizedBytes = Math.max(oversizedBytes, changeBytes);
    }
    int before = kept.bytes();
    try {
      return kept.extend(changeBytes, position, ++tick);
    } catch (OutOfMemoryError e) {
      kept.skipTo(position);
      return null;
    } finally {
      count(history, kept.bytes() - before);
    }
  }

  private void keepWithinLimit() {
    if (bytes > maxBytes + oversizedBytes) {
      trimTo(maxBytes + oversizedBytes - Math.min(TRIM_BYTES, maxBytes / 16));
    }
  }

  private void trim(PrefixHistory history, long wantedBytes) {
    PriorityQueue<ShardHistory> stalest =
        new PriorityQueue<>(Comparator.comparingDouble(each -> -each.staleness(tick)));
    for (ShardHistory kept : history.shards) {
      if (kept != null && kept.bytes() > 0) {
        stalest.add(kept);
      }
    }
    while (history.bytes > wantedBytes && stalest.element().staleness(tick) > 0) {
      ShardHistory kept = stalest.remove();
      int before = kept.bytes();
      kept.dropOldest();
      count(history, kept.bytes() - before);
      stalest.add(kept);
    }
  }

  private void remove(PrefixHistory history) {
    for (int shard = 0; shard < history.shards.length; shard++) {
      replace(history, shard, null);
    }
    table.remove(history);
    prefixes.remove(history);
    empty = prefixes.isEmpty();
  }

  private void replace(PrefixHistory history, int shard, @Nullable ShardHistory fresh) {
    ShardHistory old = history.shards[shard];
    history.shards[shard] = fresh;
    count(history, old == null ? 0 : -old.bytes());
    long pieceBytes = Frame.HEADER_BYTES + 1L + HistoryRecord.bytesFor(history.prefix.length);
    int added = (fresh == null ? 0 : 1) - (old == null ? 0 : 1);
    savedBytes.setOpaque(savedBytes.getPlain() + added * pieceBytes);
  }

  private void count(PrefixHistory history, long moreBytes) {
    history.bytes += moreBytes;
    bytes += moreBytes;
    savedBytes.setOpaque(savedBytes.getPlain() + moreBytes);
  }
}
