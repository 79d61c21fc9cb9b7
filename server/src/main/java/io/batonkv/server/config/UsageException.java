package io.batonkv.server.config;

import java.util.function.Supplier;

/** A flag, variable or file that the user has to correct. The message is shown as it is. */
public final class UsageException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public UsageException(String message) {
    super(message);
  }

  public UsageException(String message, Throwable cause) {
    super(message, cause);
  }

  /** Runs library code on what the user gave, so that an argument it refuses is wrong usage. */
  public static <T> T check(Supplier<T> parser) {
    try {
      return parser.get();
    } catch (IllegalArgumentException e) {
      throw new UsageException(String.valueOf(e.getMessage()), e);
    }
  }
}
