package io.batonkv.server.ops;

import io.batonkv.transport.link.RegionMemory;
import java.io.IOException;

/** Grows a region by one block, and sees in the kernel's counts whether that took a huge page. */
final class HugePageCheck {
  private static final String COST =
      "the region is on 4 KiB pages, whose addresses overflow the NIC's cache and the processor's. ";

  private HugePageCheck() {}

  /** The region is empty, and is in {@code --shm-dir} if {@code shared}. */
  static DoctorFinding check(KernelFiles kernel, RegionMemory region, boolean shared)
      throws IOException {
    String count = shared ? "ShmemPmdMapped:" : "AnonHugePages:";
    long beforeKib = kibOf(kernel, count);
    region.growTo(RegionMemory.BLOCK_BYTES);
    if (kibOf(kernel, count) > beforeKib) {
      return DoctorFinding.ok("the region gets huge pages");
    }
    return DoctorFinding.note(
        COST
            + (shared
                ? "In --shm-dir, huge pages need a tmpfs and Linux 6.1; or leave shm out of --fabrics"
                : "Huge pages need 'madvise' or 'always' in /sys/kernel/mm/transparent_hugepage/enabled, and free memory"));
  }

  private static long kibOf(KernelFiles kernel, String count) {
    return kernel.field("smaps_rollup", count).map(Long::parseLong).orElse(0L);
  }
}
