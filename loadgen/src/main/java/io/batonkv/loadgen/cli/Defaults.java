package io.batonkv.loadgen.cli;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * The defaults that depend on the machine.
 *
 * @param dataBytes fewer keys are loaded when their values would come to more than this
 * @param lease null for the node's own default
 */
record Defaults(
    boolean emulated,
    int keys,
    long dataBytes,
    Duration warmup,
    Duration timeout,
    @Nullable Duration lease) {

  static final Defaults HOST =
      new Defaults(false, 100_000, 256 << 20, Duration.ofSeconds(2), Duration.ofSeconds(5), null);

  /**
   * Under emulation the JIT needs longer, and a thousand links at full depth queue for many
   * seconds, which time-outs and leases have to outlast.
   */
  static final Defaults GUEST =
      new Defaults(
          true,
          10_000,
          16 << 20,
          Duration.ofSeconds(10),
          Duration.ofSeconds(120),
          Duration.ofSeconds(60));

  /** {@code scripts/softroce} sets the variable. */
  static Defaults ofThisMachine() {
    return "1".equals(System.getenv("BATON_GUEST")) ? GUEST : HOST;
  }

  int keysFor(int valueBytes) {
    return (int) Math.min(keys, dataBytes / Math.max(1, valueBytes));
  }
}
