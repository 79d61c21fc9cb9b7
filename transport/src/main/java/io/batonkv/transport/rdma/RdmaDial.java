package io.batonkv.transport.rdma;

import com.ibm.disni.verbs.RdmaCmEvent.EventType;
import com.ibm.disni.verbs.RdmaCmId;
import io.batonkv.transport.fabric.Endpoints;
import io.batonkv.transport.fabric.FabricDialer;
import io.batonkv.transport.fabric.Link;
import io.batonkv.transport.fabric.Steps;
import io.batonkv.transport.loop.LoopThread;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * One attempt to connect: resolve an address that the node advertised, declare the source address
 * in the handshake, connect. The fields belong to the control thread; the handshake and the result
 * belong to the loop.
 */
final class RdmaDial implements RdmaLink.Opening {
  private static final int RESOLVE_MS = 2000;

  private final ControlThread control;
  private final LoopThread thread;
  private final Queue<InetSocketAddress> untried;
  private final FabricDialer.Negotiation negotiation;
  private final CompletableFuture<Link> result;
  private @Nullable RdmaCmId resolving;
  private @Nullable RdmaLink link;

  RdmaDial(
      ControlThread control,
      LoopThread thread,
      Queue<InetSocketAddress> addresses,
      FabricDialer.Negotiation negotiation,
      CompletableFuture<Link> result) {
    this.control = control;
    this.thread = thread;
    this.untried = addresses;
    this.negotiation = negotiation;
    this.result = result;
  }

  void start() {
    control.execute(this::resolveNext);
    Steps.whenDone(result, opened -> {}, failure -> control.execute(this::abandon));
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

  private void resolveNext() {
    InetSocketAddress address = untried.remove();
    try {
      RdmaCmId id = control.createId((type, own) -> onResolveEvent(type, own, address));
      resolving = id;
      id.resolveAddr(null, address, RESOLVE_MS);
    } catch (IOException e) {
      String where = Endpoints.describe(address);
      onUnresolved(
          new IOException("cannot resolve the RDMA address " + where + ": " + e.getMessage(), e));
    }
  }

  private void onResolveEvent(EventType type, RdmaCmId id, InetSocketAddress address) {
    try {
      if (type == EventType.RDMA_CM_EVENT_ADDR_RESOLVED) {
        id.resolveRoute(RESOLVE_MS);
      } else if (type == EventType.RDMA_CM_EVENT_ROUTE_RESOLVED) {
        byte[] request = WireAddress.encode(List.of(address, (InetSocketAddress) id.getSource()));
        thread.execute(() -> declareSource(request));
      } else {
        throw Failures.ofEvent(type, Endpoints.describe(address));
      }
    } catch (IOException e) {
      onUnresolved(e);
    }
  }

  private void onUnresolved(IOException cause) {
    abandon();
    if (untried.isEmpty()) {
      thread.execute(() -> onFailed(cause));
    } else {
      resolveNext();
    }
  }

  private void declareSource(byte[] request) {
    if (!result.isDone()) {
      Steps.then(
          negotiation.request(request),
          result,
          answer -> {
            RegionKeys region = RegionKeys.decode(answer);
            control.execute(() -> connect(region));
          });
    }
  }

  private void connect(RegionKeys region) {
    RdmaCmId id = resolving;
    if (id == null) {
      return;
    }
    try {
      link = control.laneFor(thread, id).createLink(control, id, region, this);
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
