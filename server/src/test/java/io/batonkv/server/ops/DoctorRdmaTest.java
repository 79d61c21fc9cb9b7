package io.batonkv.server.ops;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.serve.Settings;
import io.batonkv.transport.rdma.RdmaProbe;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

@Tag("rdma")
class DoctorRdmaTest {
  private final List<String> lines = new ArrayList<>();

  private Doctor.Diagnosis examine(NodeSettings.Builder node, InetSocketAddress... peers) {
    NodeSettings settings =
        node.fabrics(List.of("rdma"))
            .regionSize(Settings.MIN_SIZE)
            .workers(1)
            .set(Settings.MAX_LINKS, 1)
            .build();
    return new Doctor(settings, (subject, finding) -> lines.add(subject + ": " + finding.text()))
        .examine(List.of(peers));
  }

  @Test
  void itReadsOnEveryAddressAndTestsEachRailOfAPeer() throws IOException {
    NodeSettings.Builder theirs =
        NodeSettings.builder().port(0).workers(1).fabrics(List.of("rdma"));
    try (Node peer = Node.start(theirs.build())) {
      assertEquals(
          new Doctor.Diagnosis(0, List.of("rdma")),
          examine(NodeSettings.builder(), peer.address()),
          lines::toString);
    }
    String passed =
        "peer rail \\d+: \\S+, MTU \\d+, traffic class \\d+, .* and datagrams pass both ways";
    assertEquals(
        RdmaProbe.addresses(List.of()).size(),
        lines.stream().filter(line -> line.matches(passed)).count(),
        lines::toString);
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
