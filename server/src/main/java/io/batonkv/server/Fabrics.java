package io.batonkv.server;

import io.batonkv.client.internal.region.RegionLayout;
import io.batonkv.server.region.Region;
import io.batonkv.transport.fabric.FabricListener;
import io.batonkv.transport.rdma.RdmaDialer;
import io.batonkv.transport.rdma.RdmaHost;
import io.batonkv.transport.rdma.RdmaListener;
import io.batonkv.transport.tcp.TcpDialer;
import io.batonkv.transport.tcp.TcpListener;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The fabrics that a node offers, and the region that they expose.
 *
 * @param excuses by name, why a fabric is not offered
 * @param region null if no fabric can READ it
 */
record Fabrics(
    List<FabricListener> listeners, Map<String, String> excuses, @Nullable Region region) {
  static final List<String> NAMES = List.of(RdmaDialer.NAME, TcpDialer.NAME);

  private static final Logger LOG = LoggerFactory.getLogger(Fabrics.class);

  /**
   * A fabric that the settings name works or fails the start. Otherwise rdma is offered if it can
   * be.
   */
  static Fabrics open(NodeSettings settings) throws IOException {
    List<String> wanted = settings.fabrics().isEmpty() ? NAMES : settings.fabrics();
    List<FabricListener> listeners = new ArrayList<>();
    Map<String, String> excuses = new HashMap<>();
    NAMES.stream()
        .filter(name -> !wanted.contains(name))
        .forEach(name -> excuses.put(name, "it is not in --fabrics"));
    Region region = null;
    if (wanted.contains(RdmaDialer.NAME)) {
      try {
        RdmaListener.checkAvailable();
        Region exposed = allocateRegion(settings.regionSize());
        int port = settings.port() == 0 ? 0 : settings.port() + 1;
        listeners.add(new RdmaListener(settings.rdmaAddresses(), port, exposed.memory()));
        region = exposed;
      } catch (IOException e) {
        if (!settings.fabrics().isEmpty() || !settings.rdmaAddresses().isEmpty()) {
          throw new IOException("rdma is unavailable: " + e.getMessage(), e);
        }
        if (RdmaHost.hasDevice()) {
          LOG.warn("rdma is unavailable: {}", e.getMessage());
        }
        excuses.put(RdmaDialer.NAME, String.valueOf(e.getMessage()));
      }
    }
    if (wanted.contains(TcpDialer.NAME)) {
      listeners.add(new TcpListener());
    }
    return new Fabrics(listeners, excuses, region);
  }

  RegionLayout layout() {
    return region == null ? new RegionLayout(0, 0) : region.layout();
  }

  void close() {
    listeners.forEach(FabricListener::close);
  }

  private static Region allocateRegion(long bytes) throws IOException {
    try {
      return Region.allocate(bytes);
    } catch (OutOfMemoryError e) {
      throw new IOException(
          "cannot allocate a region of "
              + bytes
              + " bytes; lower --region-size or raise the JVM's -XX:MaxDirectMemorySize",
          e);
    }
  }
}
