package io.batonkv.server.ops;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.serve.Settings;
import io.batonkv.transport.rdma.RdmaProbe;
import java.io.IOException;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("rdma")
class DoctorRdmaTest {
  private final List<String> lines = new ArrayList<>();

  private Doctor.Diagnosis examine(NodeSettings.Builder node) {
    NodeSettings settings =
        node.fabrics(List.of("rdma"))
            .regionSize(Settings.MIN_SIZE)
            .workers(1)
            .set(Settings.MAX_LINKS, 1)
            .build();
    return new Doctor(settings, (subject, finding) -> lines.add(subject + ": " + finding.text()))
        .examine(List.of());
  }

  @Test
  void itReadsOnEveryAddress() throws IOException {
    assertEquals(
        new Doctor.Diagnosis(0, List.of("rdma")), examine(NodeSettings.builder()), lines::toString);
    for (InetAddress address : RdmaProbe.addresses(List.of()).keySet()) {
      assertTrue(
          lines.contains("rdma " + address.getHostAddress() + ": a READ returned the right bytes"),
          lines::toString);
    }
  }

  @Test
  void anAddressWithNoDeviceFails() {
    assertEquals(
        new Doctor.Diagnosis(1, List.of()),
        examine(NodeSettings.builder().parse(Settings.RDMA_ADDRESSES, "127.0.0.1")));
    assertTrue(lines.toString().contains("127.0.0.1 belongs to no RDMA device"), lines::toString);
  }
}
