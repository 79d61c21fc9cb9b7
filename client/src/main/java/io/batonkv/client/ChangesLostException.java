package io.batonkv.client;

/**
 * A watch cannot go on without a gap, because the store does not have the changes that come next.
 * Open a new watch, and then read the keys afresh.
 */
public final class ChangesLostException extends BatonException {
  private static final long serialVersionUID = 1;

  ChangesLostException(String message) {
    super(message);
  }
}
