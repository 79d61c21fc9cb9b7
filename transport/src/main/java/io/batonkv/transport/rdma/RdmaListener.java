package io.batonkv.transport.rdma;

import static java.util.concurrent.TimeUnit.SECONDS;

import com.ibm.disni.verbs.RdmaCmEvent.EventType;
import com.ibm.disni.verbs.RdmaCmId;
import io.batonkv.transport.link.Endpoints;
import io.batonkv.transport.link.FabricListener;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.LogThrottle;
import io.batonkv.transport.link.LoopThread;
import io.batonkv.transport.link.RegionMemory;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ProtocolException;
import java.net.SocketAddress;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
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

  /** Short, because a dead client's source address passes to whoever binds it next. */
  private static final long TICKET_NS = SECONDS.toNanos(15);

  private record Ticket(
      LinkParameters parameters,
      @Nullable RdmaDatagramPath datagrams,
      RailListener.Offer offer,
      LoopThread owner,
      Consumer<Link> onLink,
      BooleanSupplier admission,
      long issuedNs)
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

  private final CmEventThread control;
  private final List<RailListener> rails;
  private final int trafficClass;
  private final int datagramLinks;
  private final Map<SocketAddress, Ticket> tickets = new ConcurrentHashMap<>();
  private final LogThrottle rejections = new LogThrottle(LOG, 20);
  private volatile @Nullable Supplier<IOException> refusalOfOtherHosts;
  private volatile int railsUp;
  private volatile long sweptAtNs = System.nanoTime();

  /** Leaves the traffic class to those who dial, and takes no datagrams. */
  public RdmaListener(List<InetAddress> addresses, int port, RegionMemory region)
      throws IOException {
    this(addresses, port, region, 0, 0);
  }

  /**
   * Listens on the given addresses, or on all that have a device if none is given. Each is a rail,
   * numbered in that order.
   *
   * @param port zero for any free one
   * @param trafficClass what every link to it is to use, or zero for each dialler's default
   * @param datagramLinks how many clients' links one loop may have, or zero to take no datagrams
   */
  public RdmaListener(
      List<InetAddress> addresses,
      int port,
      RegionMemory region,
      int trafficClass,
      int datagramLinks)
      throws IOException {
    this.trafficClass = trafficClass;
    this.datagramLinks = datagramLinks;
    if (addresses.size() > Link.MAX_RAILS) {
      throw new IOException(
          String.format(
              Locale.ROOT,
              "%d RDMA addresses are named, and a node can have %d rails; name fewer",
              addresses.size(),
              Link.MAX_RAILS));
    }
    control = new CmEventThread(CompletionGroup.MAX_LINKS, addresses);
    try {
      rails = control.call(() -> listen(port, region));
    } catch (IOException e) {
      control.close();
      throw e;
    }
    if (datagramLinks > 0) {
      RdmaProbe.whyNoDatagrams().ifPresent(LOG::warn);
    }
  }

  /** Fails with the cause and its fix if this process cannot use RDMA at all. */
  public static void checkAvailable() throws IOException {
    RdmaHost.requireDevice();
    NativeLibrary.load();
  }

  /**
   * From now on a client's RDMA address must be one of the rails'. A handshake that comes from
   * loopback does not show that, since it may have come through a tunnel.
   */
  public void refuseOtherHosts(Supplier<IOException> refusal) {
    refusalOfOtherHosts = refusal;
  }

  /** By rail, whether it is up or not. */
  public List<InetSocketAddress> addresses() {
    return rails.stream().map(rail -> rail.offer().address()).toList();
  }

  @Override
  public String name() {
    return RdmaLink.FABRIC;
  }

  @Override
  public byte[] offer() {
    return RdmaOffer.encode(
        railsUp,
        rails.stream()
            .map(rail -> new RailAddress(rail.offer().address(), trafficClass, rail.mtu()))
            .toList());
  }

  @Override
  public int rails() {
    return rails.size();
  }

  @Override
  public int railsUp() {
    return railsUp;
  }

  @Override
  public void accept(
      ByteBuffer request, Applicant applicant, LoopThread owner, Consumer<Link> onLink)
      throws IOException {
    InetSocketAddress address = WireAddress.decode(request);
    InetSocketAddress source = WireAddress.decode(request);
    int rail = addresses().indexOf(address);
    if (rail < 0) {
      throw new ProtocolException("a request for an RDMA address that was not offered");
    }
    Supplier<IOException> refusal = refusalOfOtherHosts;
    if (refusal != null
        && addresses().stream().noneMatch(own -> own.getAddress().equals(source.getAddress()))) {
      throw refusal.get();
    }
    LinkParameters parameters = LinkParameters.requested(rail, request);
    RailListener.Offer offer = rails.get(rail).offer();
    RdmaDatagramPath path =
        pathFor(parameters.peerDatagrams(), rails.get(rail).mtu(), offer, owner, applicant);
    sweepTickets();
    tickets.put(
        source,
        new Ticket(
            parameters, path, offer, owner, onLink, applicant.admission(), System.nanoTime()));
    applicant.answer(
        parameters.answer(path == null ? null : path.own, offer.regionKeys().encode()));
  }

  @Override
  public void close() {
    control.close();
  }

  /** Not at each handshake, since thousands of tickets are open when all clients start together. */
  private void sweepTickets() {
    if (System.nanoTime() - sweptAtNs > TICKET_NS) {
      sweptAtNs = System.nanoTime();
      tickets.values().removeIf(Ticket::hasExpired);
    }
  }

  private @Nullable RdmaDatagramPath pathFor(
      @Nullable DatagramAddress peer,
      int mtu,
      RailListener.Offer offer,
      LoopThread owner,
      Applicant applicant) {
    if (peer == null || datagramLinks == 0) {
      return null;
    }
    DatagramPorts.Place place =
        new DatagramPorts.Place(owner, offer.regionKeys().device(), offer.address().getAddress());
    DatagramPort port = control.datagramPorts().await(place, datagramLinks);
    return port == null
        ? null
        : new RdmaDatagramPath(port, port.newAddress(mtu), peer, applicant.linkKey());
  }

  private List<RailListener> listen(int portNumber, RegionMemory region) throws IOException {
    control.ports().requireWanted();
    List<RdmaPort> ports = control.ports().wanted();
    if (ports.size() > Link.MAX_RAILS) {
      LOG.warn(
          "this host has {} RDMA addresses, and only the first {} are used; --rdma-addresses chooses others",
          ports.size(),
          Link.MAX_RAILS);
    }
    List<RailListener> made = new ArrayList<>();
    for (RdmaPort port : ports.subList(0, Math.min(ports.size(), Link.MAX_RAILS))) {
      int number = made.size();
      CmEventThread.Handler handler =
          (type, id) -> {
            if (type == EventType.RDMA_CM_EVENT_CONNECT_REQUEST) {
              onConnectRequest(made.get(number), id);
            }
          };
      made.add(new RailListener(control, port, portNumber, region, handler));
    }
    follow(made);
    control.watchPorts(() -> follow(made));
    return made;
  }

  private void follow(List<RailListener> all) {
    int up = 0;
    for (int rail = 0; rail < all.size(); rail++) {
      up |= all.get(rail).follow() ? 1 << rail : 0;
    }
    railsUp = up;
  }

  @SuppressWarnings("ReferenceEquality") // A rail that has returned has new keys.
  private void onConnectRequest(RailListener rail, RdmaCmId id) throws IOException {
    SocketAddress source = id.getDestination();
    Ticket ticket = tickets.remove(source);
    try {
      if (ticket == null || ticket.hasExpired()) {
        throw new IOException("it has not made the handshake");
      }
      if (!ticket.admission().getAsBoolean()) {
        throw new IOException("its secret is no longer good");
      }
      if (ticket.offer() != rail.offer()) {
        throw new IOException(
            "it made the handshake for another rail, or before this one was lost");
      }
      RdmaDatagramPath path = ticket.datagrams();
      RdmaLink link =
          control
              .groupFor(ticket.owner(), id)
              .createLink(control, id, ticket.parameters(), path, ticket);
      if (path != null) {
        // The client's first datagram can overtake the news that the link is established.
        path.connect(id);
      }
      link.connect(id::accept);
    } catch (IOException e) {
      rejections.warn(
          System.nanoTime(),
          "rejected an RDMA connection from " + Endpoints.describe(source) + ": " + e.getMessage());
      // DiSNI has no call to reject with, but destroying the id does it.
      control.destroy(id);
    }
  }
}
