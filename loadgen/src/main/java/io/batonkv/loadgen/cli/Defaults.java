package io.batonkv.loadgen.cli;

import io.batonkv.loadgen.bench.Schedule;
import io.batonkv.loadgen.model.NicProfile;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * The defaults that depend on the machine, or on the modelled NIC.
 *
 * @param dataBytes fewer keys are loaded when their values would come to more than this
 * @param lease null for the node's own default
 */
record Defaults(
    boolean emulated,
    int keys,
    long dataBytes,
    int depth,
    Duration warmup,
    Duration duration,
    Duration timeout,
    @Nullable Duration lease) {

  static final Defaults HOST =
      new Defaults(
          false,
          100_000,
          256 << 20,
          16,
          Duration.ofSeconds(2),
          Duration.ofSeconds(10),
          Duration.ofSeconds(5),
          null);

  /**
   * Under emulation the JIT needs longer, and a thousand links at full depth queue for many
   * seconds, which time-outs and leases have to outlast.
   */
  static final Defaults GUEST =
      new Defaults(
          true,
          10_000,
          16 << 20,
          16,
          Duration.ofSeconds(10),
          Duration.ofSeconds(10),
          Duration.ofSeconds(120),
          Duration.ofSeconds(60));

  /**
   * Times are so many of the NIC's hits, so that a point costs about the same to simulate on any. A
   * warm-up also counts misses, because the NIC thrashes until the node has chosen a mode, and an
   * open load leaves a backlog meanwhile. Links that post at once have no mode or round of turns to
   * settle into, and are the slowest to simulate, so they warm up only for a few rounds of misses
   * at 10,000 links.
   */
  static Defaults ofModel(NicProfile nic, Schedule schedule, long rate) {
    double shareOfPeak = Math.min(1, (double) rate * (double) nic.hitNs() / 1e9);
    long misses = Math.max(300_000, (long) (900_000 * shareOfPeak));
    long warmupNs =
        schedule == Schedule.OFF
            ? 250_000 * (nic.hitNs() + nic.missNs())
            : 1_500_000 * nic.hitNs() + misses * nic.missNs();
    return new Defaults(
        false,
        10_000,
        HOST.dataBytes,
        8,
        Duration.ofNanos(warmupNs),
        Duration.ofNanos(4_000_000 * nic.hitNs()),
        HOST.timeout,
        null);
  }

  /** {@code scripts/softroce} sets the variable. */
  static Defaults ofThisMachine() {
    return "1".equals(System.getenv("BATON_GUEST")) ? GUEST : HOST;
  }

  int keysFor(int valueBytes) {
    return (int) Math.min(keys, dataBytes / Math.max(1, valueBytes));
  }
}
