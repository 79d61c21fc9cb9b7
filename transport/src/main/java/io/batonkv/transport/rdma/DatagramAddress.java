package io.batonkv.transport.rdma;

import java.net.ProtocolException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.jspecify.annotations.Nullable;

/**
 * Where one end of a link takes datagrams, as it tells the other in the handshake. It names no
 * host, since a path sends only to the host of its link.
 *
 * <pre>
 *  0            4       8      12    14
 *  | queue pair | Q_Key | path | MTU |     all zeros from an end that takes none
 * </pre>
 */
record DatagramAddress(int queuePair, int queueKey, int path, int mtu) {
  static final int BYTES = 14;

  static final int MIN_MTU = 256;

  // Lower numbers are the fabric's own, and the next higher stands for multicast.
  private static final int FIRST_QUEUE_PAIR = 2;
  private static final int LAST_QUEUE_PAIR = 0xFFFFFE;

  static byte[] encode(@Nullable DatagramAddress address) {
    ByteBuffer out = ByteBuffer.allocate(BYTES).order(ByteOrder.LITTLE_ENDIAN);
    if (address != null) {
      out.putInt(address.queuePair).putInt(address.queueKey).putInt(address.path);
      out.putShort((short) address.mtu);
    }
    return out.array();
  }

  static @Nullable DatagramAddress decode(ByteBuffer in) throws ProtocolException {
    DatagramAddress address =
        new DatagramAddress(in.getInt(), in.getInt(), in.getInt(), in.getShort());
    if (address.queuePair == 0) {
      return null;
    }
    if (address.queuePair < FIRST_QUEUE_PAIR
        || address.queuePair > LAST_QUEUE_PAIR
        || address.mtu < MIN_MTU) {
      throw new ProtocolException(
          "a malformed address for datagrams, of queue pair "
              + address.queuePair
              + " and an MTU of "
              + address.mtu);
    }
    return address;
  }
}
