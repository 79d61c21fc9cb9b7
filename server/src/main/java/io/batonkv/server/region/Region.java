package io.batonkv.server.region;

import io.batonkv.client.internal.region.RegionLayout;
import io.batonkv.transport.fabric.RegionMemory;
import java.security.SecureRandom;

/** A node's region. */
public record Region(RegionMemory memory, RegionLayout layout) {
  private static final int PAGE_BYTES = 4096;

  /**
   * Allocates it, with a new nonce. Every worker must make its {@link RegionWriter} before it is
   * read.
   */
  public static Region allocate(long bytes) {
    return in(new RegionMemory(wholePages(bytes)));
  }

  /** As {@link #allocate}, in zeroed memory of {@link #wholePages}. */
  public static Region in(RegionMemory memory) {
    return new Region(memory, new RegionLayout(memory.size(), new SecureRandom().nextLong()));
  }

  public static long wholePages(long bytes) {
    return bytes - bytes % PAGE_BYTES;
  }
}
