package io.batonkv.client;

/** An argument or setting is outside its limits, or the operation does not apply to the value. */
public final class InvalidRequestException extends BatonException {
  private static final long serialVersionUID = 1;

  InvalidRequestException(String message) {
    super(message);
  }
}
