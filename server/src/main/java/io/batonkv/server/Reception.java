package io.batonkv.server;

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

/** Sorts those who have authenticated into clients, other nodes' workers, and control links. */
final class Reception implements Service.Reception {
  private final Team team;
  private final Fabrics fabrics;
  private final Membership membership;

  /** Peers can always use tcp, whatever clients are offered, and never shm. */
  private final List<FabricListener> forPeers;

  Reception(Team team, Fabrics fabrics, Membership membership) {
    this.team = team;
    this.fabrics = fabrics;
    this.membership = membership;
    forPeers =
        Stream.concat(
                fabrics.listeners().stream().filter(each -> each.name().equals(RdmaDialer.NAME)),
                Stream.of(new TcpListener()))
            .toList();
  }

  @Override
  public Service.Welcome receive(@Nullable ByteBuffer intent) throws IOException {
    if (intent == null || !intent.hasRemaining()) {
      ByteBuffer greeting = membership.greet(fabrics.layout(), intent != null).encode();
      LinkLimit.Place place = team.limit().admit();
      return new Service.Welcome(
          greeting, fabrics.listeners(), fabrics.excuses(), team.nextOwner(place), place);
    }
    return new Service.Welcome(
        ByteBuffer.allocate(0), forPeers, Map.of(), membership.receive(Intent.decode(intent)));
  }
}
