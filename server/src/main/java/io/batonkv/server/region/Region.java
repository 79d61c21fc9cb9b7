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
    long size = bytes - bytes % PAGE_BYTES;
    return new Region(
        new RegionMemory(size), new RegionLayout(size, new SecureRandom().nextLong()));
  }
}
