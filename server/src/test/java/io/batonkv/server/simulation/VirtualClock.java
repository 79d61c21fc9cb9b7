package io.batonkv.server.simulation;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

/** A monotonic clock and a wall clock, which move only when they are told to. */
public final class VirtualClock {
  private long nowNs;
  private long originMs = 1_700_000_000_000L;

  public long nowNs() {
    return nowNs;
  }

  public long wallMs() {
    return originMs + NANOSECONDS.toMillis(nowNs);
  }

  public void advance(long ns) {
    nowNs += ns;
  }

  public void setWallMs(long wallMs) {
    originMs += wallMs - wallMs();
  }
}
