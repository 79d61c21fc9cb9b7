package io.batonkv.loadgen.report;

import static java.util.Objects.requireNonNull;

import java.util.Locale;

/** The demo's modelled sweep in plain words. */
public final class SweepExplanation {
  private SweepExplanation() {}

  /** From runs with few clients and scheduling off, and with many and it off and on. */
  public static String of(Result few, Result off, Result auto) {
    return Explanation.wrap(
            String.format(
                Locale.ROOT,
                "That table is a simulation of a ConnectX-3 NIC under Baton's real code, not a measurement. A NIC caches the state of only so many connections. With %,d clients it did %.1f million operations a second. With %,d all sending at once (off), %s of operations missed the cache, and it did %.1f million.",
                few.setup().clients(),
                few.opsPerSecond() / 1e6,
                off.setup().clients(),
                Units.percent(requireNonNull(off.cache()).missRatio()),
                off.opsPerSecond() / 1e6))
        + "\n"
        + Explanation.wrap(
            String.format(
                Locale.ROOT,
                "When the same clients took turns (auto), %s missed, and it did %.1f million. In return a client waited about %s between its turns. The slowest operation in 1,000 took %s, against %s without turns.",
                Units.percent(requireNonNull(auto.cache()).missRatio()),
                auto.opsPerSecond() / 1e6,
                Units.shortTime(auto.turns().waits().p50()),
                Units.shortTime(auto.latency().p999()),
                Units.shortTime(off.latency().p999())))
        + """

        To chart a longer sweep:
          %s sweep --fabric model --workload c --clients 100,1000,10000 \\
            --schedule off,auto --report sweep.html
        """
            .formatted(Explanation.COMMAND);
  }
}
