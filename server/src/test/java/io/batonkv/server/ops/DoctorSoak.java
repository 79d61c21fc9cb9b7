package io.batonkv.server.ops;

import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.server.serve.Node;
import io.batonkv.server.serve.NodeSettings;
import io.batonkv.server.serve.Settings;
import io.batonkv.transport.link.Rig;
import io.batonkv.transport.rdma.FaultyWire;
import java.io.IOException;
import java.net.InetAddress;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The doctor on a wire that silently drops large packets, as a switch with a small MTU does. */
@Tag("rdma")
class DoctorSoak {
  @ParameterizedTest
  @CsvSource({"rail1, large ones to the node do not", "rail0, large ones from the node do not"})
  void itSaysInWhichDirectionLargePacketsAreLost(String sender, String words) throws IOException {
    List<String> lines = new ArrayList<>();
    CheckRunner checks = new CheckRunner(Rig.PATIENCE, (subject, found) -> lines.add(found.text()));
    try (FaultyWire wire = new FaultyWire();
        Node node = Node.start(on(FaultyWire.NODE))) {
      wire.loseLargePacketsFrom(sender);
      new PeerCheck(on(FaultyWire.CLIENT), node.address(), checks).examine(true);
    }

    String expected = ".*MTU 4096, traffic class 106, .*: small packets pass, but " + words + ".*";
    assertTrue(lines.get(lines.size() - 1).matches(expected), lines::toString);
  }

  private static NodeSettings on(InetAddress address) {
    return NodeSettings.builder()
        .port(0)
        .workers(1)
        .fabrics(List.of("rdma"))
        .set(Settings.RDMA_ADDRESSES, List.of(address))
        .set(Settings.TRAFFIC_CLASS, 106)
        .build();
  }
}
