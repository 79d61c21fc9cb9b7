package io.batonkv.client;

/**
 * A write was sent, and the link or the deadline ended before its reply. It may have taken effect,
 * or may yet; it does so at most once.
 */
public final class OutcomeUnknownException extends BatonException {
  private static final long serialVersionUID = 1;

  OutcomeUnknownException(String message) {
    super(message);
  }
}
