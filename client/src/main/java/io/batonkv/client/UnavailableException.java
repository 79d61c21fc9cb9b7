package io.batonkv.client;

/** No node answered in time, or the client is closed. The call is safe to repeat. */
public final class UnavailableException extends BatonException {
  private static final long serialVersionUID = 1;

  UnavailableException(String message) {
    super(message);
  }
}
