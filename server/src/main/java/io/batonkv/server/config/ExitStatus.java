package io.batonkv.server.config;

/** The exit statuses of every command. Scripts depend on the numbers. */
public final class ExitStatus {
  public static final int DONE = 0;

  /** The command ran, and the answer is no: the key is absent, or a check failed. */
  public static final int NEGATIVE = 1;

  public static final int WRONG_USAGE = 2;
  public static final int COULD_NOT = 3;

  private ExitStatus() {}
}
