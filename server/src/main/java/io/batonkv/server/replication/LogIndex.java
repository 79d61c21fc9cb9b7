package io.batonkv.server.replication;

import io.batonkv.protocol.wire.Shards;
import io.batonkv.server.engine.Replica;
import io.batonkv.server.log.LogArchive;
import java.util.ArrayDeque;
import java.util.Arrays;
import java.util.Deque;
import java.util.Iterator;

/** Tells where in a worker's log to look for a shard's records, from a mark every few megabytes. */
final class LogIndex {
  private static final long SPACING_BYTES = 4 << 20;

  /** Each shard's last index when the log ended at this position. */
  private static final class Mark {
    final long position;
    final long[] indexes = new long[Shards.COUNT];

    Mark(long position) {
      this.position = position;
    }
  }

  private final Replica replica;
  private final Deque<Mark> marks = new ArrayDeque<>();

  LogIndex(Replica replica) {
    this.replica = replica;
  }

  void tick(LogArchive archive) {
    while (!marks.isEmpty() && marks.getFirst().position < archive.start()) {
      marks.removeFirst();
    }
    if (marks.isEmpty() || replica.logEnd() - marks.getLast().position >= SPACING_BYTES) {
      // An index that is not yet flushed only makes a search begin earlier than it need.
      Mark mark = new Mark(replica.logEnd());
      Arrays.setAll(mark.indexes, shard -> replica.log(shard).index());
      marks.addLast(mark);
    }
  }

  /** A position before the shard's record with this index. It may since have been trimmed. */
  long before(int shard, long index) {
    for (Iterator<Mark> newest = marks.descendingIterator(); newest.hasNext(); ) {
      Mark mark = newest.next();
      if (mark.indexes[shard] < index) {
        return mark.position;
      }
    }
    return 0;
  }
}
