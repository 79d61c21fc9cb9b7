package io.batonkv.server.replication;

import io.batonkv.server.engine.WorkerState;

/**
 * How a worker replicates.
 *
 * @param self the node's id
 * @param tickNs how often links are looked after; a tenth of the node's lease
 * @param backlogBytes how much of each shard's log is kept for a backup that returns
 * @param copyBytesPerSecond the most at which the worker copies whole shards to others
 */
public record ReplicationSettings(
    long self, int worker, int workers, long tickNs, int backlogBytes, long copyBytesPerSecond) {
  public static final int BACKLOG_BYTES = 64 << 10;
  public static final long COPY_BYTES_PER_SECOND = 64 << 20;

  /**
   * After so many ticks without progress, a backup or a link is given up. Ticks and not time, so
   * that a pause of this process is not blamed on its peers.
   */
  static final int TIMEOUT_TICKS = 20;

  boolean owns(int shard) {
    return WorkerState.ownerOf(shard, workers) == worker;
  }
}
