package io.batonkv.loadgen.report;

import static java.util.Objects.requireNonNull;

/** What a panel plots. */
enum Metric {
  THROUGHPUT,
  P50,
  P99,
  P999,
  /** Only for results that have a cache. */
  MISS_RATIO,
  LINKS;

  String title(Result example) {
    return switch (this) {
      case THROUGHPUT -> "Throughput, operations a second";
      case P50 -> "Median latency, p50";
      case P99 -> "Tail latency, p99";
      case P999 -> "Tail latency, p99.9";
      case MISS_RATIO ->
          example.cache() instanceof Result.Replayed replay
              ? "Miss ratio, replayed through " + Units.count(replay.entries()) + " entries"
              : "Miss ratio of the node's NIC";
      case LINKS -> "Distinct links that post in a millisecond";
    };
  }

  double of(Result result) {
    return switch (this) {
      case THROUGHPUT -> result.opsPerSecond();
      case P50 -> result.latency().p50();
      case P99 -> result.latency().p99();
      case P999 -> result.latency().p999();
      case MISS_RATIO -> requireNonNull(result.cache()).missRatio();
      case LINKS -> result.turns().linksPerMilli();
    };
  }

  String label(double value) {
    return switch (this) {
      case THROUGHPUT, LINKS -> Units.shortCount(value);
      case P50, P99, P999 -> value == 0 ? "0" : Units.shortTime(value);
      case MISS_RATIO -> Units.shortCount(100 * value) + "%";
    };
  }

  boolean spansDecades() {
    return this != THROUGHPUT && this != MISS_RATIO;
  }
}
