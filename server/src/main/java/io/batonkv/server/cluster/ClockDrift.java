package io.batonkv.server.cluster;

/** The allowance for clocks that run at different rates. */
public final class ClockDrift {
  private static final int DIVISOR = 10;

  private ClockDrift() {}

  /** How long to wait on this clock to be sure that a lease has ended on its holder's. */
  public static long outwaitNs(long leaseNs) {
    return leaseNs + leaseNs / DIVISOR;
  }
}
