package io.batonkv.server.persist;

import io.batonkv.server.engine.Capacity;
import io.batonkv.server.table.Region;
import java.util.concurrent.Executor;

/**
 * How a node wants its data.
 *
 * @param region new, for the tables
 * @param newId for a directory that has none yet; random
 * @param nowMs the wall clock at the start
 * @param executor runs the journals' starts and stops. It must run each task at once, on any
 *     thread.
 */
public record DataSettings(
    Region region,
    Capacity capacity,
    JournalSettings journal,
    long newId,
    long nowMs,
    Executor executor) {
  int workers() {
    return region.workers();
  }

  long maxData() {
    return capacity.maxBytes();
  }
}
