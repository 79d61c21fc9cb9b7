package io.batonkv.loadgen.tune;

import static java.util.Objects.requireNonNull;

import io.batonkv.loadgen.bench.Run;
import io.batonkv.loadgen.bench.RunSettings;
import io.batonkv.loadgen.report.Result;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.serve.Settings;
import java.util.Map;

/** Trials on the model, or on a node in this process. */
public record OwnBench(RunSettings run) implements Bench {
  @Override
  public Result run(Map<String, String> settings, long seed, double hopelessOpsPerSecond)
      throws Exception {
    NodeSettings.Builder node = requireNonNull(run.ownNode()).toBuilder();
    settings.forEach((name, text) -> node.parse(Settings.named(name), text));
    return Run.trial(run.with(seed, node.build()), hopelessOpsPerSecond);
  }
}
