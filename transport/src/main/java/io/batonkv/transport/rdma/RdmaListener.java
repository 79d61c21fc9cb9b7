package io.batonkv.transport.rdma;

import static java.util.concurrent.TimeUnit.SECONDS;

import com.ibm.disni.verbs.RdmaCmEvent.EventType;
import com.ibm.disni.verbs.RdmaCmId;
import io.batonkv.transport.fabric.Endpoints;
import io.batonkv.transport.fabric.FabricListener;
import io.batonkv.transport.fabric.Link;
import io.batonkv.transport.fabric.RegionMemory;
import io.batonkv.transport.loop.LoopThread;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.SocketAddress;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Exposes a region on a node's devices, and accepts queue pairs from authenticated clients.
 *
 * <p>DiSNI hides a connection's private data from the acceptor. So a client binds its RDMA source
 * address first and declares it in the handshake; a request from any other address is rejected
 * before it has a queue pair.
 */
public final class RdmaListener implements FabricListener {
  private static final Logger LOG = LoggerFactory.getLogger(RdmaListener.class);
  private static final int BACKLOG = 1024;

  /** Short, because a dead client's source address passes to whoever binds it next. */
  private static final long TICKET_NS = SECONDS.toNanos(15);

  private record Ticket(LoopThread owner, Consumer<Link> onLink, long issuedNs)
      implements RdmaLink.Opening {
    boolean hasExpired() {
      return System.nanoTime() - issuedNs > TICKET_NS;
    }

    @Override
    public void onOpen(Link link) {
      onLink.accept(link);
    }

    @Override
    public void onFailed(IOException cause) {
      LOG.debug("a client did not finish connecting: {}", cause.getMessage());
    }
  }

  private final ControlThread control;
  private final Map<InetSocketAddress, byte[]> regionKeys;
  private final Map<SocketAddress, Ticket> tickets = new ConcurrentHashMap<>();

  /**
   * Listens on the given addresses, or on all that have a device if none is given.
   *
   * @param port zero for any free one
   */
  public RdmaListener(List<InetAddress> addresses, int port, RegionMemory region)
      throws IOException {
    control = new ControlThread(Lane.MAX_LINKS);
    try {
      regionKeys = control.call(() -> listen(addresses, port, region));
    } catch (IOException e) {
      control.close();
      throw e;
    }
  }

  /** Fails with the cause and its fix if this process cannot use RDMA at all. */
  public static void checkAvailable() throws IOException {
    RdmaHost.requireDevice();
    NativeLibrary.load();
  }

  public List<InetSocketAddress> addresses() {
    return List.copyOf(regionKeys.keySet());
  }

  @Override
  public String name() {
    return RdmaLink.FABRIC;
  }

  @Override
  public byte[] offer() {
    return WireAddress.encode(addresses());
  }

  @Override
  public void accept(
      ByteBuffer request, Applicant applicant, LoopThread owner, Consumer<Link> onLink)
      throws IOException {
    byte[] keys = regionKeys.get(WireAddress.decode(request));
    if (keys == null) {
      throw new ProtocolException("a request for an RDMA address that was not offered");
    }
    tickets.values().removeIf(Ticket::hasExpired);
    tickets.put(WireAddress.decode(request), new Ticket(owner, onLink, System.nanoTime()));
    applicant.answer(keys);
  }

  @Override
  public void close() {
    control.close();
  }

  private Map<InetSocketAddress, byte[]> listen(
      List<InetAddress> wanted, int port, RegionMemory region) throws IOException {
    List<InetAddress> usable =
        RdmaHost.candidateAddresses().stream().filter(this::hasDevice).toList();
    if (usable.isEmpty()) {
      throw new IOException("no IPv4 address of this host belongs to an RDMA device");
    }
    Map<Device, byte[]> keysByDevice = new HashMap<>();
    Map<InetSocketAddress, byte[]> keysByAddress = new LinkedHashMap<>();
    for (InetAddress address : wanted.isEmpty() ? usable : wanted) {
      if (!usable.contains(address)) {
        throw new IOException(
            "%s belongs to no RDMA device; the usable addresses are %s"
                .formatted(
                    address.getHostAddress(),
                    usable.stream()
                        .map(InetAddress::getHostAddress)
                        .collect(Collectors.joining(", "))));
      }
      // Never the wildcard: DiSNI gives an accepted id its listener's device.
      RdmaCmId id = bind(new InetSocketAddress(address, port));
      Device device = control.deviceOf(id);
      if (!keysByDevice.containsKey(device)) {
        keysByDevice.put(device, RegionKeys.expose(region, device));
      }
      id.listen(BACKLOG);
      keysByAddress.put((InetSocketAddress) id.getSource(), keysByDevice.get(device));
    }
    return keysByAddress;
  }

  private RdmaCmId bind(InetSocketAddress address) throws IOException {
    RdmaCmId id = control.createId(this::onEvent);
    try {
      id.bindAddr(address);
      return id;
    } catch (IOException e) {
      control.destroy(id);
      throw new IOException(
          "cannot listen for RDMA on " + Endpoints.describe(address) + ": " + e.getMessage(), e);
    }
  }

  private boolean hasDevice(InetAddress address) {
    try {
      control.destroy(bind(new InetSocketAddress(address, 0)));
      return true;
    } catch (IOException e) {
      return false;
    }
  }

  private void onEvent(EventType type, RdmaCmId id) throws IOException {
    if (type == EventType.RDMA_CM_EVENT_CONNECT_REQUEST) {
      onConnectRequest(id);
    } else if (type == EventType.RDMA_CM_EVENT_DEVICE_REMOVAL) {
      LOG.warn("the RDMA device of {} was removed", Endpoints.describe(id.getSource()));
      control.destroy(id);
    }
  }

  private void onConnectRequest(RdmaCmId id) throws IOException {
    SocketAddress source = id.getDestination();
    Ticket ticket = tickets.remove(source);
    try {
      if (ticket == null || ticket.hasExpired()) {
        throw new IOException("it has not made the handshake");
      }
      RdmaLink link =
          control.laneFor(ticket.owner(), id).createLink(control, id, RegionKeys.NONE, ticket);
      link.connect(id::accept);
    } catch (IOException e) {
      LOG.warn(
          "rejected an RDMA connection from {}: {}", Endpoints.describe(source), e.getMessage());
      // DiSNI has no call to reject with, but destroying the id does it.
      control.destroy(id);
    }
  }
}
