package io.batonkv.loadgen.bench;

/** The progress line of a running workload: its stage, and its speed since the last line. */
final class ThroughputLine {
  private final long warmupNs;
  private final RunProgress progress;
  private final long startNs = System.nanoTime();
  private long lastNs;
  private long lastOperations;

  ThroughputLine(long warmupNs, RunProgress progress) {
    this.warmupNs = warmupNs;
    this.progress = progress;
  }

  void show(long operations, long faults) {
    long nowNs = System.nanoTime() - startNs;
    progress.say(
        "%4.0f s  %-10s %,12.0f ops/s  %,d failed",
        (double) nowNs / 1e9,
        (lastNs + nowNs) / 2 < warmupNs ? "warming up" : "measuring",
        (double) (operations - lastOperations) * 1e9 / (double) (nowNs - lastNs),
        faults);
    lastNs = nowNs;
    lastOperations = operations;
  }
}
