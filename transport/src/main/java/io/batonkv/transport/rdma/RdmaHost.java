package io.batonkv.transport.rdma;

import com.ibm.disni.verbs.IbvContext;
import java.io.IOException;
import java.net.Inet4Address;
import java.net.InetAddress;
import java.net.InterfaceAddress;
import java.net.NetworkInterface;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.stream.Stream;

/** What the kernel says of this host's RDMA devices. Asking loads no native code. */
public final class RdmaHost {
  /** The property that names where the native library is unpacked, in place of java.io.tmpdir. */
  public static final String UNPACK_DIRECTORY = "baton.native.dir";

  private static final Path DEVICES = Path.of("/sys/class/infiniband");

  private RdmaHost() {}

  public static boolean hasDevice() {
    return !devices().isEmpty();
  }

  /** Whether a device is Soft-RoCE or Soft-iWARP, so that timings may not be the hardware's. */
  static boolean hasSoftwareDevice() {
    return devices().stream().map(DeviceInfo::of).anyMatch(DeviceInfo::software);
  }

  static DeviceInfo describe(IbvContext context) throws IOException {
    return DeviceInfo.ofDescriptor(Path.of("/"), context.getCmd_fd());
  }

  static void requireDevice() throws IOException {
    if (!hasDevice()) {
      throw new IOException("this host has no RDMA device (" + DEVICES + " lists none)");
    }
  }

  /** The addresses that might belong to a device. DiSNI handles only IPv4. */
  static List<RdmaPort> candidatePorts() throws IOException {
    List<RdmaPort> ports = new ArrayList<>();
    for (NetworkInterface adapter : Collections.list(NetworkInterface.getNetworkInterfaces())) {
      for (InterfaceAddress each : adapter.getInterfaceAddresses()) {
        InetAddress address = each.getAddress();
        if (address instanceof Inet4Address && !address.isLoopbackAddress()) {
          ports.add(new RdmaPort(adapter, address, each.getNetworkPrefixLength()));
        }
      }
    }
    ports.removeIf(port -> !port.hasCarrier());
    ports.sort((a, b) -> Arrays.compareUnsigned(a.address.getAddress(), b.address.getAddress()));
    return ports;
  }

  private static List<Path> devices() {
    try (Stream<Path> devices = Files.list(DEVICES)) {
      return devices.toList();
    } catch (IOException e) {
      return List.of();
    }
  }
}
