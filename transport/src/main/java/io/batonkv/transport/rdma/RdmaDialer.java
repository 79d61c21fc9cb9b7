package io.batonkv.transport.rdma;

import io.batonkv.transport.link.AsyncSteps;
import io.batonkv.transport.link.FabricDialer;
import io.batonkv.transport.link.Link;
import io.batonkv.transport.link.LoopThread;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Connects queue pairs for one loop thread. Loads nothing native until it is first asked to. */
public final class RdmaDialer implements FabricDialer {
  public static final String NAME = RdmaLink.FABRIC;

  private final LoopThread thread;
  private final int expectedLinks;
  private final int linksPerGroup;
  private final List<InetAddress> addresses;
  private final RailChooser chooser;
  private volatile @Nullable CmEventThread control;
  private boolean emulated;

  /**
   * Makes a dialer that has yet to touch a device.
   *
   * @param expectedLinks sizes the completion queue; more links than that still work
   * @param addresses the local ones to dial from; none for all
   */
  public RdmaDialer(LoopThread thread, int expectedLinks, List<InetAddress> addresses) {
    this.thread = thread;
    this.expectedLinks = expectedLinks;
    this.addresses = addresses;
    chooser = new RailChooser(!addresses.isEmpty());
    // Completion groups are polled equally, so equal groups treat their links equally. The spare
    // place lets a link be replaced while its predecessor is still being destroyed.
    int groups = (expectedLinks - 1) / (CompletionGroup.MAX_LINKS - 1) + 1;
    linksPerGroup = (expectedLinks - 1) / groups + 2;
  }

  /** Fails, with the usable addresses, unless each of these belongs to an RDMA device. */
  public static void checkAddresses(List<InetAddress> addresses) throws IOException {
    try (CmEventThread control = new CmEventThread(1, addresses)) {
      control.call(
          () -> {
            control.ports().requireWanted();
            return true;
          });
    }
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
  public int railsIn(ByteBuffer offer) {
    return RdmaOffer.railsUp(offer);
  }

  @Override
  public List<Way> ways(ByteBuffer offer, int wanted) throws IOException {
    List<RailChooser.Target> targets = RdmaOffer.targets(offer);
    return chooser
        .order(targets, wanted, control().ports().wanted(), thread.loop().nowNs())
        .stream()
        .map(target -> new Way(target.rail(), target.offered().encode()))
        .toList();
  }

  @Override
  public void dial(ByteBuffer offer, Negotiation negotiation, CompletableFuture<Link> result) {
    try {
      RailAddress rail = RailAddress.decode(offer);
      InetSocketAddress address = rail.address();
      AsyncSteps.whenDone(
          result, link -> {}, failure -> chooser.onFailed(address, thread.loop().nowNs()));
      InetAddress source = chooser.sourceFor(address.getAddress(), control().ports().wanted());
      new RdmaDial(control(), thread, rail, source, expectedLinks, negotiation, result).start();
    } catch (IOException e) {
      result.completeExceptionally(e);
    }
  }

  @Override
  public void close() {
    CmEventThread started = control;
    if (started != null) {
      started.close();
    }
  }

  private CmEventThread control() throws IOException {
    CmEventThread started = control;
    if (started == null) {
      started = new CmEventThread(linksPerGroup, addresses);
      control = started;
      emulated = RdmaHost.hasSoftwareDevice();
    }
    return started;
  }
}
