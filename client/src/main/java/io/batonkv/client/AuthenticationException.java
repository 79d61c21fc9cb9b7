package io.batonkv.client;

/** The client and the node do not have the same secret. */
public final class AuthenticationException extends BatonException {
  private static final long serialVersionUID = 1;

  AuthenticationException(String message) {
    super(message);
  }
}
