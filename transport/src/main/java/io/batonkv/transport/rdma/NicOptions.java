package io.batonkv.transport.rdma;

import com.ibm.disni.verbs.RdmaCmId;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What a real NIC and network need, and DiSNI has no call for. A stock {@code libdisni.so} lacks
 * these native methods, and links then run with the kernel's defaults.
 */
final class NicOptions {
  static final int UNKNOWN_MTU = 0;

  private static final Logger LOG = LoggerFactory.getLogger(NicOptions.class);

  /** An ACK time-out is this, times two to the power of its exponent. */
  private static final long ACK_UNIT_NS = 4096;

  /**
   * A lost packet is sent again after 134 ms, well within a lease, and a dead peer is given up
   * after eight tries, which take about a second. The connection manager's own choice is up to 2.1
   * s for each try.
   */
  private static final int ACK_EXPONENT = 15;

  /** A software device answers only when its host has a processor to spare, so it gets 2.1 s. */
  private static final int SOFTWARE_ACK_EXPONENT = 19;

  private static final AtomicBoolean WARNED_OF_CLASS = new AtomicBoolean();

  private NicOptions() {}

  /** The access flag that lets a device reorder its PCIe transfers, or 0 if it cannot be given. */
  static int relaxedOrdering() {
    return isLinked() ? relaxedOrderingFlag() : 0;
  }

  /**
   * For the end that dials, before it resolves its route. The other end takes the class from the
   * connection request. Zero leaves the class that this host's administrator has made the default.
   */
  static void setTrafficClass(RdmaCmId id, int trafficClass) throws IOException {
    if (trafficClass == 0) {
      return;
    }
    if (isLinked()) {
      setTypeOfService(DisniInternals.handleOf(id), trafficClass);
    } else if (!WARNED_OF_CLASS.getAndSet(true)) {
      LOG.warn(
          "a node asks for traffic class {}, which the libdisni.so on java.library.path cannot set;"
              + " take it off the path to use Baton's own",
          trafficClass);
    }
  }

  /** For each end, before it connects or accepts. */
  static void limitAckWait(RdmaCmId id, DeviceInfo device) throws IOException {
    if (isLinked()) {
      setAckTimeout(
          DisniInternals.handleOf(id), device.software() ? SOFTWARE_ACK_EXPONENT : ACK_EXPONENT);
    }
  }

  /** The most bytes that a packet may carry to the port that the id is bound to. */
  static int portMtu(RdmaCmId id) {
    return isLinked() ? queryPortMtu(DisniInternals.handleOf(id)) : UNKNOWN_MTU;
  }

  /** The most bytes that the packets of a resolved route will carry, in both directions. */
  static int routeMtu(RdmaCmId id) {
    return isLinked() ? queryRouteMtu(DisniInternals.handleOf(id)) : UNKNOWN_MTU;
  }

  /** What the device says of a connected queue pair. */
  static Optional<RdmaPath> pathOf(RdmaCmId id) throws IOException {
    if (!isLinked()) {
      return Optional.empty();
    }
    int[] values = new int[3];
    queryPath(DisniInternals.handleOf(id.getQp()), values);
    return Optional.of(
        new RdmaPath(values[0], values[1], Duration.ofNanos(ACK_UNIT_NS << values[2])));
  }

  private static boolean isLinked() {
    try {
      return relaxedOrderingFlag() != 0;
    } catch (UnsatisfiedLinkError e) {
      return false;
    }
  }

  private static native int relaxedOrderingFlag();

  private static native void setTypeOfService(long id, int value) throws IOException;

  private static native void setAckTimeout(long id, int exponent) throws IOException;

  private static native int queryPortMtu(long id);

  private static native int queryRouteMtu(long id);

  /** Stores the MTU in bytes, the traffic class, and the exponent of the ACK time-out. */
  private static native void queryPath(long queuePair, int[] out) throws IOException;
}
