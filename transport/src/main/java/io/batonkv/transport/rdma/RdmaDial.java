package io.batonkv.transport.rdma;

import com.ibm.disni.verbs.RdmaCmEvent.EventType;
import com.ibm.disni.verbs.RdmaCmId;
import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.Endpoints;
import io.batonkv.transport.link.FabricDialer;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.LoopThread;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One attempt to connect: resolve the address of one rail, declare the source address in the
 * handshake, connect. The fields belong to the control thread; the handshake and the result belong
 * to the loop.
 */
final class RdmaDial implements RdmaLink.Opening {
  private static final int RESOLVE_MS = 2000;

  private final CmEventThread control;
  private final LoopThread thread;
  private final RailAddress rail;
  private final InetSocketAddress address;
  private final @Nullable InetAddress source;
  private final int expectedLinks;
  private final FabricDialer.Negotiation negotiation;
  private final CompletableFuture<Link> result;
  private @Nullable RdmaCmId resolving;
  private @Nullable RdmaLink link;
  private @Nullable DatagramPort port;

  /** With no source, the kernel's routes choose one. */
  RdmaDial(
      CmEventThread control,
      LoopThread thread,
      RailAddress rail,
      @Nullable InetAddress source,
      int expectedLinks,
      FabricDialer.Negotiation negotiation,
      CompletableFuture<Link> result) {
    this.control = control;
    this.thread = thread;
    this.rail = rail;
    address = rail.address();
    this.source = source;
    this.expectedLinks = expectedLinks;
    this.negotiation = negotiation;
    this.result = result;
  }

  void start() {
    control.execute(this::resolve);
    AsyncSteps.whenDone(result, opened -> {}, failure -> control.execute(this::abandon));
  }

  @Override
  public void onOpen(Link opened) {
    if (!result.complete(opened)) {
      opened.close();
    }
  }

  @Override
  public void onFailed(IOException cause) {
    result.completeExceptionally(cause);
  }

  private void resolve() {
    try {
      // DiSNI ignores the source that is passed to resolveAddr.
      RdmaCmId id =
          source == null
              ? control.createId(this::onResolveEvent)
              : control.bind(new InetSocketAddress(source, 0), this::onResolveEvent);
      resolving = id;
      id.resolveAddr(null, address, RESOLVE_MS);
    } catch (IOException e) {
      String where = Endpoints.describe(address);
      onUnresolved(
          new IOException("cannot resolve the RDMA address " + where + ": " + e.getMessage(), e));
    }
  }

  private void onResolveEvent(EventType type, RdmaCmId id) {
    try {
      if (type == EventType.RDMA_CM_EVENT_ADDR_RESOLVED) {
        NicOptions.setTrafficClass(id, rail.trafficClass());
        id.resolveRoute(RESOLVE_MS);
      } else if (type == EventType.RDMA_CM_EVENT_ROUTE_RESOLVED) {
        int mtu = NicOptions.routeMtu(id);
        rail.requireFits(mtu);
        InetSocketAddress bound = (InetSocketAddress) id.getSource();
        if (negotiation.isLean()) {
          Device device = control.ports().deviceOf(id);
          port =
              control
                  .datagramPorts()
                  .open(new DatagramPorts.Place(thread, device, bound.getAddress()), expectedLinks);
        }
        DatagramAddress own = port == null ? null : port.newAddress(mtu);
        thread.execute(() -> declareSource(bound, own));
      } else {
        throw VerbsErrors.ofEvent(type, Endpoints.describe(address));
      }
    } catch (IOException e) {
      onUnresolved(e);
    }
  }

  private void onUnresolved(IOException cause) {
    abandon();
    thread.execute(() -> onFailed(cause));
  }

  private void declareSource(InetSocketAddress bound, @Nullable DatagramAddress own) {
    if (!result.isDone()) {
      AsyncSteps.then(
          negotiation.request(LinkParameters.request(address, bound, negotiation.isLean(), own)),
          result,
          answer -> {
            LinkParameters parameters = LinkParameters.answered(answer);
            control.execute(() -> connect(parameters, own));
          });
    }
  }

  private void connect(LinkParameters parameters, @Nullable DatagramAddress own) {
    RdmaCmId id = resolving;
    if (id == null) {
      return;
    }
    DatagramAddress peer = parameters.peerDatagrams();
    RdmaDatagramPath path =
        port == null || own == null || peer == null
            ? null
            : new RdmaDatagramPath(port, own, peer, negotiation.linkKey());
    try {
      link = control.groupFor(thread, id).createLink(control, id, parameters, path, this);
      resolving = null;
      link.connect(id::connect);
    } catch (IOException e) {
      thread.execute(() -> onFailed(e));
    }
  }

  private void abandon() {
    if (resolving != null) {
      control.destroy(resolving);
      resolving = null;
    }
    if (link != null) {
      thread.execute(link::close);
    }
  }
}
