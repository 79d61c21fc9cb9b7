package io.batonkv.loadgen.bench;

import io.batonkv.loadgen.load.Keys;
import io.batonkv.loadgen.load.Plan;
import io.batonkv.protocol.region.RegionLayout;
import io.batonkv.server.engine.Capacity;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.serve.Settings;
import java.time.Duration;

/** Fits a run's own node to its plan. */
public final class NodeSizing {
  /**
   * The table's memory is taken only when it is touched, so capacity that inserts never reach costs
   * nothing.
   */
  private static final long INSERT_SPARE_BYTES = 16L << 30;

  private static final long MIN_DATA_BYTES = 64 << 20;

  private NodeSizing() {}

  /**
   * A node on a free loopback port, with no data directory, and large enough for the plan's keys.
   * It keeps every link that the plan makes, however many and however quiet.
   */
  public static NodeSettings.Builder fittedTo(Plan plan) {
    return NodeSettings.builder()
        .port(0)
        .maxData(dataBytes(plan))
        .set(Settings.MAX_LINKS, Integer.MAX_VALUE)
        .set(Settings.IDLE_TIMEOUT, Duration.ZERO);
  }

  private static long dataBytes(Plan plan) {
    long entryBytes = Keys.BYTES + (long) plan.valueBytes() + Capacity.ENTRY_OVERHEAD_BYTES;
    long spareBytes = plan.mix().insert() > 0 ? INSERT_SPARE_BYTES : MIN_DATA_BYTES;
    return Math.min(RegionLayout.MAX_BYTES, 2 * entryBytes * plan.keys() + spareBytes);
  }
}
