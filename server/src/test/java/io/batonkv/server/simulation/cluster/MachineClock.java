package io.batonkv.server.simulation.cluster;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.util.SplittableRandom;

/** One machine's clocks. The rate is within 4% of true, and often at an end of that range. */
final class MachineClock {
  private final EventQueue events;
  private final double rate;
  private final long wallOriginMs;
  private long errorMs;

  private MachineClock(EventQueue events, double rate, long wallOriginMs) {
    this.events = events;
    this.rate = rate;
    this.wallOriginMs = wallOriginMs;
  }

  static MachineClock draw(EventQueue events, SplittableRandom random) {
    double rate =
        random.nextBoolean() ? random.nextDouble(0.96, 1.04) : random.nextBoolean() ? 0.96 : 1.04;
    return new MachineClock(events, rate, 1_700_000_000_000L + random.nextLong(-60_000, 60_000));
  }

  EventQueue events() {
    return events;
  }

  long wallOriginMs() {
    return wallOriginMs;
  }

  long nowNs() {
    return (long) (events.nowNs() * rate);
  }

  long wallMs() {
    return wallOriginMs + errorMs + NANOSECONDS.toMillis(nowNs());
  }

  /** Steps the wall clock, which is otherwise within a minute of true. */
  void setError(long errorMs) {
    events.trace(() -> "the clock is off by " + errorMs + " ms");
    this.errorMs = errorMs;
  }

  boolean isWrong() {
    return errorMs != 0;
  }

  /** A true time by which this clock has reached a reading. */
  long trueNs(long readingNs) {
    return (long) (readingNs / rate) + 2;
  }
}
