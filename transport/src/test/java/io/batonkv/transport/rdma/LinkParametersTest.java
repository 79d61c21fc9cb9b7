package io.batonkv.transport.rdma;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import io.batonkv.transport.link.RegionMemory;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class LinkParametersTest {
  private static final byte[] ONE_KEY = RegionKeysTest.handshake(1 << 30);

  @Test
  void theClientLearnsTheRailTheNodesReceiveSizeAndTheRegionsKeys() throws ProtocolException {
    for (int lean = 0; lean <= 1; lean++) {
      DatagramAddress clients = lean == 1 ? new DatagramAddress(17, 1, -2, 1024) : null;
      DatagramAddress nodes = lean == 1 ? new DatagramAddress(0xFFFFFE, 3, 4, 256) : null;
      InetSocketAddress any = new InetSocketAddress("192.0.2.1", 7);
      ByteBuffer request = wire(LinkParameters.request(any, any, lean == 1, clients));
      LinkParameters node = LinkParameters.requested(3, request.position(2 * WireAddress.BYTES));
      LinkParameters client = LinkParameters.answered(wire(node.answer(nodes, ONE_KEY)));
      assertEquals(clients, node.peerDatagrams());
      assertEquals(nodes, client.peerDatagrams());
      assertEquals(3, client.rail());
      assertEquals(lean == 1 ? 1536 : 2048, client.sendBytes());
      assertEquals(8, client.region().addressOf(0));
      assertEquals(7, client.region().keyOf(0));
      assertFalse(client.region().covers(RegionMemory.BLOCK_BYTES, 8));
    }
  }

  @Test
  void anOfferListsOnlyTheRailsThatAreUpUnderTheirOwnNumbers() throws IOException {
    List<RailAddress> all =
        IntStream.range(0, 16)
            .mapToObj(i -> new RailAddress(new InetSocketAddress("192.0.2." + i, 7), 240 + i, 4096))
            .toList();
    ByteBuffer offer = wire(RdmaOffer.encode(0x8002, all));
    assertEquals(0x8002, RdmaOffer.railsUp(offer));
    assertEquals(
        List.of(new RailChooser.Target(1, all.get(1)), new RailChooser.Target(15, all.get(15))),
        RdmaOffer.targets(offer));
    assertEquals(
        "all of the node's rails are down",
        assertThrows(IOException.class, () -> RdmaOffer.targets(wire(RdmaOffer.encode(0, all))))
            .getMessage());
  }

  @Test
  void aRouteWhosePacketsAreTooLargeForTheRailIsRefused() throws IOException {
    InetSocketAddress address = new InetSocketAddress("192.0.2.1", 7);
    RailAddress rail = new RailAddress(address, 0, 1024);
    rail.requireFits(1024);
    rail.requireFits(512);
    rail.requireFits(NicOptions.UNKNOWN_MTU);
    new RailAddress(address, 0, NicOptions.UNKNOWN_MTU).requireFits(4096);

    String message = assertThrows(IOException.class, () -> rail.requireFits(2048)).getMessage();
    assertTrue(
        message.startsWith("the RDMA MTU is 2048 bytes here and 1024 at 192.0.2.1:7"), message);
  }

  @Test
  void anAnswerOutOfRangeIsRefused() {
    for (LinkParameters bad :
        List.of(
            new LinkParameters(16, 2048, 2048, RegionKeys.NONE, null),
            new LinkParameters(0, 4, 2048, RegionKeys.NONE, null))) {
      assertThrows(
          ProtocolException.class, () -> LinkParameters.answered(wire(bad.answer(null, ONE_KEY))));
    }
  }

  @Test
  void datagramsAreNeverSentToTheFabricsOwnQueuePairOrToMulticast() {
    for (DatagramAddress bad :
        List.of(
            new DatagramAddress(1, 0, 0, 1024),
            new DatagramAddress(0xFFFFFF, 0, 0, 1024),
            new DatagramAddress(2, 0, 0, 255))) {
      assertThrows(
          ProtocolException.class, () -> DatagramAddress.decode(wire(DatagramAddress.encode(bad))));
    }
  }

  @Test
  void moreAddressesThanThereCanBeRailsAreRefused() {
    List<InetAddress> many =
        IntStream.rangeClosed(1, 17)
            .mapToObj(i -> new InetSocketAddress("192.0.2." + i, 0).getAddress())
            .toList();
    assertEquals(
        "17 RDMA addresses are named, and a node can have 16 rails; name fewer",
        assertThrows(IOException.class, () -> new RdmaListener(many, 0, new RegionMemory(4096)))
            .getMessage());
  }

  private static ByteBuffer wire(byte[] bytes) {
    return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
  }
}
