package io.batonkv.client;

import io.batonkv.client.internal.CallFailure;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A call failed. It changed nothing, unless this is an {@link OutcomeUnknownException} or the call
 * was a {@code multiPut}, whose {@link #outcomes} say what it changed.
 */
public abstract class BatonException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private PutOutcome[] outcomes = {};

  BatonException(String message) {
    super(message);
  }

  /**
   * If a {@code multiPut} failed, what became of each of its entries, in their order. For any other
   * call the list is empty.
   */
  public List<PutOutcome> outcomes() {
    return List.of(outcomes);
  }

  @Override
  public @Nullable String getMessage() {
    List<PutOutcome> all = outcomes();
    int written = Collections.frequency(all, PutOutcome.WRITTEN);
    int unknown = Collections.frequency(all, PutOutcome.UNKNOWN);
    if (written + unknown == 0) {
      return super.getMessage();
    }
    return super.getMessage()
        + "; multiPut wrote "
        + written
        + " of "
        + all.size()
        + " entries"
        + (unknown == 0 ? "" : " and may have written " + unknown + " more")
        + ", and outcomes() says which";
  }

  BatonException withOutcomes(List<PutOutcome> outcomes) {
    this.outcomes = outcomes.toArray(PutOutcome[]::new);
    return this;
  }

  static BatonException of(CallFailure failure) {
    return switch (failure.kind()) {
      case UNAVAILABLE -> new UnavailableException(failure.message());
      case SECRET -> new AuthenticationException(failure.message());
      case DENIED -> new PermissionException(failure.message());
      case FULL -> new StoreFullException(failure.message());
      case INVALID -> new InvalidRequestException(failure.message());
      case OUTCOME_UNKNOWN -> new OutcomeUnknownException(failure.message());
    };
  }
}
