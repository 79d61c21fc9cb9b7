package io.batonkv.loadgen.check;

import io.batonkv.loadgen.check.ObservedReply.Outcome;
import io.batonkv.loadgen.check.ObservedRequest.Kind;
import java.util.Locale;

/** One call on one key. The start is taken before the call and the end after it, on one clock. */
public record HistoryOperation(
    String client, ObservedRequest request, ObservedReply answer, long startNs, long endNs) {

  /** Opens a history, which would otherwise allow the key to have held anything. */
  public static HistoryOperation newKey(long nowNs) {
    return new HistoryOperation(
        "new key", ObservedRequest.GET, ObservedReply.NO, nowNs - 1, nowNs - 1);
  }

  /** Whether every order must have a place for it. */
  public boolean isAnswered() {
    return answer.outcome() == Outcome.YES || answer.outcome() == Outcome.NO;
  }

  boolean mayHaveWritten() {
    return request.kind() != Kind.GET
        && answer.outcome() != Outcome.NO
        && answer.outcome() != Outcome.FAILED;
  }

  /** The last moment at which it can take effect. */
  long deadlineNs() {
    return answer.outcome() == Outcome.UNKNOWN ? Long.MAX_VALUE : endNs;
  }

  HistoryOperation withoutAnswer() {
    return isAnswered()
        ? new HistoryOperation(client, request, ObservedReply.SET_ASIDE, startNs, endNs)
        : this;
  }

  @Override
  public String toString() {
    return String.format(
        Locale.ROOT,
        "%11.6f %11.6f  %-10s %s -> %s",
        startNs / 1e9,
        endNs / 1e9,
        client,
        request,
        describeAnswer());
  }

  private String describeAnswer() {
    return switch (answer.outcome()) {
      case YES -> describeSuccess();
      case NO -> request.kind().putsValue() || request.kind().needsVersion() ? "refused" : "absent";
      case FAILED -> "failed, with no effect";
      case UNKNOWN -> "outcome unknown";
      case SET_ASIDE -> "any answer";
    };
  }

  private String describeSuccess() {
    return switch (request.kind()) {
      case GET ->
          (answer.number() == ObservedReply.GARBLED
                  ? "garbled bytes"
                  : Long.toString(answer.number()))
              + (request.knowsVersions() ? ", version " + answer.version() : "")
              + (answer.expires() ? ", expiring" : "");
      case PUT, PUT_IF_ABSENT, COMPARE_AND_SET ->
          request.knowsVersions() ? "version " + answer.version() : "done";
      case DELETE, DELETE_VERSION -> "deleted";
      case EXPIRE, PERSIST -> "done";
      case INCREMENT, GET_AND_EXPIRE -> Long.toString(answer.number());
    };
  }
}
