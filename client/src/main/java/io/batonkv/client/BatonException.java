package io.batonkv.client;

import io.batonkv.client.internal.session.Failure;

/** A call failed. Unless it is an {@link OutcomeUnknownException}, it changed nothing. */
public abstract class BatonException extends RuntimeException {
  private static final long serialVersionUID = 1;

  BatonException(String message) {
    super(message);
  }

  static BatonException of(Failure failure) {
    return switch (failure.kind()) {
      case UNAVAILABLE -> new UnavailableException(failure.message());
      case SECRET -> new AuthenticationException(failure.message());
      case FULL -> new StoreFullException(failure.message());
      case INVALID -> new InvalidRequestException(failure.message());
      case OUTCOME_UNKNOWN -> new OutcomeUnknownException(failure.message());
    };
  }
}
