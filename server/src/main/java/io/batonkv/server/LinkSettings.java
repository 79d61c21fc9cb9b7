package io.batonkv.server;

import io.batonkv.transport.rpc.Budget;
import java.time.Duration;

/**
 * What a node's clients may take of it.
 *
 * @param idleTimeout zero to close no link for being idle
 */
public record LinkSettings(long poolBytes, int maxLinks, Duration idleTimeout) {
  public static final int DEFAULT_MAX_LINKS = 32_768;
  static final Duration DEFAULT_IDLE_TIMEOUT = Duration.ofMinutes(5);
  private static final long DEFAULT_POOL_BYTES = 256 << 20;

  public LinkSettings {
    if (poolBytes < Budget.MIN_BYTES) {
      throw new IllegalArgumentException(
          "--buffer-pool is %d bytes; it must be at least %dMiB, which a 16MiB value needs"
              .formatted(poolBytes, Budget.MIN_BYTES >> 20));
    }
    long heapBytes = Runtime.getRuntime().maxMemory();
    if (poolBytes > Math.max(Budget.MIN_BYTES, heapBytes / 2)) {
      throw new IllegalArgumentException(
          "--buffer-pool is %dMiB, more than half of the heap's %dMiB; lower it, or raise -Xmx in BATON_JAVA_OPTS"
              .formatted(poolBytes >> 20, heapBytes >> 20));
    }
    if (maxLinks < 1) {
      throw new IllegalArgumentException("--max-links is " + maxLinks + "; it must be at least 1");
    }
  }

  static long defaultPoolBytes() {
    return Math.max(
        Budget.MIN_BYTES, Math.min(DEFAULT_POOL_BYTES, Runtime.getRuntime().maxMemory() / 4));
  }
}
