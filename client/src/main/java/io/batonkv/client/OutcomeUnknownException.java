package io.batonkv.client;

/**
 * A write was sent, and no answer to it came before the deadline or the close of the client, or the
 * node had forgotten it by the time a lost link was replaced. It may have taken effect, or may yet;
 * it does so at most once.
 */
public final class OutcomeUnknownException extends BatonException {
  private static final long serialVersionUID = 1;

  OutcomeUnknownException(String message) {
    super(message);
  }
}
