package io.batonkv.loadgen.load;

/**
 * Everything that decides the load of a run.
 *
 * @param depth the most operations in flight on one link
 * @param durationNs the measured time ends after this long, or {@link #UNLIMITED}
 * @param operations it also ends after this many operations, or {@link #UNLIMITED}
 * @param rate operations a second over all links, or {@link #CLOSED_LOOP}
 * @param thinkNs in a closed loop, the pause between an operation's end and the start of the next
 */
public record Plan(
    Mix mix,
    Distribution distribution,
    int keys,
    int valueBytes,
    int clients,
    int depth,
    long warmupNs,
    long durationNs,
    long operations,
    long rate,
    Arrivals arrivals,
    long thinkNs,
    boolean verify,
    long seed) {
  public static final long UNLIMITED = Long.MAX_VALUE;
  public static final long CLOSED_LOOP = 0;

  /** How an open loop spaces its operations. */
  public enum Arrivals {
    /** At random, on links chosen at random, as independent users would. */
    POISSON,
    /** At equal intervals, on each link in turn. */
    EVEN,
    /** At random, with the links' rates by Zipf's law: a few are heavy, and most are light. */
    ZIPFIAN
  }

  public Plan withSeed(long other) {
    return new Plan(
        mix,
        distribution,
        keys,
        valueBytes,
        clients,
        depth,
        warmupNs,
        durationNs,
        operations,
        rate,
        arrivals,
        thinkNs,
        verify,
        other);
  }

  /** Whether the total of the accounts is compared before and after the run. */
  public boolean audits() {
    return verify && mix.hasTransfers();
  }

  public boolean isOpenLoop() {
    return rate != CLOSED_LOOP;
  }
}
