package io.batonkv.loadgen.report;

import java.util.Map;
import java.util.stream.Collectors;

/**
 * One run of a tuning.
 *
 * @param settings those that differ from the defaults, as a config file would have them
 * @param failure why it has no figures; empty if it has
 * @param stoppedEarly whether it was so slow that only a part of it was measured
 */
public record Trial(
    Map<String, String> settings,
    double opsPerSecond,
    double p99Micros,
    boolean stoppedEarly,
    String failure) {
  public static Trial failed(Map<String, String> settings, String why) {
    return new Trial(settings, 0, 0, false, why);
  }

  public boolean hasFailed() {
    return !failure.isEmpty();
  }

  public boolean keeps(double maxP99Micros) {
    return !hasFailed() && p99Micros <= maxP99Micros;
  }

  public String describeSettings() {
    return settings.isEmpty()
        ? "the defaults"
        : settings.entrySet().stream().map(Object::toString).collect(Collectors.joining(" "));
  }

  public String describeFigures() {
    return hasFailed()
        ? "failed: " + failure
        : "%s ops/s, p99 %s%s"
            .formatted(
                Units.count(Math.round(opsPerSecond)),
                Units.time(p99Micros),
                stoppedEarly ? ", stopped early" : "");
  }
}
