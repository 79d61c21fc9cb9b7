package io.batonkv.server.table;

import net.openhft.posix.MAdviseFlag;
import net.openhft.posix.PosixAPI;

/**
 * Stops the kernel from filling the pages around each one that a map touches. In a sparse hash
 * table those are holes, and zeroing them costs hundreds of KiB of memory for one small entry.
 */
final class ReadAhead {
  private ReadAhead() {}

  /** Only advice: where the system does not take it, the map is slower to fill but correct. */
  static void disable(long mappingAddress, long length) {
    PosixAPI.posix().madvise(mappingAddress, length, MAdviseFlag.MADV_RANDOM);
  }
}
