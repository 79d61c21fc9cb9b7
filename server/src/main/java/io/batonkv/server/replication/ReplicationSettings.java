package io.batonkv.server.replication;

import io.batonkv.server.engine.WorkerState;

/**
 * How a worker replicates.
 *
 * @param self the node's id
 * @param tickNs how often links are looked after; a tenth of the node's lease
 * @param windowBytes how much a link may carry that is not acknowledged. A backup that falls
 *     further behind catches up from the log.
 * @param copyBytesPerSecond the most at which the worker copies whole shards to one other
 */
public record ReplicationSettings(
    long self, int worker, int workers, long tickNs, int windowBytes, long copyBytesPerSecond) {
  public static final int WINDOW_BYTES = 4 << 20;

  /** With no log to catch up from, a backup that leaves the window must be sent whole shards. */
  public static final int WINDOW_BYTES_WITHOUT_LOG = 32 << 20;

  public static final long COPY_BYTES_PER_SECOND = 64 << 20;

  /**
   * After so many ticks without progress, a link is given up, and a backup is reported as behind.
   * Ticks and not time, so that a pause of this process is not blamed on its peers.
   */
  static final int TIMEOUT_TICKS = 20;

  boolean owns(int shard) {
    return WorkerState.ownerOf(shard, workers) == worker;
  }
}
