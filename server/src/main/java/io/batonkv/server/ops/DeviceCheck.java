package io.batonkv.server.ops;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/** Checks the RDMA devices, their ports and their GIDs. */
final class DeviceCheck {
  private static final String MAPPED_IPV4 = "0000:0000:0000:0000:0000:ffff:";
  private static final String NO_INTERFACE_ID = ":0000:0000:0000:0000";

  private final KernelFiles kernel;

  DeviceCheck(KernelFiles kernel) {
    this.kernel = kernel;
  }

  List<DoctorFinding> check() {
    if (devices().isEmpty()) {
      return List.of(
          DoctorFinding.failure(
              "this host has no RDMA device (/sys/class/infiniband lists none)",
              "load the NIC's driver, such as with 'modprobe mlx5_ib'; or emulate one with 'rdma link add rxe0 type rxe netdev eth0'; or do without, with --fabrics shm,tcp"));
    }
    List<DoctorFinding> findings = new ArrayList<>();
    for (Path device : devices()) {
      if (isIwarp(device)) {
        findings.add(
            DoctorFinding.note(device.getFileName() + " is iWARP, which Baton cannot use"));
      } else {
        ports(device).forEach(port -> findings.add(describe(device, port)));
      }
    }
    if (usable() == 0) {
      findings.add(
          DoctorFinding.failure(
              "no InfiniBand or RoCE port is active",
              "check the cable and 'ip link set DEVICE up'; a port in the state INIT needs a subnet manager, such as opensm"));
    }
    checkAccess().ifPresent(findings::add);
    return findings;
  }

  /** The number of devices that a node could use. */
  int usable() {
    return (int)
        devices().stream()
            .filter(
                device ->
                    !isIwarp(device) && ports(device).stream().anyMatch(DeviceCheck::isActive))
            .count();
  }

  private Optional<DoctorFinding> checkAccess() {
    List<Path> files = KernelFiles.list(kernel.resolve("dev/infiniband"));
    for (String name : List.of("rdma_cm", "uverbs")) {
      List<Path> found =
          files.stream().filter(file -> file.getFileName().toString().startsWith(name)).toList();
      if (found.isEmpty()) {
        return Optional.of(
            DoctorFinding.failure(
                "/dev/infiniband has no " + name,
                "run 'modprobe -a rdma_ucm ib_uverbs'; give a container --device /dev/infiniband"));
      } else if (found.stream().noneMatch(Files::isWritable)) {
        return Optional.of(
            DoctorFinding.failure(
                "this user may not write " + found.get(0),
                "install rdma-core, whose udev rules allow it, or run 'chmod a+rw' on rdma_cm and uverbs* there"));
      }
    }
    return Optional.empty();
  }

  private List<Path> devices() {
    return KernelFiles.list(kernel.resolve("sys/class/infiniband"));
  }

  private static List<Path> ports(Path device) {
    return KernelFiles.list(device.resolve("ports"));
  }

  private static boolean isIwarp(Path device) {
    return named(device.resolve("node_type")).equals("RNIC");
  }

  private static boolean isActive(Path port) {
    return named(port.resolve("state")).equals("ACTIVE");
  }

  /** One port of several is often left unplugged, so that alone is no failure. */
  private static DoctorFinding describe(Path device, Path port) {
    String text =
        "%s port %s is %s"
            .formatted(device.getFileName(), port.getFileName(), named(port.resolve("state")));
    if (!isActive(port)) {
      return DoctorFinding.note(text + " (" + named(port.resolve("phys_state")) + ")");
    }
    return DoctorFinding.ok(
        "%s, %s, %s; GIDs: %s"
            .formatted(
                text,
                KernelFiles.read(port.resolve("link_layer")),
                KernelFiles.read(port.resolve("rate")),
                gids(port)));
  }

  private static String gids(Path port) {
    List<String> gids = new ArrayList<>();
    for (Path file : KernelFiles.list(port.resolve("gids"))) {
      String gid = KernelFiles.read(file);
      if (!gid.isEmpty() && !gid.endsWith(NO_INTERFACE_ID)) {
        String type = KernelFiles.read(port.resolve("gid_attrs/types").resolve(file.getFileName()));
        gids.add(spell(gid) + (type.isEmpty() ? "" : " (" + type + ")"));
      }
    }
    return gids.isEmpty() ? "none" : String.join(", ", gids);
  }

  private static String spell(String gid) {
    if (!gid.startsWith(MAPPED_IPV4)) {
      return gid.replaceFirst("(:0000)+:", "::");
    }
    int bits = HexFormat.fromHexDigits(gid.substring(MAPPED_IPV4.length()).replace(":", ""));
    return IntStream.of(24, 16, 8, 0)
        .mapToObj(shift -> String.valueOf(bits >> shift & 0xFF))
        .collect(Collectors.joining("."));
  }

  /** The name in a file such as {@code 4: ACTIVE}. */
  private static String named(Path file) {
    return KernelFiles.read(file).replaceFirst("^\\d+: ", "");
  }
}
