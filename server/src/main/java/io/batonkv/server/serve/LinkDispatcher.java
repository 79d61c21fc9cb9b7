package io.batonkv.server.serve;

import io.batonkv.server.cluster.ControlPort;
import io.batonkv.server.cluster.Membership;
import io.batonkv.server.cluster.PeerIntent;
import io.batonkv.transport.connect.Service;
import io.batonkv.transport.connect.TcpListener;
import io.batonkv.transport.link.FabricListener;
import io.batonkv.transport.rdma.RdmaDialer;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Sorts those who have authenticated into clients, other nodes' workers, and control links. Until
 * the node {@linkplain #open opens}, only the last get in.
 */
final class LinkDispatcher implements Service.Reception {

  /** Peers can always use tcp, whatever clients are offered, and never shm. */
  private record Serving(
      WorkerPool workers, Fabrics fabrics, Membership membership, List<FabricListener> forPeers) {}

  private final List<FabricListener> tcp = List.of(new TcpListener());
  private final ControlPort control;
  private volatile @Nullable Serving serving;

  LinkDispatcher(ControlPort control) {
    this.control = control;
  }

  void open(WorkerPool workers, Fabrics fabrics, Membership membership) {
    List<FabricListener> forPeers =
        Stream.concat(
                fabrics.listeners().stream().filter(each -> each.name().equals(RdmaDialer.NAME)),
                tcp.stream())
            .toList();
    serving = new Serving(workers, fabrics, membership, forPeers);
  }

  @Override
  public Service.Welcome receive(ByteBuffer intent) throws IOException {
    Serving node = serving;
    if (intent.hasRemaining()) {
      PeerIntent peer = PeerIntent.decode(intent);
      return new Service.Welcome(
          ByteBuffer.allocate(0),
          node == null ? tcp : node.forPeers,
          Map.of(),
          node == null ? control.receiveWhileStarting(peer) : node.membership.receive(peer));
    } else if (node == null) {
      throw control.stillStarting();
    }
    ByteBuffer greeting = node.membership.greet(node.fabrics.region().layout().nonce()).encode();
    LinkLimit.Place place = node.workers.limit().admit();
    return new Service.Welcome(
        greeting,
        node.fabrics.listeners(),
        node.fabrics.excuses(),
        node.workers.nextOwner(place),
        place);
  }
}
