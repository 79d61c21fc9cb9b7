package io.batonkv.transport.rdma;

import static java.util.concurrent.TimeUnit.SECONDS;

import com.ibm.disni.verbs.RdmaCmId;
import io.batonkv.transport.link.LoopThread;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The datagram ports of one control thread, each made when its first link is. A link whose port
 * cannot be made goes without datagrams.
 */
final class DatagramPorts {
  private static final Logger LOG = LoggerFactory.getLogger(DatagramPorts.class);

  /** For so long after a port could not be made, no other is tried. */
  private static final long RETRY_NS = SECONDS.toNanos(10);

  /** The control thread may be closing, and then never answers. */
  private static final int AWAIT_SECONDS = 10;

  /** An address decides the physical port and the partition, which a queue pair cannot change. */
  record Place(LoopThread thread, Device device, InetAddress address) {}

  private final CmEventThread control;
  private final boolean available = DatagramVerbs.areAvailable();
  private final Map<Place, DatagramPort> ports = new ConcurrentHashMap<>();
  private volatile long nextTryNs = System.nanoTime();

  DatagramPorts(CmEventThread control) {
    this.control = control;
  }

  /** Control thread. A new port is sized for that many links. */
  @Nullable DatagramPort open(Place place, int links) {
    if (!ports.containsKey(place) && mayTry()) {
      try {
        ports.put(place, make(place, links));
      } catch (IOException e) {
        nextTryNs = System.nanoTime() + RETRY_NS;
        LOG.warn(
            "new links on {} go without datagrams: {}",
            place.address().getHostAddress(),
            e.getMessage());
      }
    }
    return ports.get(place);
  }

  /** As {@link #open}, for another thread, which waits only if the port has yet to be made. */
  @Nullable DatagramPort await(Place place, int links) {
    DatagramPort port = ports.get(place);
    return port != null || !mayTry()
        ? port
        : CompletableFuture.supplyAsync(() -> Optional.ofNullable(open(place, links)), control)
            .completeOnTimeout(Optional.empty(), AWAIT_SECONDS, SECONDS)
            .join()
            .orElse(null);
  }

  /** Control thread: gives up the ports on these devices, for the caller to end. */
  List<DatagramPort> removeOn(List<Device> devices) {
    List<DatagramPort> removed =
        ports.values().stream().filter(port -> devices.contains(port.device)).toList();
    ports.values().removeAll(removed);
    return removed;
  }

  private boolean mayTry() {
    return available && System.nanoTime() - nextTryNs >= 0;
  }

  private DatagramPort make(Place place, int links) throws IOException {
    RdmaCmId id = control.bind(new InetSocketAddress(place.address(), 0), (type, unused) -> {});
    try {
      if (!control.ports().deviceOf(id).equals(place.device())) {
        throw new IOException("the address has moved to another device");
      }
      return new DatagramPort(control, place.thread(), place.device(), id, links);
    } finally {
      control.destroy(id);
    }
  }
}
