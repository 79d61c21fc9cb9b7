package io.batonkv.server;

import io.batonkv.server.cluster.ControlPort;
import io.batonkv.server.cluster.Membership;
import io.batonkv.server.peer.Intent;
import io.batonkv.transport.connect.Service;
import io.batonkv.transport.fabric.FabricListener;
import io.batonkv.transport.rdma.RdmaDialer;
import io.batonkv.transport.tcp.TcpListener;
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
final class Reception implements Service.Reception {
  private static final List<FabricListener> TCP = List.of(new TcpListener());

  /** Peers can always use tcp, whatever clients are offered, and never shm. */
  private record Serving(
      Team team, Fabrics fabrics, Membership membership, List<FabricListener> forPeers) {}

  private final ControlPort control;
  private volatile @Nullable Serving serving;

  Reception(ControlPort control) {
    this.control = control;
  }

  void open(Team team, Fabrics fabrics, Membership membership) {
    List<FabricListener> forPeers =
        Stream.concat(
                fabrics.listeners().stream().filter(each -> each.name().equals(RdmaDialer.NAME)),
                TCP.stream())
            .toList();
    serving = new Serving(team, fabrics, membership, forPeers);
  }

  @Override
  public Service.Welcome receive(ByteBuffer intent) throws IOException {
    Serving node = serving;
    if (intent.hasRemaining()) {
      Intent peer = Intent.decode(intent);
      return new Service.Welcome(
          ByteBuffer.allocate(0),
          node == null ? TCP : node.forPeers,
          Map.of(),
          node == null ? control.receiveWhileStarting(peer) : node.membership.receive(peer));
    } else if (node == null) {
      throw control.stillStarting();
    }
    ByteBuffer greeting = node.membership.greet(node.fabrics.layout()).encode();
    LinkLimit.Place place = node.team.limit().admit();
    return new Service.Welcome(
        greeting,
        node.fabrics.listeners(),
        node.fabrics.excuses(),
        node.team.nextOwner(place),
        place);
  }
}
