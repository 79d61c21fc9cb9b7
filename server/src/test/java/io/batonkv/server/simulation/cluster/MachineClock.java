package io.batonkv.server.simulation.cluster;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.util.SplittableRandom;

/** One machine's clocks. The rate is within 4% of true, and often at an end of that range. */
record MachineClock(EventQueue events, double rate, long wallOriginMs) {
  static MachineClock draw(EventQueue events, SplittableRandom random) {
    double rate =
        random.nextBoolean() ? random.nextDouble(0.96, 1.04) : random.nextBoolean() ? 0.96 : 1.04;
    return new MachineClock(events, rate, 1_700_000_000_000L + random.nextLong(-60_000, 60_000));
  }

  long nowNs() {
    return (long) (events.nowNs() * rate);
  }

  long wallMs() {
    return wallOriginMs + NANOSECONDS.toMillis(nowNs());
  }

  /** A true time by which this clock has reached a reading. */
  long trueNs(long readingNs) {
    return (long) (readingNs / rate) + 2;
  }
}
