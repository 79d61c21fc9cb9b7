package io.batonkv.transport.rdma;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DeviceInfoTest {
  @TempDir Path root;

  @Test
  void aDescriptorLeadsToItsDevicesKindAndNumaNode() throws IOException {
    Files.createSymbolicLink(
        Files.createDirectories(root.resolve("proc/self/fd")).resolve("9"),
        Path.of("/dev/infiniband/uverbs1"));
    assertEquals(new DeviceInfo("uverbs1", false, false, -1), DeviceInfo.ofDescriptor(root, 9));

    write("infiniband_verbs/uverbs1/ibdev", "irdma0");
    write("infiniband/irdma0/node_type", "1: CA");
    write("infiniband/irdma0/device/numa_node", "1");
    assertEquals(new DeviceInfo("irdma0", false, false, 1), DeviceInfo.ofDescriptor(root, 9));

    write("infiniband/irdma0/node_type", "4: RNIC");
    write("infiniband/irdma0/device/numa_node", "-1");
    write("infiniband/irdma0/parent", "eth0");
    assertEquals(new DeviceInfo("irdma0", true, true, -1), DeviceInfo.ofDescriptor(root, 9));
  }

  private void write(String name, String line) throws IOException {
    Path file = root.resolve("sys/class/" + name);
    Files.createDirectories(file.getParent());
    Files.writeString(file, line + "\n");
  }
}
