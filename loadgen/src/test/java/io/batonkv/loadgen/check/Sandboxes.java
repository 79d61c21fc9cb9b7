package io.batonkv.loadgen.check;

import static org.junit.jupiter.api.Assertions.fail;
import static org.junit.jupiter.api.Assumptions.abort;

import java.io.IOException;

/** For tests that need namespaces. */
public final class Sandboxes {
  private Sandboxes() {}

  /** Where there are none the test is skipped, but in CI it fails. */
  public static Sandbox require() throws InterruptedException {
    try {
      return Sandbox.find();
    } catch (IOException e) {
      return unavailable("cannot test partitions: " + e.getMessage());
    }
  }

  /** The same, for a sandbox that can have a {@link PowerSupply}. */
  public static void requirePowerCuts() throws InterruptedException {
    require();
    String why = PowerSupply.whyUnavailable();
    if (why != null) {
      unavailable("cannot test power cuts: " + why);
    }
  }

  /** The same, for a host that can build and preload the {@link FaultLibrary}. */
  public static void requireFaultLibrary() throws InterruptedException {
    String why = FaultLibrary.whyUnavailable();
    if (why != null) {
      unavailable("cannot test faults of disks and clocks: " + why);
    }
  }

  /** The same, for a sandbox whose traffic {@link Tcpdump} can capture. */
  static void requireCapture() throws InterruptedException {
    require();
    if (!Shell.succeeds("tcpdump --version")) {
      unavailable("cannot capture traffic: tcpdump is not installed");
    }
  }

  private static Sandbox unavailable(String why) {
    return "true".equals(System.getenv("CI")) ? fail(why) : abort(why);
  }
}
