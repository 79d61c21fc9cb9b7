package io.batonkv.loadgen.check;

/**
 * What a client was told.
 *
 * @param number the value that was read, or the sum
 * @param version the one that was read or written; 0 if the answer has none
 * @param expires whether the entry that was read has an expiry
 */
public record ObservedReply(Outcome outcome, long number, long version, boolean expires) {
  /** Stands for bytes that no client wrote. */
  public static final long GARBLED = Long.MIN_VALUE;

  public static final ObservedReply YES = new ObservedReply(Outcome.YES, 0, 0, false);
  public static final ObservedReply NO = new ObservedReply(Outcome.NO, 0, 0, false);
  public static final ObservedReply FAILED = new ObservedReply(Outcome.FAILED, 0, 0, false);
  public static final ObservedReply UNKNOWN = new ObservedReply(Outcome.UNKNOWN, 0, 0, false);
  static final ObservedReply SET_ASIDE = new ObservedReply(Outcome.SET_ASIDE, 0, 0, false);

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

  public static ObservedReply found(long value, long version, boolean expires) {
    return new ObservedReply(Outcome.YES, value, version, expires);
  }

  public static ObservedReply written(long version) {
    return new ObservedReply(Outcome.YES, 0, version, false);
  }

  public static ObservedReply sum(long sum) {
    return new ObservedReply(Outcome.YES, sum, 0, false);
  }
}
