package io.batonkv.transport.rdma;

import static java.nio.ByteOrder.LITTLE_ENDIAN;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/**
 * What a node tells an authenticated client of its rails.
 *
 * <pre>
 *  0                              2
 *  | mask of the rails that are up | a RailAddress for each of those, lowest rail first ...
 * </pre>
 */
final class RdmaOffer {
  private RdmaOffer() {}

  /** {@code rails} has one address for each rail, whether it is up or not. */
  static byte[] encode(int railsUp, List<RailAddress> rails) {
    ByteBuffer out =
        ByteBuffer.allocate(Short.BYTES + Integer.bitCount(railsUp) * RailAddress.BYTES)
            .order(LITTLE_ENDIAN)
            .putShort((short) railsUp);
    for (int rest = railsUp; rest != 0; rest &= rest - 1) {
      out.put(rails.get(Integer.numberOfTrailingZeros(rest)).encode());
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
          new RailChooser.Target(Integer.numberOfTrailingZeros(rest), RailAddress.decode(in)));
    }
    if (targets.isEmpty()) {
      throw new IOException("all of the node's rails are down");
    }
    return targets;
  }
}
