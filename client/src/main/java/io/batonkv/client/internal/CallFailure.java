package io.batonkv.client.internal;

/** Why a call or a connection failed, in words for the user. */
public record CallFailure(Kind kind, String message) {
  /** Only after the last of these may a write have taken effect. */
  public enum Kind {
    UNAVAILABLE,
    SECRET,
    FULL,
    INVALID,
    OUTCOME_UNKNOWN
  }

  public static CallFailure outcomeUnknown(String why) {
    return new CallFailure(
        Kind.OUTCOME_UNKNOWN, why + "; the write may or may not have taken effect");
  }
}
