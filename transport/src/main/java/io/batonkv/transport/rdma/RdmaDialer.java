package io.batonkv.transport.rdma;

import io.batonkv.transport.fabric.FabricDialer;
import io.batonkv.transport.fabric.Link;
import io.batonkv.transport.loop.LoopThread;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Connects queue pairs for one loop thread. Loads nothing native until it is first asked to. */
public final class RdmaDialer implements FabricDialer {
  public static final String NAME = RdmaLink.FABRIC;

  private final LoopThread thread;
  private final int linksPerLane;
  private volatile @Nullable ControlThread control;
  private boolean emulated;

  /** {@code expectedLinks} sizes the completion queue; more links than that still work. */
  public RdmaDialer(LoopThread thread, int expectedLinks) {
    this.thread = thread;
    // Lanes are polled equally, so equal lanes treat their links equally. The spare place lets a
    // link be replaced while its predecessor is still being destroyed.
    int lanes = (expectedLinks - 1) / (Lane.MAX_LINKS - 1) + 1;
    linksPerLane = (expectedLinks - 1) / lanes + 2;
  }

  @Override
  public String name() {
    return NAME;
  }

  @Override
  public boolean isEmulated() {
    return emulated;
  }

  @Override
  public void dial(ByteBuffer offer, Negotiation negotiation, CompletableFuture<Link> result) {
    try {
      ArrayDeque<InetSocketAddress> addresses = new ArrayDeque<>();
      do {
        addresses.add(WireAddress.decode(offer));
      } while (offer.hasRemaining());
      new RdmaDial(control(), thread, addresses, negotiation, result).start();
    } catch (IOException e) {
      result.completeExceptionally(e);
    }
  }

  @Override
  public void close() {
    ControlThread started = control;
    if (started != null) {
      started.close();
    }
  }

  private ControlThread control() throws IOException {
    ControlThread started = control;
    if (started == null) {
      started = new ControlThread(linksPerLane);
      control = started;
      emulated = RdmaHost.hasSoftwareDevice();
    }
    return started;
  }
}
