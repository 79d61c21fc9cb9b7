package io.batonkv.server.engine;

import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.log.LogRecord;
import io.batonkv.server.log.ShardNote;
import java.util.Arrays;

/**
 * Where one copy of a shard stands in that shard's order of records.
 *
 * <pre>
 *   base ........... applied ........... index
 *      in the table        the tail: logged, and not known to be committed
 * </pre>
 *
 * <p>An epoch has one primary, which gives each index once. So an epoch and an index name one
 * record, and two copies that both have it agree on all that comes before it. From the base on, the
 * epoch of every record is known.
 */
public final class ShardLog {
  /** An index leaves room for a shard's number beside it in 64 bits. */
  public static final long MAX_INDEX = -1L >>> Shards.BITS;

  /** What {@link #lastUpTo} returns for an epoch before the base's. */
  public static final long UNKNOWN = -1;

  /** A copy that has missed more epochs than this is sent the whole shard. */
  private static final int KEPT_EPOCHS = 64;

  // Each epoch that has records, oldest first, and the first index that is known to be of it.
  private long[] epochs = new long[2];
  private long[] starts = new long[2];
  private int newest;

  private long index;
  private long applied;
  private long fence;
  private boolean partial;

  /** Of the last record, or {@link ShardNote#INCOMPLETE}. */
  public long epoch() {
    return epochs[newest];
  }

  /** The oldest index whose epoch is known. */
  public long base() {
    return starts[0];
  }

  /** Counts the shard's records, from one. It includes those that are yet to be flushed. */
  public long index() {
    return index;
  }

  /** The index of the last record that the table has. */
  public long applied() {
    return applied;
  }

  /**
   * The highest epoch that this copy has promised to follow. While it is zero the node is alone, or
   * its records are those of release 0.1.0, and each record is committed once it is logged.
   */
  public long fence() {
    return fence;
  }

  /** Whether a merge or an erasure has begun, so that the table is not that of the position. */
  public boolean isPartial() {
    return partial;
  }

  /** For an index from the base to the last. */
  public long epochAt(long wanted) {
    int i = newest;
    while (starts[i] > wanted) {
      i--;
    }
    return epochs[i];
  }

  /** Whether it is known to have this record. */
  public boolean has(long epoch, long wanted) {
    return wanted >= starts[0] && wanted <= index && epochAt(wanted) == epoch;
  }

  /** The index of the last record of this epoch or an earlier one, or {@link #UNKNOWN}. */
  public long lastUpTo(long epoch) {
    for (int i = newest; i >= 0; i--) {
      if (epochs[i] <= epoch) {
        return i == newest ? index : starts[i + 1] - 1;
      }
    }
    return UNKNOWN;
  }

  /** Whether a record from a file or a primary may come next. */
  public boolean accepts(LogRecord record) {
    if (record.isOrdered()) {
      // Release 0.1.0 sent a shard's changes in among the entries of a copy.
      return (!partial || fence == 0)
          && record.index() == index + 1
          && record.epoch() >= Math.max(1, epoch());
    }
    if (!(record instanceof ShardNote note)) {
      return partial;
    }
    return switch (note.kind()) {
      case POSITION -> canStartAt(note.index());
      case COMMIT -> note.index() <= index;
      case CUT -> note.index() >= applied && note.index() <= index;
      default -> true;
    };
  }

  /** Whether a file or a primary may give this index to {@link #startAt}. */
  public static boolean canStartAt(long index) {
    return index >= 0 && index < MAX_INDEX;
  }

  /** Forgets all but its fence. The table has all up to this position. */
  public void startAt(long epoch, long index) {
    newest = 0;
    epochs[0] = epoch;
    starts[0] = index;
    this.index = index;
    applied = index;
    partial = epoch == ShardNote.INCOMPLETE;
  }

  /** Moves past an ordered record. */
  void append(LogRecord record) {
    index = record.index();
    if (record.epoch() != epoch() && epoch() != ShardNote.INCOMPLETE) {
      if (newest >= KEPT_EPOCHS && starts[1] <= applied) {
        System.arraycopy(epochs, 1, epochs, 0, newest);
        System.arraycopy(starts, 1, starts, 0, newest);
      } else if (++newest == epochs.length) {
        epochs = Arrays.copyOf(epochs, 2 * newest);
        starts = Arrays.copyOf(starts, 2 * newest);
      }
      epochs[newest] = record.epoch();
      starts[newest] = index;
    }
  }

  /** Takes in a note that is not ordered. The caller has done to the tail what the note says. */
  void take(ShardNote note) {
    switch (note.kind()) {
      case POSITION -> startAt(note.epoch(), note.index());
      case FENCE -> fence = Math.max(fence, note.epoch());
      case CUT -> cutAfter(note.index());
      case MERGE -> partial = true;
      default -> {}
    }
  }

  void cutAfter(long last) {
    index = last;
    while (newest > 0 && starts[newest] > last) {
      newest--;
    }
  }

  void setApplied(long index) {
    applied = index;
  }

  @Override
  public String toString() {
    return "(%d, %d), applied %d%s".formatted(epoch(), index, applied, partial ? ", partial" : "");
  }
}
