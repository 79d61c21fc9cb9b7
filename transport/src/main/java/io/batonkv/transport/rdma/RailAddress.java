package io.batonkv.transport.rdma;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import io.batonkv.transport.link.Endpoints;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.Locale;

/**
 * Where one of a node's rails listens, and how packets must travel to it.
 *
 * <pre>
 *  0         6               7
 *  | address | traffic class | MTU (2) |
 * </pre>
 *
 * @param trafficClass zero for the dialler's default
 * @param mtu of the rail's port, or {@link NicOptions#UNKNOWN_MTU}
 */
record RailAddress(InetSocketAddress address, int trafficClass, int mtu) {
  static final int BYTES = WireAddress.BYTES + 3;

  static RailAddress decode(ByteBuffer in) throws IOException {
    return new RailAddress(
        WireAddress.decode(in), Byte.toUnsignedInt(in.get()), Short.toUnsignedInt(in.getShort()));
  }

  ByteBuffer encode() {
    return ByteBuffer.allocate(BYTES)
        .order(LITTLE_ENDIAN)
        .put(WireAddress.offerOf(address))
        .put((byte) trafficClass)
        .putShort((short) mtu)
        .flip();
  }

  /**
   * On RoCE a link takes the dialler's MTU, and nothing compares that with the other end's. Such a
   * link would connect and carry small messages, and then hang on its first large one.
   */
  void requireFits(int routeMtu) throws IOException {
    if (mtu != NicOptions.UNKNOWN_MTU && routeMtu > mtu) {
      throw new IOException(
          String.format(
              Locale.ROOT,
              "the RDMA MTU is %d bytes here and %d at %s, which would lose large packets; give both"
                  + " hosts' interfaces the same MTU",
              routeMtu,
              mtu,
              Endpoints.describe(address)));
    }
  }
}
