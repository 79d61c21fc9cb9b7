package io.batonkv.transport.shm;

import java.nio.ByteBuffer;

/** Puts a mapped file on huge pages, which Java has no means to do. */
public interface HugePages {
  HugePages NONE = block -> false;

  /**
   * Moves an aligned block, of which at least one page exists, onto one huge page, and zeroes the
   * rest. Returns false if the system gives none.
   */
  boolean collapse(ByteBuffer block);
}
