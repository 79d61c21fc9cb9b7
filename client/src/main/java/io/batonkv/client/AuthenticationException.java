package io.batonkv.client;

/** The node does not accept the client's secret, or the client the node's certificate. */
public final class AuthenticationException extends BatonException {
  private static final long serialVersionUID = 1;

  AuthenticationException(String message) {
    super(message);
  }
}
