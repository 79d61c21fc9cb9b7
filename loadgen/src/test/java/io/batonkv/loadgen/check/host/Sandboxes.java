package io.batonkv.loadgen.check.host;

import static org.junit.jupiter.api.Assertions.fail;
import static org.junit.jupiter.api.Assumptions.abort;

/** For tests that need network namespaces. */
public final class Sandboxes {
  private Sandboxes() {}

  /** Where there are none the test is skipped, but in CI it fails. */
  public static Sandbox require() throws InterruptedException {
    try {
      return Sandbox.find();
    } catch (Sandbox.UnavailableException e) {
      String why = "cannot test partitions: " + e.getMessage();
      return "true".equals(System.getenv("CI")) ? fail(why) : abort(why);
    }
  }
}
