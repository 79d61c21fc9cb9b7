package io.batonkv.server.serve;

import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.client.BatonClient;
import io.batonkv.transport.rdma.FaultyWire;
import java.io.IOException;
import java.util.List;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;

/** All that a client must do on any fabric, by datagram on a wire that mistreats them. */
@Tag("rdma")
class DatagramClientSoak extends ClientContract {
  private FaultyWire wire;

  @BeforeAll
  void spoilTheWire() throws IOException {
    wire = new FaultyWire();
  }

  @AfterAll
  void mendTheWire() throws IOException {
    try (FaultyWire spoilt = wire) {
      FaultyWire.Counts counts = spoilt.counts();
      System.out.println(counts);
      assertTrue(counts.lostDatagrams() > 100 && metric("writes.repeated") > 0, counts::toString);
    }
  }

  @Override
  String fabric() {
    return "rdma";
  }

  @Override
  boolean readsOneSided() {
    return false;
  }

  @Override
  NodeSettings.Builder settings() {
    return super.settings()
        .schedule(DatagramTest.ALWAYS)
        .set(Settings.RDMA_ADDRESSES, List.of(FaultyWire.NODE));
  }

  @Override
  BatonClient.Builder clientOf(Node to) {
    return super.clientOf(to).rdmaAddresses(FaultyWire.CLIENT.getHostAddress());
  }
}
