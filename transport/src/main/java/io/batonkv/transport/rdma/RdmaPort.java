package io.batonkv.transport.rdma;

import com.ibm.disni.verbs.RdmaCmId;
import java.net.InetAddress;
import java.net.NetworkInterface;
import java.net.SocketException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** An address of this host, and the RDMA device that it belongs to while there is one. */
final class RdmaPort {
  /**
   * An id bound to the address. It hears of the device's removal, and until it is destroyed
   * librdmacm keeps the device's context open, under all that was made from it.
   */
  record Anchor(InetAddress address, RdmaCmId id, Device device) {}

  final InetAddress address;
  private final NetworkInterface adapter;
  private final int prefixLength;

  /** Null while it has no device. Only the control thread uses this field and the next. */
  @Nullable Anchor anchor;

  /** A bond has failed over, so the address may belong to another port or device. */
  boolean moved;

  /** Whether it has a device and a carrier. */
  volatile boolean up;

  RdmaPort(NetworkInterface adapter, InetAddress address, int prefixLength) {
    this.adapter = adapter;
    this.address = address;
    this.prefixLength = prefixLength;
  }

  boolean hasCarrier() {
    try {
      return adapter.isUp();
    } catch (SocketException e) {
      return false;
    }
  }

  boolean sharesSubnetWith(InetAddress other) {
    return Integer.numberOfLeadingZeros(bits(address) ^ bits(other)) >= prefixLength;
  }

  private static int bits(InetAddress address) {
    return ByteBuffer.wrap(address.getAddress()).getInt();
  }
}
