package io.batonkv.transport.rdma;

import com.ibm.disni.verbs.RdmaCmId;
import io.batonkv.transport.link.Endpoints;
import io.batonkv.transport.link.RegionMemory;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.Objects;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One of a node's RDMA addresses, which listens whenever it has a device. Control thread only. */
final class RailListener {
  private static final Logger LOG = LoggerFactory.getLogger(RailListener.class);
  private static final int BACKLOG = 1024;

  /** Where a rail listens or last did, and the region's keys there. Any thread may read it. */
  record Offer(InetSocketAddress address, RegionKeyTable regionKeys) {}

  private record Listening(RdmaCmId id, RdmaPort.@Nullable Anchor anchor) {}

  private final CmEventThread control;
  private final RdmaPort port;
  private final InetSocketAddress wanted;
  private final RegionMemory region;
  private final CmEventThread.Handler handler;
  private volatile Offer offer;
  private volatile int mtu;
  private @Nullable Listening listening;
  private boolean warned;

  RailListener(
      CmEventThread control,
      RdmaPort port,
      int portNumber,
      RegionMemory region,
      CmEventThread.Handler handler)
      throws IOException {
    this.control = control;
    this.port = port;
    this.region = region;
    this.handler = handler;
    // Never the wildcard: DiSNI gives an accepted id its listener's device.
    wanted = new InetSocketAddress(port.address, portNumber);
    offer = listen();
  }

  Offer offer() {
    return offer;
  }

  /** Of its port, within the last second. Any thread may ask. */
  int mtu() {
    return mtu;
  }

  /** Listens anew whenever its port has a new anchor. Returns whether it is up. */
  boolean follow() {
    if (listening != null && !Objects.equals(listening.anchor(), port.anchor)) {
      control.destroy(listening.id());
      listening = null;
    }
    if (listening == null && port.up) {
      try {
        offer = listen();
        warned = false;
      } catch (IOException e) {
        if (!warned) {
          LOG.warn("{}; trying again every second", e.getMessage());
        }
        warned = true;
      }
    }
    if (listening != null) {
      mtu = NicOptions.portMtu(listening.id());
    }
    return listening != null && port.up;
  }

  private Offer listen() throws IOException {
    RdmaCmId id;
    try {
      id = control.bind(wanted, handler);
    } catch (IOException e) {
      throw new IOException(
          "cannot listen for RDMA on " + Endpoints.describe(wanted) + ": " + e.getMessage(), e);
    }
    try {
      Device device = control.ports().deviceOf(id);
      Offer made = new Offer((InetSocketAddress) id.getSource(), device.expose(region));
      id.listen(BACKLOG);
      listening = new Listening(id, port.anchor);
      return made;
    } catch (IOException e) {
      control.destroy(id);
      throw e;
    }
  }
}
