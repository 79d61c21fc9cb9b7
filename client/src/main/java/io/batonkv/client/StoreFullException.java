package io.batonkv.client;

/**
 * The node has no room for the write, within its limit or on its disk. Every old value is kept, and
 * reads and deletes still work.
 */
public final class StoreFullException extends BatonException {
  private static final long serialVersionUID = 1;

  StoreFullException(String message) {
    super(message);
  }
}
