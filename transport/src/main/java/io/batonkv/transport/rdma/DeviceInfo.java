package io.batonkv.transport.rdma;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;

/**
 * What sysfs says of one RDMA device.
 *
 * @param software whether it is Soft-RoCE or Soft-iWARP, whose timings are not a NIC's
 * @param numaNode the one that its PCIe slot belongs to, or {@link #NO_NUMA_NODE}
 */
public record DeviceInfo(String name, boolean iwarp, boolean software, int numaNode) {
  public static final int NO_NUMA_NODE = -1;

  /** The directory is the device's in {@code /sys/class/infiniband}. */
  static DeviceInfo of(Path directory) {
    String name = directory.getFileName().toString();
    String numaNode = read(directory.resolve("device/numa_node"));
    return new DeviceInfo(
        name,
        read(directory.resolve("node_type")).endsWith("RNIC"),
        Files.exists(directory.resolve("parent")) || name.matches("(rxe|siw).*"),
        numaNode.isEmpty() ? NO_NUMA_NODE : Integer.parseInt(numaNode));
  }

  /**
   * Of the device that this process has open, since DiSNI tells only a context's descriptor. The
   * root is {@code /} outside tests.
   */
  static DeviceInfo ofDescriptor(Path root, int descriptor) throws IOException {
    Path file = Files.readSymbolicLink(root.resolve("proc/self/fd/" + descriptor)).getFileName();
    String name = read(root.resolve("sys/class/infiniband_verbs/" + file + "/ibdev"));
    return name.isEmpty()
        ? new DeviceInfo(file.toString(), false, false, NO_NUMA_NODE)
        : of(root.resolve("sys/class/infiniband/" + name));
  }

  /** Empty if there is no such file. */
  private static String read(Path file) {
    try {
      return Files.readString(file).strip();
    } catch (IOException e) {
      return "";
    }
  }
}
