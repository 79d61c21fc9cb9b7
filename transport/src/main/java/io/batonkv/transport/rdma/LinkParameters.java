package io.batonkv.transport.rdma;

import io.batonkv.transport.link.Link;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;

/**
 * What the handshake has settled for one end of a link.
 *
 * @param receiveBytes the size of each of this end's receives
 * @param sendBytes the size of each of the other end's
 */
record LinkParameters(int rail, int receiveBytes, int sendBytes, RegionKeys region) {
  /**
   * A request is the node's address and the client's, and then this byte if the client will keep
   * its messages to {@link RdmaLink#LEAN_MESSAGE_BYTES}. A node that knows nothing of it ignores
   * it.
   */
  private static final byte LEAN = 1;

  /**
   * An answer is the region's keys, then the rail (1) and the size of the node's receives (2). A
   * client that knows nothing of those takes them for less than a key, and ignores them.
   */
  private static final int TRAILER_BYTES = 3;

  static byte[] request(InetSocketAddress node, InetSocketAddress source, boolean lean) {
    return ByteBuffer.allocate(2 * WireAddress.BYTES + 1)
        .put(WireAddress.encode(List.of(node, source)))
        .put(lean ? LEAN : 0)
        .array();
  }

  /** The node's end, from what follows the addresses in a request. */
  static LinkParameters requested(int rail, ByteBuffer rest) {
    boolean lean = rest.hasRemaining() && (rest.get() & LEAN) != 0;
    return new LinkParameters(
        rail,
        lean ? RdmaLink.LEAN_MESSAGE_BYTES : RdmaLink.MESSAGE_BYTES,
        RdmaLink.MESSAGE_BYTES,
        RegionKeys.NONE);
  }

  byte[] answer(byte[] regionKeys) {
    return ByteBuffer.allocate(regionKeys.length + TRAILER_BYTES)
        .order(ByteOrder.LITTLE_ENDIAN)
        .put(regionKeys)
        .put((byte) rail)
        .putShort((short) receiveBytes)
        .array();
  }

  /** The client's end. */
  static LinkParameters answered(ByteBuffer answer) throws ProtocolException {
    RegionKeys region = RegionKeys.decode(answer);
    if (answer.remaining() < TRAILER_BYTES) {
      return new LinkParameters(0, RdmaLink.MESSAGE_BYTES, RdmaLink.MESSAGE_BYTES, region);
    }
    int rail = Byte.toUnsignedInt(answer.get());
    int sendBytes = Short.toUnsignedInt(answer.getShort());
    if (rail >= Link.MAX_RAILS
        || sendBytes < RdmaLink.LEAN_MESSAGE_BYTES
        || sendBytes > RdmaLink.MESSAGE_BYTES) {
      throw new ProtocolException(
          "a malformed answer, of rail " + rail + " and messages of " + sendBytes + " bytes");
    }
    return new LinkParameters(rail, RdmaLink.MESSAGE_BYTES, sendBytes, region);
  }
}
