package io.batonkv.loadgen.check.history;

/**
 * What a client was told.
 *
 * @param number the value that was read, or the sum
 * @param version the one that was read or written; 0 if the answer has none
 */
public record Answer(Outcome outcome, long number, long version) {
  /** Stands for bytes that no client wrote. */
  public static final long GARBLED = Long.MIN_VALUE;

  public static final Answer YES = new Answer(Outcome.YES, 0, 0);
  public static final Answer NO = new Answer(Outcome.NO, 0, 0);
  public static final Answer FAILED = new Answer(Outcome.FAILED, 0, 0);
  public static final Answer UNKNOWN = new Answer(Outcome.UNKNOWN, 0, 0);
  static final Answer SET_ASIDE = new Answer(Outcome.SET_ASIDE, 0, 0);

  public enum Outcome {
    /** Found, or done. */
    YES,
    /** Absent, or the condition did not hold. */
    NO,
    /** An error that promises that nothing changed. */
    FAILED,
    /** The write takes effect at most once, at any time after its start. */
    UNKNOWN,
    /** An excerpt leaves the answer out: the write took effect before its end, or never. */
    SET_ASIDE
  }

  public static Answer found(long value, long version) {
    return new Answer(Outcome.YES, value, version);
  }

  public static Answer written(long version) {
    return new Answer(Outcome.YES, 0, version);
  }

  public static Answer sum(long sum) {
    return new Answer(Outcome.YES, sum, 0);
  }
}
