package io.batonkv.transport.rdma;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.List;

/** An RDMA address in a handshake: four bytes of IPv4, then the port. */
final class WireAddress {
  static final int BYTES = 6;

  private WireAddress() {}

  static byte[] encode(List<InetSocketAddress> addresses) {
    ByteBuffer out = ByteBuffer.allocate(addresses.size() * BYTES).order(LITTLE_ENDIAN);
    for (InetSocketAddress address : addresses) {
      out.put(address.getAddress().getAddress()).putShort((short) address.getPort());
    }
    return out.array();
  }

  static ByteBuffer offerOf(InetSocketAddress address) {
    return ByteBuffer.wrap(encode(List.of(address))).order(LITTLE_ENDIAN);
  }

  static InetSocketAddress decode(ByteBuffer in) throws IOException {
    byte[] host = new byte[4];
    in.get(host);
    return new InetSocketAddress(
        InetAddress.getByAddress(host), Short.toUnsignedInt(in.getShort()));
  }
}
