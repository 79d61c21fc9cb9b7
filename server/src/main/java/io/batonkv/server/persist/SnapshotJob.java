package io.batonkv.server.persist;

import io.batonkv.server.log.FileId;
import java.util.Queue;
import java.util.concurrent.ArrayBlockingQueue;
import org.jspecify.annotations.Nullable;

/**
 * A snapshot in the making: all that the {@link SnapshotCopier} and the {@link JournalMaintenance}
 * share of it.
 */
final class SnapshotJob {
  static final long UNKNOWN = -1;

  private static final int CHUNKS = 4;

  final FileId id;
  final Queue<SnapshotChunk> empty = new ArrayBlockingQueue<>(CHUNKS);
  final Queue<SnapshotChunk> filled = new ArrayBlockingQueue<>(CHUNKS);

  /** Set after the last chunk is queued: how far the log must be durable. */
  volatile long logPosition = UNKNOWN;

  /** Set by the {@link SnapshotCopier} if it cannot go on. */
  volatile boolean abandoned;

  /** The size of the file, if it was published. It is set before {@link #over}. */
  volatile long bytes = UNKNOWN;

  volatile boolean over;

  /** Takes over the empty chunks of a job that is over. */
  SnapshotJob(FileId id, @Nullable SnapshotJob before) {
    this.id = id;
    for (int i = 0; i < CHUNKS; i++) {
      SnapshotChunk used = before == null ? null : before.empty.poll();
      empty.add(used != null ? used : new SnapshotChunk());
    }
  }
}
