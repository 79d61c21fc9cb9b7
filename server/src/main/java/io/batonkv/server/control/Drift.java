package io.batonkv.server.control;

/** The allowance for clocks that run at different rates. */
public final class Drift {
  private static final int DIVISOR = 10;

  private Drift() {}

  /** How long to wait on this clock to be sure that a lease has ended on its holder's. */
  public static long outwaitNs(long leaseNs) {
    return leaseNs + leaseNs / DIVISOR;
  }
}
