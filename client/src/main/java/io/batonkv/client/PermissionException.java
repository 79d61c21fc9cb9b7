package io.batonkv.client;

/** The client's user may not do this: its role only reads, or a key is outside its prefixes. */
public final class PermissionException extends BatonException {
  private static final long serialVersionUID = 1;

  PermissionException(String message) {
    super(message);
  }
}
