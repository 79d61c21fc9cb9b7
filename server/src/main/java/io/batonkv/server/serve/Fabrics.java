package io.batonkv.server.serve;

import static java.util.Objects.requireNonNullElse;

import io.batonkv.server.engine.Memfds;
import io.batonkv.server.engine.NativePages;
import io.batonkv.server.table.Region;
import io.batonkv.transport.connect.DialException;
import io.batonkv.transport.connect.TcpDialer;
import io.batonkv.transport.connect.TcpListener;
import io.batonkv.transport.link.FabricListener;
import io.batonkv.transport.link.RegionMemory;
import io.batonkv.transport.rdma.RdmaDialer;
import io.batonkv.transport.rdma.RdmaHost;
import io.batonkv.transport.rdma.RdmaListener;
import io.batonkv.transport.shm.ShmDialer;
import io.batonkv.transport.shm.ShmListener;
import java.io.IOException;
import java.nio.file.Path;
import java.security.SecureRandom;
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
 * @param region in the shm folder if shm is offered, and otherwise private
 */
record Fabrics(List<FabricListener> listeners, Map<String, String> excuses, Region region) {
  private static final List<String> NAMES =
      List.of(RdmaDialer.NAME, ShmDialer.NAME, TcpDialer.NAME);

  private static final Logger LOG = LoggerFactory.getLogger(Fabrics.class);

  /**
   * A fabric that the settings name works or fails the start. Otherwise each is offered if it can
   * be. With both rdma and shm, the NIC reads the memory that clients map.
   */
  static Fabrics open(NodeSettings settings) throws IOException {
    List<String> wanted = NAMES.stream().filter(settings::wants).toList();
    List<FabricListener> listeners = new ArrayList<>();
    Map<String, String> excuses = new HashMap<>();
    NAMES.stream()
        .filter(name -> !wanted.contains(name))
        .forEach(
            name ->
                excuses.put(
                    name,
                    settings.withholdsRdma()
                        ? NodeSettings.RDMA_IS_OPT_IN
                        : "it is not in --fabrics"));
    NativePages pages = new NativePages();
    long limit = settings.regionSize();
    ShmListener shm =
        wanted.contains(ShmDialer.NAME) ? openShm(settings, limit, pages, excuses) : null;
    RegionMemory memory = shm == null ? pages.privateRegion(limit) : shm.region();
    if (wanted.contains(RdmaDialer.NAME)) {
      try {
        RdmaListener.checkAvailable();
        int port = settings.port() == 0 ? 0 : settings.port() + 1;
        int trafficClass = settings.get(Settings.TRAFFIC_CLASS);
        RdmaListener rdma =
            new RdmaListener(
                settings.rdmaAddresses(), port, memory, trafficClass, datagramLinks(settings));
        if (!settings.namesRdma()) {
          String why = "rdma is only for the node's own host: " + NodeSettings.RDMA_IS_OPT_IN;
          rdma.refuseOtherHosts(() -> new DialException(DialException.Reason.FABRIC, why));
        }
        listeners.add(rdma);
      } catch (IOException e) {
        if (settings.namesRdma()) {
          if (shm != null) {
            shm.close();
          }
          memory.close();
          throw new IOException("rdma is unavailable: " + e.getMessage(), e);
        }
        if (RdmaHost.hasDevice()) {
          LOG.warn("rdma is unavailable: {}", e.getMessage());
        }
        excuses.put(RdmaDialer.NAME, String.valueOf(e.getMessage()));
      }
    }
    if (shm != null) {
      listeners.add(shm);
    }
    if (wanted.contains(TcpDialer.NAME)) {
      listeners.add(new TcpListener());
    }
    long nonce = new SecureRandom().nextLong();
    return new Fabrics(
        listeners, excuses, new Region(memory, settings.regionShape(), settings.workers(), nonce));
  }

  boolean offers(String name) {
    return listeners.stream().anyMatch(listener -> listener.name().equals(name));
  }

  /** Leaves the memory, which workers may still be using. Harmless when repeated. */
  void close() {
    listeners.forEach(FabricListener::close);
  }

  /** Each worker's share of the links, or none if the schedule never uses datagrams. */
  private static int datagramLinks(NodeSettings settings) {
    return switch (settings.schedule().policy()) {
      case OFF, TURNS -> 0;
      case AUTO, DATAGRAMS -> (settings.get(Settings.MAX_LINKS) - 1) / settings.workers() + 1;
    };
  }

  private static @Nullable ShmListener openShm(
      NodeSettings settings, long limit, NativePages pages, Map<String, String> excuses)
      throws IOException {
    Path place = requireNonNullElse(settings.shmDir(), ShmListener.DEFAULT_PLACE);
    try {
      return new ShmListener(place, limit, Memfds.ifAvailable(), pages);
    } catch (IOException e) {
      if (!settings.fabrics().isEmpty() || settings.shmDir() != null) {
        throw new IOException("shm is unavailable: " + e.getMessage(), e);
      }
      excuses.put(ShmDialer.NAME, String.valueOf(e.getMessage()));
      return null;
    }
  }
}
