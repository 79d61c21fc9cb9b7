package io.batonkv.server.ops;

import io.batonkv.server.config.Sizes;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.serve.Settings;
import io.batonkv.transport.rdma.RdmaDialer;
import java.util.List;
import java.util.OptionalLong;

/**
 * Judges this process's limits against what a node with these settings would need at its fullest.
 */
record ProcessLimits(KernelFiles kernel, NodeSettings node) {
  // A completion group is the memory that one worker pins on one device, for up to so many links.
  private static final long GROUP_BYTES = 18 << 20;
  private static final int GROUP_LINKS = 1536;

  /**
   * A link's receive buffers, and as much again for its queue pair, whose size the driver decides.
   */
  private static final long LINK_BYTES = 32 << 10;

  /** For jars, logs, peers, handshakes and the admin port. */
  private static final int SPARE_DESCRIPTORS = 2048;

  private static final int CAP_IPC_LOCK = 14;

  DoctorFinding lockedMemory(int devices) {
    long groups = (long) devices * node.workers() + links() / GROUP_LINKS;
    long needed = devices * node.fullRegionSize() + groups * GROUP_BYTES + links() * LINK_BYTES;
    String need =
        "a node needs about %s, for a region of %s on %d %s and %d links"
            .formatted(
                Sizes.format(needed),
                Sizes.format(node.fullRegionSize()),
                devices,
                devices == 1 ? "device" : "devices",
                links());
    OptionalLong limit = limit("Max locked memory");
    if (limit.isEmpty()) {
      return DoctorFinding.ok("unlimited; " + need);
    }
    String text = "the limit (ulimit -l) is " + Sizes.format(limit.getAsLong());
    if (limit.getAsLong() >= needed) {
      return DoctorFinding.ok(text + "; " + need);
    } else if (mayLockAnyAmount()) {
      return DoctorFinding.note(
          text + ", which CAP_IPC_LOCK lifts for this user but not for others; " + need);
    }
    return DoctorFinding.failure(
        text + ", and " + need,
        "raise it with 'ulimit -l unlimited', LimitMEMLOCK=infinity in a systemd unit, memlock in /etc/security/limits.conf, or Docker's --ulimit memlock=-1; or lower --region-size and --max-links");
  }

  /** The JVM has raised its soft limit to the hard one, as a node's would. */
  DoctorFinding descriptors() {
    OptionalLong limit = limit("Max open files");
    if (limit.isEmpty()) {
      return DoctorFinding.note("the system does not tell its limit");
    }
    long needed =
        SPARE_DESCRIPTORS + (node.fabrics().equals(List.of(RdmaDialer.NAME)) ? 0 : links());
    String text =
        "the limit (ulimit -Hn) is %d, and a node with %d links needs %d"
            .formatted(limit.getAsLong(), links(), needed);
    return limit.getAsLong() >= needed
        ? DoctorFinding.ok(text)
        : DoctorFinding.failure(
            text,
            "raise it with LimitNOFILE in a systemd unit, nofile in /etc/security/limits.conf, or Docker's --ulimit nofile; or lower --max-links");
  }

  private long links() {
    return node.get(Settings.MAX_LINKS);
  }

  private OptionalLong limit(String name) {
    return kernel.field("limits", name).filter(soft -> !soft.equals("unlimited")).stream()
        .mapToLong(Long::parseLong)
        .findAny();
  }

  /** The capability counts only in the first user namespace, which maps every id. */
  private boolean mayLockAnyAmount() {
    long capabilities = Long.parseUnsignedLong(kernel.field("status", "CapEff:").orElse("0"), 16);
    String ids = KernelFiles.read(kernel.resolve("proc/self/uid_map"));
    return (capabilities >> CAP_IPC_LOCK & 1) != 0
        && (ids.isEmpty() || ids.endsWith(" 4294967295"));
  }
}
