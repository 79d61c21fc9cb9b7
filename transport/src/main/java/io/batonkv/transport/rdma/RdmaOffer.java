package io.batonkv.transport.rdma;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * What a node tells an authenticated client of its rails.
 *
 * <pre>
 *  0                              2
 *  | mask of the rails that are up | the address of each of those, lowest rail first ...
 * </pre>
 */
final class RdmaOffer {
  private RdmaOffer() {}

  /** {@code addresses} has one address for each rail, whether it is up or not. */
  static byte[] encode(int railsUp, List<InetSocketAddress> addresses) {
    ByteBuffer out =
        ByteBuffer.allocate(Short.BYTES + Integer.bitCount(railsUp) * WireAddress.BYTES)
            .order(LITTLE_ENDIAN)
            .putShort((short) railsUp);
    for (int rest = railsUp; rest != 0; rest &= rest - 1) {
      out.put(WireAddress.offerOf(addresses.get(Integer.numberOfTrailingZeros(rest))));
    }
    return out.array();
  }

  static int railsUp(ByteBuffer offer) {
    return Short.toUnsignedInt(offer.slice().order(LITTLE_ENDIAN).getShort());
  }

  static List<RailChooser.Target> targets(ByteBuffer offer) throws IOException {
    ByteBuffer in = offer.slice().order(LITTLE_ENDIAN);
    List<RailChooser.Target> targets = new ArrayList<>();
    for (int rest = Short.toUnsignedInt(in.getShort()); rest != 0; rest &= rest - 1) {
      targets.add(
          new RailChooser.Target(Integer.numberOfTrailingZeros(rest), WireAddress.decode(in)));
    }
    if (targets.isEmpty()) {
      throw new IOException("all of the node's rails are down");
    }
    return targets;
  }
}
