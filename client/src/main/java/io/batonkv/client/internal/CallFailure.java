package io.batonkv.client.internal;

/** Why a call or a connection failed, in words for the user. */
public record CallFailure(Kind kind, String message) {
  public static final CallFailure NOT_A_NUMBER =
      new CallFailure(Kind.INVALID, "the value is not a 64-bit decimal integer");
  public static final CallFailure OVERFLOW =
      new CallFailure(Kind.INVALID, "the sum does not fit a 64-bit integer");

  public static final CallFailure DENIED =
      new CallFailure(
          Kind.DENIED,
          "the user may not do this: its role only reads, or the keys are not all under its prefixes");

  /** Only after the last of these may a write have taken effect. */
  public enum Kind {
    UNAVAILABLE,
    SECRET,
    DENIED,
    FULL,
    INVALID,
    OUTCOME_UNKNOWN
  }

  /** Takes the number of a reply that says FULL. */
  public static CallFailure full(long number) {
    return new CallFailure(
        Kind.FULL,
        number == 0
            ? "the node's disk is full; make room on it"
            : "the node is full, at its limit of "
                + number
                + " bytes; delete keys or raise --max-data");
  }

  public static CallFailure outcomeUnknown(String why) {
    return new CallFailure(
        Kind.OUTCOME_UNKNOWN, why + "; the write may or may not have taken effect");
  }
}
