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
  private final FabricDialer.Negotiation negotiation;
  private final CompletableFuture<Link> result;
  private @Nullable RdmaCmId resolving;
  private @Nullable RdmaLink link;

  /** With no source, the kernel's routes choose one. */
  RdmaDial(
      CmEventThread control,
      LoopThread thread,
      RailAddress rail,
      @Nullable InetAddress source,
      FabricDialer.Negotiation negotiation,
      CompletableFuture<Link> result) {
    this.control = control;
    this.thread = thread;
    this.rail = rail;
    address = rail.address();
    this.source = source;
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
        rail.requireFits(NicOptions.routeMtu(id));
        InetSocketAddress bound = (InetSocketAddress) id.getSource();
        thread.execute(() -> declareSource(bound));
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

  private void declareSource(InetSocketAddress bound) {
    if (!result.isDone()) {
      AsyncSteps.then(
          negotiation.request(LinkParameters.request(address, bound, negotiation.isLean())),
          result,
          answer -> {
            LinkParameters parameters = LinkParameters.answered(answer);
            control.execute(() -> connect(parameters));
          });
    }
  }

  private void connect(LinkParameters parameters) {
    RdmaCmId id = resolving;
    if (id == null) {
      return;
    }
    try {
      link = control.groupFor(thread, id).createLink(control, id, parameters, this);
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
