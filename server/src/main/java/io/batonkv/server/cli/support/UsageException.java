package io.batonkv.server.cli.support;

/** A flag, variable or file that the user has to correct. The message is shown as it is. */
public final class UsageException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public UsageException(String message) {
    super(message);
  }

  public UsageException(String message, Throwable cause) {
    super(message, cause);
  }
}
