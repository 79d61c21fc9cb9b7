package io.batonkv.loadgen.tune;

import io.batonkv.loadgen.report.Result;
import java.util.Map;

/** Where trials run. Each starts afresh, and leaves nothing running. */
public interface Bench {
  /**
   * Runs the load once.
   *
   * @param settings by name, as a config file would have them
   * @param hopelessOpsPerSecond below which it may stop early
   * @throws UsageException if no trial can run, whatever its settings
   */
  Result run(Map<String, String> settings, long seed, double hopelessOpsPerSecond) throws Exception;
}
