package io.batonkv.server.engine;

import java.nio.ByteBuffer;
import org.agrona.concurrent.UnsafeBuffer;
import org.jspecify.annotations.Nullable;

/**
 * A pass over a table in short steps, between which the table may change in any way.
 *
 * <p>A key never changes segment, and a walk copies each segment's keys once. So a key that exists
 * throughout comes exactly once, and any other at most once. A walk holds nothing in the table and
 * may be dropped at any point.
 */
public final class TableWalk {
  public enum Step {
    /** The table has selected an entry, as after {@link Table#find}. */
    ENTRY,
    /** The step went on looking for entries. There may be more. */
    PAUSE,
    END
  }

  private static final int MAX_SEGMENTS_PER_STEP = 256;
  private static final int MAX_KEYS_PER_STEP = 64;

  /** Narrows a walk to the entries that have expired by {@code nowMs}. */
  record Expired(ExpiryHints hints, long nowMs) {
    boolean includes(long expiresAtMs) {
      return 0 < expiresAtMs && expiresAtMs <= nowMs;
    }
  }

  private final Table table;
  private final ByteMap heads;
  private final @Nullable Expired expired;
  private final SegmentReader reader;
  private final WalkQueue keys = new WalkQueue();
  private final UnsafeBuffer headBytes = new UnsafeBuffer(0, 0);
  private final Head head = new Head(headBytes);
  private int nextSegment;
  private int queuedSegment;
  private long movesWhenQueued;

  TableWalk(Table table, ByteMap heads, @Nullable Expired expired) {
    this.table = table;
    this.heads = heads;
    this.expired = expired;
    reader = heads.newReader();
  }

  /** Takes one step. Whatever it returns, the key that the table had selected may no longer be. */
  public Step next() {
    table.checkOpen();
    if (!keys.isEmpty()) {
      return selectNextKey();
    }
    for (int i = 0; i < MAX_SEGMENTS_PER_STEP; i++) {
      if (expired != null) {
        nextSegment = expired.hints().nextDue(nextSegment, expired.nowMs());
      }
      if (nextSegment == heads.segments()) {
        return Step.END;
      }
      if (queue(nextSegment++)) {
        break;
      }
    }
    return Step.PAUSE;
  }

  /** After {@link Step#ENTRY}: a little-endian heap buffer, valid until the next step. */
  public ByteBuffer key() {
    return keys.key();
  }

  public int keyOffset() {
    return keys.keyOffset();
  }

  public int keyLength() {
    return keys.keyLength();
  }

  /** Queues the segment's keys that this walk wants, and says whether it had entries at all. */
  private boolean queue(int segment) {
    keys.clear();
    queuedSegment = segment;
    movesWhenQueued = heads.moves(segment);
    boolean hadEntries = false;
    long earliestMs = ExpiryHints.NEVER;
    reader.open(segment);
    for (StoredEntry entry = reader.next(); entry != null; entry = reader.next()) {
      hadEntries = true;
      if (expired == null) {
        keys.add(entry);
        continue;
      }
      headBytes.wrap(entry.valueAddress(), entry.valueLength());
      long expiresAtMs = head.expiresAtMs();
      // Expired entries count too: nothing says that the caller will remove them.
      if (expiresAtMs > 0) {
        earliestMs = Math.min(earliestMs, expiresAtMs);
      }
      if (expired.includes(expiresAtMs)) {
        keys.add(entry);
      }
    }
    if (expired != null) {
      expired.hints().set(segment, earliestMs);
    }
    return hadEntries;
  }

  private Step selectNextKey() {
    for (int i = 0; i < MAX_KEYS_PER_STEP && !keys.isEmpty(); i++) {
      keys.take();
      if (selectTakenKey() && (expired == null || expired.includes(table.expiresAtMs()))) {
        return Step.ENTRY;
      }
    }
    return Step.PAUSE;
  }

  private boolean selectTakenKey() {
    if (heads.moves(queuedSegment) != movesWhenQueued) {
      return table.find(key(), keyOffset(), keyLength());
    }
    table.selectAt(key(), keyOffset(), keyLength(), keys.headAddress(), keys.headLength());
    return true;
  }
}
