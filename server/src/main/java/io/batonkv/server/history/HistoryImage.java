package io.batonkv.server.history;

import io.batonkv.protocol.wire.WatchPosition;
import io.batonkv.server.log.HistoryRecord;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Queue;
import org.jspecify.annotations.Nullable;

/**
 * Histories as they were at one moment, for a snapshot or a merge to copy piece by piece while they
 * go on. It shares their blocks, so taking it copies no change.
 */
public final class HistoryImage {
  private static final ByteBuffer NO_CHANGES = ByteBuffer.allocate(0);

  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  private record Piece(int shard, byte[] prefix, long from, long untilMs, ByteBuffer changes) {}

  /** How far a history had come. */
  @SuppressWarnings("ArrayRecordComponent") // A history has one array for its prefix.
  private record Taken(int shard, byte[] prefix, long end, long untilMs) {}

  private final ChangeHistory source;
  private final Queue<Piece> pieces = new ArrayDeque<>();
  private final Map<ShardHistory, Taken> taken = new LinkedHashMap<>();

  /** Has nothing yet. */
  public HistoryImage(ChangeHistory source) {
    this.source = source;
  }

  public static HistoryImage ofAllShards(ChangeHistory source) {
    HistoryImage image = new HistoryImage(source);
    for (PrefixHistory history : source.prefixes()) {
      for (int shard = 0; shard < history.shards.length; shard++) {
        ShardHistory kept = history.shards[shard];
        if (kept != null) {
          image.add(shard, history.prefix, kept, kept.start());
        }
      }
    }
    return image;
  }

  /**
   * Adds what a shard's histories have gained since the last call for it, or else all they have.
   */
  public void catchUp(int shard) {
    breakOffDropped(shard);
    for (PrefixHistory history : source.prefixes()) {
      ShardHistory kept = history.shards[shard];
      if (kept != null) {
        Taken now = new Taken(shard, history.prefix, kept.end(), kept.untilMs);
        Taken last = taken.put(kept, now);
        if (!now.equals(last)) {
          long from = last == null || kept.hasDropped(last.end) ? kept.start() : last.end;
          add(shard, history.prefix, kept, from);
        }
      }
    }
  }

  /** Takes out the next piece, or returns null if there is none. */
  public @Nullable HistoryRecord poll() {
    Piece piece = pieces.poll();
    return piece == null
        ? null
        : HistoryRecord.piece(piece.shard, piece.prefix, piece.from, piece.untilMs, piece.changes);
  }

  /**
   * A history that has been dropped since it was taken may have missed changes. Its copy is moved
   * to where no cursor is, or it would go on later as if it had missed none.
   */
  private void breakOffDropped(int shard) {
    for (Iterator<Taken> all = taken.values().iterator(); all.hasNext(); ) {
      Taken last = all.next();
      PrefixHistory history = source.find(last.prefix);
      if (last.shard == shard && (history == null || history.shards[shard] == null)) {
        pieces.add(
            new Piece(shard, last.prefix, WatchPosition.next(last.end, 0, 0), 0, NO_CHANGES));
        all.remove();
      }
    }
  }

  private void add(int shard, byte[] prefix, ShardHistory kept, long start) {
    if (start == kept.end()) {
      pieces.add(new Piece(shard, prefix, start, kept.untilMs, NO_CHANGES));
    } else {
      kept.read(
          start,
          (from, changes) -> pieces.add(new Piece(shard, prefix, from, kept.untilMs, changes)));
    }
  }
}
