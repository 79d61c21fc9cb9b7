package io.batonkv.transport.rdma;

import io.batonkv.transport.link.Link;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the handshake has settled for one end of a link.
 *
 * <pre>
 *  request:  | node's address (6) | client's address (6) | lean (1) | DatagramAddress |
 *  answer:   | rail (1) | size of the node's receives (2) | DatagramAddress | the region's keys ...
 * </pre>
 *
 * @param receiveBytes the size of each of this end's receives
 * @param sendBytes the size of each of the other end's
 * @param peerDatagrams where the other end takes datagrams, if it does
 */
record LinkParameters(
    int rail,
    int receiveBytes,
    int sendBytes,
    RegionKeys region,
    @Nullable DatagramAddress peerDatagrams) {
  /** The client will keep its messages to {@link RdmaLink#LEAN_MESSAGE_BYTES}. */
  private static final byte LEAN = 1;

  private static final int ANSWER_HEADER_BYTES = 3 + DatagramAddress.BYTES;

  static byte[] request(
      InetSocketAddress node,
      InetSocketAddress source,
      boolean lean,
      @Nullable DatagramAddress datagrams) {
    return ByteBuffer.allocate(2 * WireAddress.BYTES + 1 + DatagramAddress.BYTES)
        .put(WireAddress.encode(List.of(node, source)))
        .put(lean ? LEAN : 0)
        .put(DatagramAddress.encode(datagrams))
        .array();
  }

  /** The node's end, from what follows the addresses in a request. */
  static LinkParameters requested(int rail, ByteBuffer rest) throws ProtocolException {
    boolean lean = rest.get() == LEAN;
    return new LinkParameters(
        rail,
        lean ? RdmaLink.LEAN_MESSAGE_BYTES : RdmaLink.MESSAGE_BYTES,
        RdmaLink.MESSAGE_BYTES,
        RegionKeys.NONE,
        DatagramAddress.decode(rest));
  }

  byte[] answer(@Nullable DatagramAddress datagrams, byte[] regionKeys) {
    return ByteBuffer.allocate(ANSWER_HEADER_BYTES + regionKeys.length)
        .order(ByteOrder.LITTLE_ENDIAN)
        .put((byte) rail)
        .putShort((short) receiveBytes)
        .put(DatagramAddress.encode(datagrams))
        .put(regionKeys)
        .array();
  }

  /** The client's end. */
  static LinkParameters answered(ByteBuffer answer) throws ProtocolException {
    int rail = Byte.toUnsignedInt(answer.get());
    int sendBytes = Short.toUnsignedInt(answer.getShort());
    if (rail >= Link.MAX_RAILS
        || sendBytes < RdmaLink.LEAN_MESSAGE_BYTES
        || sendBytes > RdmaLink.MESSAGE_BYTES) {
      throw new ProtocolException(
          "a malformed answer, of rail " + rail + " and messages of " + sendBytes + " bytes");
    }
    DatagramAddress datagrams = DatagramAddress.decode(answer);
    return new LinkParameters(
        rail, RdmaLink.MESSAGE_BYTES, sendBytes, RegionKeys.decode(answer), datagrams);
  }
}
